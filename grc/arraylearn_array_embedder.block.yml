id: arraylearn_array_embedder
label: Array Embedder
category: '[Array Learn]'
flags: [python]

parameters:
- id: num_antennas
  label: Antennas
  dtype: int
  default: 4
  hide: part
- id: model
  label: Encoder
  dtype: file_open
  default: ''
- id: path
  label: File
  dtype: file_save
  default: embeddings.npy
- id: sample_rate
  label: "Sample Rate (0: tagged)"
  dtype: real
  default: 0
  hide: ${ 'none' if sample_rate else 'part' }
- id: frequency
  label: "Frequency (0: tagged)"
  dtype: real
  default: 0
  hide: ${ 'none' if frequency else 'part' }
- id: overwrite
  label: Overwrite
  dtype: bool
  default: 'False'
- id: provider
  label: ONNX Provider
  dtype: string
  default: CPUExecutionProvider
  options: [CPUExecutionProvider, CUDAExecutionProvider]
  option_labels: [CPU, CUDA]
  hide: part

asserts:
- ${ 1 <= num_antennas <= 16 }
- ${ len(model) > 0 }
- ${ path.endswith('.npy') }
- ${ sample_rate >= 0 }

inputs:
- domain: stream
  dtype: complex
  multiplicity: ${ num_antennas }

templates:
  imports: from gnuradio import arraylearn
  make: |-
    arraylearn.array_embedder(
        num_antennas=${num_antennas},
        model=${model},
        path=${path},
        sample_rate=${sample_rate},
        frequency=${frequency},
        overwrite=${overwrite},
        provider=${provider},
    )
  callbacks:
  - set_model(${model})

documentation: |-
  Stores an encoder's embedding of each frame, for the fast architecture or the paper's. Inside are the front end that the encoder asks for, and Embedding Sink.

  Frames from this module's radio sources are skipped while the encoder is busy; the CSV index beside the file says which were kept.

file_format: 1
