id: arraylearn_embedding_sink
label: Embedding Sink
category: '[Array Learn]'
flags: [python]

parameters:
- id: model
  label: Encoder
  dtype: file_open
  default: ''
- id: path
  label: File
  dtype: file_save
  default: embeddings.npy
- id: overwrite
  label: Overwrite
  dtype: bool
  default: 'False'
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
  hide: ${ 'part' if front_end == 'multichannel_stft' else 'all' }
- id: fft_size
  label: FFT Size
  dtype: int
  default: 2048
- id: slices
  label: Slices a Frame
  dtype: int
  default: 32
- id: provider
  label: ONNX Provider
  dtype: string
  default: CPUExecutionProvider
  options: [CPUExecutionProvider, CUDAExecutionProvider]
  option_labels: [CPU, CUDA]
  hide: part

asserts:
- ${ len(model) > 0 }
- ${ path.endswith('.npy') }
- ${ 1 <= num_antennas <= 16 }
- ${ 64 <= fft_size <= 65536 and fft_size % 64 == 0 }
- ${ 1 <= slices <= 1024 }

inputs:
- domain: stream
  dtype: float
  vlen: ${ (2 * num_antennas * slices if front_end == 'multichannel_stft' else 12) * fft_size }

templates:
  imports: from gnuradio import arraylearn
  make: |-
    arraylearn.embedding_sink(
        model=${model},
        path=${path},
        overwrite=${overwrite},
        provider=${provider},
        front_end='${front_end}',
        fft_size=${fft_size},
        slices=${slices},
        num_antennas=${num_antennas if front_end == 'multichannel_stft' else 0},
    )
  callbacks:
  - set_model(${model})

documentation: |-
  Runs an encoder (RUN/encoder.onnx, from arraylearn pretrain or finetune) on each frame, and stores the embeddings as a NumPy file of float32 [frames, ...]. A CSV index beside it gives each frame's samples, time, frequency and the model's SHA-256. Both files open while the flowgraph runs, and after a kill.

  Feed it Multichannel STFT, or Spatial Covariance with its Outputs set to Features. For embeddings as a stream, use Model Runner.

file_format: 1
