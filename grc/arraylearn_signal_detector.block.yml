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

inputs:
- domain: stream
  dtype: complex
  multiplicity: ${ num_antennas }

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
    )
  callbacks:
  - set_model(${model})

documentation: |-
  Finds every signal that reaches 1 to 16 coherent antennas. It needs no calibration or geometry, and works at any input level. Inside are Spatial Covariance and Bandwidth Regression, set up from the model, which can be replaced while it runs.

  Sample Rate and Centre Frequency hold until an rx_rate or rx_freq tag says otherwise.

  Each message is a dictionary of one signal: sample_start, sample_count, freq_lower_edge and freq_upper_edge (Hz, the 99% occupied band), confidence, snr_db and, if the stream has rx_time tags, its start as time_ns.

  detections: every frame judged alone, at once. Use this for a live display.
  signals: each signal once, joined across frames, when it is over.

  When Busy says what to do when the model cannot keep up. Skipping leaves whole frames out, and counts them, so that a radio never overruns. By default that is done for this module's radio sources, and never for files.

file_format: 1
