id: arraylearn_model_runner
label: Model Runner
category: '[Array Learn]'
flags: [python]

parameters:
- id: model
  label: Model
  dtype: file_open
  default: ''
- id: input_length
  label: Input Length
  dtype: int
  default: 24576
- id: output_length
  label: Output Length
  dtype: int
  default: 27776
- id: second_length
  label: "Second Output (0: none)"
  dtype: int
  default: 0
  hide: ${ 'none' if second_length else 'part' }
- id: provider
  label: ONNX Provider
  dtype: string
  default: CPUExecutionProvider
  options: [CPUExecutionProvider, CUDAExecutionProvider]
  option_labels: [CPU, CUDA]
  hide: part

asserts:
- ${ len(model) > 0 }
- ${ input_length > 0 and output_length > 0 and second_length >= 0 }

inputs:
- domain: stream
  dtype: float
  vlen: ${ input_length }

outputs:
- domain: stream
  dtype: float
  vlen: ${ output_length }
- domain: stream
  dtype: float
  vlen: ${ max(second_length, 1) }
  hide: ${ second_length == 0 }

templates:
  imports: from gnuradio import arraylearn
  make: |-
    arraylearn.model_runner(
        model=${model},
        provider=${provider},
        vlens=[length for length in (${input_length}, ${output_length}, ${second_length}) if length],
    )
  callbacks:
  - set_model(${model})

documentation: |-
  Runs a model from stream to stream, one item a frame, and passes the frame's tags on. Use it for an encoder whose embeddings go to a File Sink or a ZeroMQ sink, for a head on embeddings from elsewhere, or for the in-painter behind Channel Masker.

  The lengths are those of one frame's tensors; a model that differs is refused, with its own lengths in the message. For 32 slices of 2048 samples from 4 antennas:

  fast encoder: 24576 in (Spatial Covariance's features), 27776 out
  fast head: 27776 in, 2040 (proposals) and 128 (floor) out
  paper's encoder: 524288 in (Multichannel STFT), 262144 out
  paper's head: 262144 in, 2048 out
  in-painter: 524288 in and out

file_format: 1
