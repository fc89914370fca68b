id: arraylearn_detection_sink
label: Detection Sink
category: '[Array Learn]'
flags: [python]

parameters:
- id: path
  label: "File (-: console)"
  dtype: file_save
  default: '"-"'
- id: overwrite
  label: Overwrite
  dtype: bool
  default: 'False'

asserts:
- ${ path != '' }

inputs:
- domain: message
  id: signals

templates:
  imports: from gnuradio import arraylearn
  make: |-
    arraylearn.detection_sink(
        path=${path},
        overwrite=${overwrite},
    )

documentation: |-
  Writes each message from a Signal Detector or Bandwidth Regression as a line of JSON, with the fields of `arraylearn detect --json`, and time_ns if the stream is timed. Lines are written at once, so the file can be followed as it grows. Malformed messages are logged and ignored.

  For SigMF annotations, use the annotations port of SigMF Array Sink.

file_format: 1
