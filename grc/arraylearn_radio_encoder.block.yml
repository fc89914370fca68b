id: arraylearn_radio_encoder
label: Radio Encoder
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
- id: threads
  label: Threads
  dtype: int
  default: 2
  hide: part

asserts:
- ${ 1 <= threads <= 16 }
- ${ len(model) > 0 }

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: stream
  dtype: byte

templates:
  imports: from gnuradio import arraylearn
  make: |-
    arraylearn.radio_encoder(
        model=${model},
        header=${header},
        provider=${provider},
        threads=${threads},
    )

documentation: |-
  Codes a stream of one kind of signal as packed bytes, with a radio autoencoder. Radio Decoder turns them back into samples.

  Model: pick a shipped one, or type the path of a folder from `arraylearn autoencoder train`. The shipped models expect 8 samples a symbol and a carrier within 0.0025 of the sample rate. For every 704 samples, QPSK and GFSK give 44 bytes and 16-QAM gives 66. The input's level does not matter.

  Header: starts the stream with one packet that names the training run, so that the wrong decoder stops with an error. Turn it off, in both blocks, only if the decoder must join partway; it must then start on a packet.

  Threads: the most that it uses, when it has fallen behind.

  When the input ends, its last packet is filled with silence. Tags are not carried.

file_format: 1
