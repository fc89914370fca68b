id: arraylearn_radio_decoder
label: Radio Decoder
category: '[Array Learn]'
flags: [python]

parameters:
- id: model
  label: Model
  dtype: string
  default: qpsk
  options: [qpsk, gfsk, 16qam]
- id: header
  label: Header
  dtype: bool
  default: 'True'
  hide: part
- id: provider
  label: ONNX Provider
  dtype: string
  default: CPUExecutionProvider
  options: [CPUExecutionProvider, CUDAExecutionProvider]
  option_labels: [CPU, CUDA]
  hide: part

asserts:
- ${ len(model) > 0 }

inputs:
- domain: stream
  dtype: byte

outputs:
- domain: stream
  dtype: complex

templates:
  imports: from gnuradio import arraylearn
  make: |-
    arraylearn.radio_decoder(
        model=${model},
        header=${header},
        provider=${provider},
    )

documentation: |-
  Rebuilds the samples from Radio Encoder's bytes. They line up with the encoder's input, and have its level. (A model of the paper's architecture codes no level, and gives about unit power.)

  Model: the same as the encoder's: pick a shipped one, or type the path of a folder from `arraylearn autoencoder train`.

  Header: set it as in the encoder. With it, bytes from another training run stop the flowgraph with an error.

file_format: 1
