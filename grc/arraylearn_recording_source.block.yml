id: arraylearn_recording_source
label: Recording Source
category: '[Array Learn]'
flags: [python]

parameters:
- id: recording
  label: Recording
  dtype: file_open
  default: ''
- id: more_files
  label: More Files
  dtype: raw
  default: '[]'
  hide: part
- id: num_channels
  label: Outputs
  dtype: int
  default: 4
- id: channels
  label: Pick Channels
  dtype: int_vector
  default: '[]'
  hide: part
- id: datatype
  label: Raw Type
  dtype: string
  default: ''
  hide: part
- id: sample_rate
  label: "Sample Rate (0: file's)"
  dtype: real
  default: 0
  hide: part
- id: frequency
  label: "Frequency (0: file's)"
  dtype: real
  default: 0
  hide: part
- id: repeat
  label: Repeat
  dtype: bool
  default: 'False'

asserts:
- ${ num_channels >= 1 }
- ${ len(channels) in (0, num_channels) }
- ${ sample_rate >= 0 }

outputs:
- domain: stream
  dtype: complex
  multiplicity: ${ num_channels }

templates:
  imports: from gnuradio import arraylearn
  make: |-
    arraylearn.recording_source(
        recording=[${recording}, *${more_files}],
        num_channels=0 if len(${channels}) else ${num_channels},
        datatype=${datatype},
        sample_rate=${sample_rate},
        frequency=${frequency},
        channels=${channels},
        repeat=${repeat},
    )

documentation: |-
  Streams a recording from disk, one output a channel: SigMF (a pair, an archive or a collection), File Meta Sink output, or raw files.

  For one file an antenna, give the first as Recording and a list of the others as More Files. Raw Type is a SigMF type name such as ci16_le; the default is cf32_le. Pick Channels, such as [0, 2], plays only those.

  Each capture starts with rx_rate, rx_freq and rx_time tags where they are known, and each but the first with a gap tag. It plays as fast as it is read: add a Throttle for real time.

file_format: 1
