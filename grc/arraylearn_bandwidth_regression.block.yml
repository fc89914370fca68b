id: arraylearn_bandwidth_regression
label: Bandwidth Regression
category: '[Array Learn]'
flags: [python]

parameters:
- id: model
  label: "Model (empty: shipped)"
  dtype: file_open
  default: ''
  hide: ${ 'none' if model else 'part' }
- id: fft_size
  label: FFT Size
  dtype: int
  default: 2048
- id: slices
  label: Slices a Frame
  dtype: int
  default: 32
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

asserts:
- ${ 64 <= fft_size <= 65536 and fft_size % 64 == 0 }
- ${ 1 <= slices <= 1024 }
- ${ fft_size * slices <= 2097152 }
- ${ 0 <= threshold <= 1 }

inputs:
- label: features
  domain: stream
  dtype: float
  vlen: ${ 12 * fft_size }
- label: spectrogram
  domain: stream
  dtype: float
  vlen: ${ slices * fft_size // 4 }
- label: samples
  domain: stream
  dtype: complex
  vlen: ${ slices * fft_size }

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
    arraylearn.bandwidth_regression(
        model=${model},
        fft_size=${fft_size},
        slices=${slices},
        threshold=${threshold},
        provider=${provider},
    )

documentation: |-
  Runs an ONNX detector on the frames from Spatial Covariance, whose FFT Size and Slices it must share. It takes frames in batches when it is behind, and one at a time when it is not.

  Each message is a dictionary of one signal: sample_start, sample_count, freq_lower_edge and freq_upper_edge (Hz, the 99% occupied band), confidence and snr_db.

  detections: every frame judged alone, at once. Use this for a live display.
  signals: each signal once, joined across frames, when it is over.

file_format: 1
