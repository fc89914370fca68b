id: arraylearn_burst_extractor
label: Burst Extractor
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
- id: output_rate
  label: Output Rate
  dtype: real
  default: 0
  hide: ${ 'none' if output_rate else 'part' }
- id: oversampling
  label: Oversampling
  dtype: real
  default: 2
  hide: ${ 'all' if output_rate else 'none' }
- id: band
  label: "Centres (Hz)"
  dtype: real_vector
  default: '[]'
  hide: ${ 'none' if band else 'part' }
- id: width
  label: "Widths (Hz)"
  dtype: real_vector
  default: '[]'
  hide: ${ 'none' if width else 'part' }
- id: length_ms
  label: "Lengths (ms)"
  dtype: real_vector
  default: '[]'
  hide: ${ 'none' if length_ms else 'part' }
- id: bearings
  label: "Bearings (deg)"
  dtype: real_vector
  default: '[]'
  hide: ${ 'none' if bearings else 'part' }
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
- id: labels
  label: Kinds Wanted
  dtype: raw
  default: '[]'
  hide: ${ 'none' if classes else 'part' }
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
- ${ sample_rate >= 0 and output_rate >= 0 and oversampling >= 1.1 }
- ${ all(len(limits) in (0, 2) for limits in (band, width, length_ms, bearings)) }
- ${ not bearings or bool(positions or calibration) }
- ${ not labels or bool(classes) }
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
  id: pdus
- domain: message
  id: detections
  optional: true
- domain: message
  id: signals
  optional: true

templates:
  imports: from gnuradio import arraylearn
  make: |-
    arraylearn.burst_extractor(
        num_antennas=${num_antennas},
        sample_rate=${sample_rate},
        frequency=${frequency},
        output_rate=${output_rate},
        oversampling=${oversampling},
        band=${band},
        width=${width},
        length_ms=${length_ms},
        bearings=${bearings},
        model=${model},
        fft_size=${fft_size},
        slices=${slices},
        threshold=${threshold},
        provider=${provider},
        when_busy=${when_busy},
        positions=${positions},
        calibration=${calibration},
        classes=${classes},
        labels=${labels},
    )
  callbacks:
  - set_model(${model})

documentation: |-
  A Signal Detector that also sends each burst's own samples as a PDU: beamformed against whatever overlaps it, tuned to its centre, and resampled. Follow it with PDU to Tagged Stream and a demodulator.

  The PDU's rate is Output Rate or, if that is 0, Oversampling times the burst's bandwidth.

  Centres, Widths, Lengths and Bearings are each empty, or a pair of limits on the bursts that are sent. Bearings run clockwise from the first to the second, and need Positions or a Calibration. Steady lines are never sent.

  A PDU's metadata is the burst's row, with sample_rate, center_frequency, source_sample_start, piece and last_piece. A signal longer than 524,288 input samples leaves in numbered pieces that follow on exactly.

  A file waits for a slow reader. With a radio, PDUs that would take the unread ones over 64 MB are dropped, and counted in the log.

  The other parameters and ports are the Signal Detector's.

  Classes, from `arraylearn teach`, add label and label_confidence. Kinds Wanted, such as ["wifi"], then limits the PDUs.

file_format: 1
