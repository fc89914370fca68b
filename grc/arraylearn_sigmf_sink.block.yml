id: arraylearn_sigmf_sink
label: SigMF Array Sink
category: '[Array Learn]'
flags: [python]

parameters:
- id: path
  label: File
  dtype: file_save
  default: recording
- id: num_channels
  label: Channels
  dtype: int
  default: 4
- id: datatype
  label: Type
  dtype: enum
  default: "'cf32_le'"
  options: ["'cf32_le'", "'ci16_le'"]
  option_labels: [Float, 16-bit]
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
- id: max_samples
  label: "Samples (0: no end)"
  dtype: int
  default: 0
  hide: ${ 'none' if max_samples else 'part' }
- id: positions
  label: Positions (m)
  dtype: raw
  default: '[]'
  hide: part
- id: description
  label: Description
  dtype: string
  default: ''
  hide: part
- id: overwrite
  label: Overwrite
  dtype: bool
  default: 'False'

asserts:
- ${ path != '' }
- ${ 1 <= num_channels <= 16 }
- ${ sample_rate >= 0 }
- ${ max_samples >= 0 }
- ${ len(positions) in (0, num_channels) }
- ${ set(map(len, positions)) <= {2, 3} }

inputs:
- domain: stream
  dtype: complex
  multiplicity: ${ num_channels }
- domain: message
  id: annotations
  optional: true

templates:
  imports: from gnuradio import arraylearn
  make: |-
    arraylearn.sigmf_sink(
        path=${path},
        num_channels=${num_channels},
        datatype=${datatype},
        sample_rate=${sample_rate},
        frequency=${frequency},
        max_samples=${max_samples},
        positions=${positions},
        description=${description},
        overwrite=${overwrite},
    )

documentation: |-
  Records every channel into one SigMF pair, with a capture for each retune, gap and change of gain, and a count of clipped samples. The files are valid after a kill or a full disk. A new sample rate starts a new pair.

  Sample Rate and Frequency hold until the first input's tags say otherwise. The flowgraph ends after Samples, or when a write fails. Positions is an (x, y) or (x, y, z) for each antenna. Float keeps samples at any level. 16-bit takes half the room and suits a radio's own samples, whose full scale is 1.0.

  With Overwrite, an earlier recording is replaced when the flowgraph stops without a failure. Until then the new one is NAME.new.

  Connect a Signal Detector's signals to annotations to label the recording as it is made.

file_format: 1
