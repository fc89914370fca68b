id: arraylearn_signal_detector
label: Signal Detector
category: '[Array Learn]'
flags: [python]

parameters:
- id: num_antennas
  label: Antennas
  dtype: int
  default: 4
  hide: part
- id: sample_rate
  label: Sample Rate
  dtype: real
  default: samp_rate
- id: frequency
  label: Centre Frequency
  dtype: real
  default: 0
- id: model
  label: "Model (empty: shipped)"
  dtype: file_open
  default: ''
  hide: ${ 'none' if model else 'part' }
- id: positions
  label: Positions (m)
  dtype: raw
  default: '[]'
  hide: ${ 'none' if positions else 'part' }
- id: calibration
  label: Calibration
  dtype: file_open
  default: ''
  hide: ${ 'none' if calibration else 'part' }
- id: classes
  label: "Classes (or shipped)"
  dtype: file_open
  default: ''
  hide: ${ 'none' if classes else 'part' }
- id: embeddings
  label: Embeddings
  dtype: bool
  default: 'False'
  hide: ${ 'none' if embeddings else 'part' }
- id: encoder
  label: "Encoder (empty: shipped)"
  dtype: file_open
  default: ''
  hide: ${ 'part' if embeddings else 'all' }
- id: steering
  label: Steering Vectors
  dtype: bool
  default: 'False'
  hide: ${ 'none' if steering else 'part' }
- id: fft_size
  label: "FFT Size (0: model's)"
  dtype: int
  default: 0
  hide: part
- id: slices
  label: "Slices (0: model's)"
  dtype: int
  default: 0
  hide: part
- id: threshold
  label: "Threshold (0: model's)"
  dtype: real
  default: 0
  hide: part
- id: provider
  label: ONNX Provider
  dtype: string
  default: CPUExecutionProvider
  options: [CPUExecutionProvider, CUDAExecutionProvider]
  option_labels: [CPU, CUDA]
  hide: part
- id: when_busy
  label: When Busy
  dtype: enum
  default: "'auto'"
  options: ["'auto'", "'skip'", "'wait'"]
  option_labels: [Skip a radio's frames, Always skip frames, Never skip frames]
  hide: part

asserts:
- ${ 1 <= num_antennas <= 16 }
- ${ sample_rate >= 0 }
- ${ 0 <= fft_size <= 65536 and fft_size % 64 == 0 }
- ${ 0 <= slices <= 1024 }
- ${ fft_size * slices <= 2097152 }
- ${ 0 <= threshold <= 1 }
- ${ len(positions) in (0, num_antennas) and all(len(point) in (2, 3) for point in positions) }
- ${ num_antennas >= 2 or not (positions or calibration) }

inputs:
- domain: stream
  dtype: complex
  multiplicity: ${ num_antennas }
- domain: message
  id: reference
  optional: true
  hide: ${ not (positions or calibration) }

outputs:
- domain: message
  id: detections
  optional: true
- domain: message
  id: signals
  optional: true

templates:
  imports: from gnuradio import arraylearn
  make: |-
    arraylearn.signal_detector(
        num_antennas=${num_antennas},
        sample_rate=${sample_rate},
        frequency=${frequency},
        model=${model},
        fft_size=${fft_size},
        slices=${slices},
        threshold=${threshold},
        provider=${provider},
        when_busy=${when_busy},
        positions=${positions},
        calibration=${calibration},
        classes=${classes},
        embeddings=${embeddings},
        encoder=${encoder},
        steering=${steering},
    )
  callbacks:
  - set_model(${model})

documentation: |-
  Finds every signal that reaches 1 to 16 coherent antennas. It needs no calibration or geometry, and works at any input level. The model can be replaced while it runs.

  Sample Rate and Centre Frequency hold until an rx_rate or rx_freq tag says otherwise.

  Each message is a dictionary of one signal: sample_start, sample_count, freq_lower_edge and freq_upper_edge (Hz, the 99% occupied band), confidence, snr_db, power_dbfs, line (true for a steady, unmodulated line) and, if the stream has rx_time tags, its start as time_ns.

  detections: what is on the air in each frame, at once. Use this for a live display.
  signals: each transmission once, when it is over.

  Positions or a Calibration add a bearing to each signal: azimuth_deg, clockwise from +x; azimuth_error_deg, half of its 90% interval; azimuth_ambiguous and azimuth_alternatives_deg; and azimuth_flags, which name any reason to distrust it. Positions are (x, y, z) for each antenna, in metres, and need channels whose phases are aligned. A Calibration is a file from `arraylearn calibrate`, and takes their place.

  reference: a dictionary or pair with azimuth_deg renews the channels' phases from the strongest signal, or from the one that holds its frequency key. Send one after the radio restarts. After a retune, bearings are flagged stale until one arrives.

  Classes are a file from `arraylearn teach`, or the word shipped for modulation families. They add label, which is unknown for a signal like none of them, and label_confidence. Embeddings add embedding, an f32vector of 128 numbers, and encoder_sha256. Steering Vectors add steering_vector, with each antenna's real and imaginary part in turn, and steering_variance; by them, the Signal View tells emitters apart with no calibration.

  When Busy says what to do when the model cannot keep up. Skipping leaves whole frames out, and counts them, so that a radio never overruns. By default that is done for this module's radio sources, and never for files.

file_format: 1
