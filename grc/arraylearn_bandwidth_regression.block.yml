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
- id: front_end
  label: Front End
  dtype: enum
  default: spatial_covariance
  options: [spatial_covariance, multichannel_stft]
  option_labels: [Spatial Covariance (fast model), Multichannel STFT (paper's model)]
- id: num_antennas
  label: Antennas
  dtype: int
  default: 4
  hide: ${ 'part' if front_end == 'multichannel_stft' or positions or calibration else 'all' }
- id: fft_size
  label: FFT Size
  dtype: int
  default: 2048
- id: slices
  label: Slices a Frame
  dtype: int
  default: 32
- id: centres
  label: Centres (Hz)
  dtype: real_vector
  default: '[]'
  hide: ${ 'none' if front_end == 'multichannel_stft' else 'all' }
- id: stream_widths
  label: Stream Widths
  dtype: bool
  default: 'False'
  hide: ${ 'none' if front_end == 'multichannel_stft' else 'all' }
- id: positions
  label: Positions (m)
  dtype: raw
  default: '[]'
  hide: ${ 'all' if front_end == 'multichannel_stft' else 'none' if positions else 'part' }
- id: calibration
  label: Calibration
  dtype: file_open
  default: ''
  hide: ${ 'all' if front_end == 'multichannel_stft' else 'none' if calibration else 'part' }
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
- ${ 1 <= num_antennas <= 16 }
- ${ front_end == 'spatial_covariance' or len(model) > 0 }
- ${ 64 <= fft_size <= 65536 and fft_size % 64 == 0 }
- ${ 1 <= slices <= 1024 }
- ${ fft_size * slices <= 2097152 }
- ${ 0 <= threshold <= 1 }
- ${ len(positions) in (0, num_antennas) and all(len(point) in (2, 3) for point in positions) }

inputs:
# A hidden port keeps its number, so only the last ports may be hidden.
- label: frames
  domain: stream
  dtype: float
  vlen: ${ (2 * num_antennas * slices if front_end == 'multichannel_stft' else 12) * fft_size }
- label: spectrogram
  domain: stream
  dtype: float
  vlen: ${ slices * fft_size // 4 }
  hide: ${ front_end == 'multichannel_stft' }
- label: samples
  domain: stream
  dtype: complex
  vlen: ${ slices * fft_size }
  hide: ${ front_end == 'multichannel_stft' }
- label: covariance
  domain: stream
  dtype: float
  vlen: ${ num_antennas * num_antennas * fft_size }
  hide: ${ front_end == 'multichannel_stft' or not (positions or calibration) }
- domain: message
  id: reference
  optional: true
  hide: ${ front_end == 'multichannel_stft' or not (positions or calibration) }
- domain: message
  id: centres
  optional: true
  hide: ${ front_end != 'multichannel_stft' }

outputs:
- label: widths
  domain: stream
  dtype: float
  vlen: ${ fft_size }
  hide: ${ front_end != 'multichannel_stft' or not stream_widths }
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
        front_end='${front_end}',
    % if front_end == 'multichannel_stft':
        num_antennas=${num_antennas},
        centres=${centres},
        stream_widths=${stream_widths},
    % elif positions() or calibration():
        num_antennas=${num_antennas},
        positions=${positions},
        calibration=${calibration},
    % endif
    )
  callbacks:
  - set_model(${model})
  - set_centres(${centres if front_end == 'multichannel_stft' else []})

documentation: |-
  Runs an ONNX model on the frames from its Front End, whose FFT Size and Slices it must share. It takes frames in batches when it is behind, and one at a time when it is not. The model can be replaced while it runs.

  A fast model finds the signals itself. The paper's model gives the width at each of Centres, which the message port of that name can replace with a number or a vector; Stream Widths adds its raw output, a width for each bin.

  Each message is a dictionary of one signal: sample_start, sample_count, freq_lower_edge and freq_upper_edge (Hz, the 99% occupied band), confidence, snr_db, power_dbfs, line and, if the stream has rx_time tags, its start as time_ns.

  Positions or a Calibration add bearings and the reference port, as on Signal Detector. They need the covariance too, so set the front end's Outputs to All.

  detections: every frame judged alone, at once. Use this for a live display.
  signals: each signal once, joined across frames, when it is over.

file_format: 1
