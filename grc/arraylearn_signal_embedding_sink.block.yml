id: arraylearn_signal_embedding_sink
label: Signal Embedding Sink
category: '[Array Learn]'
flags: [python]

parameters:
- id: path
  label: File (.npy)
  dtype: file_save
  default: signals.npy
- id: overwrite
  label: Overwrite
  dtype: bool
  default: 'False'

asserts:
- ${ path.endswith('.npy') }

inputs:
- domain: message
  id: signals

templates:
  imports: from gnuradio import arraylearn
  make: |-
    arraylearn.signal_embedding_sink(
        path=${path},
        overwrite=${overwrite},
    )

documentation: |-
  Stores the embedding of each signal from a Signal Detector that has Embeddings on: a NumPy file of 128 numbers a signal, and a CSV index of their samples, edges and times. Both are whole after every signal, so they open while the flowgraph runs.

file_format: 1
