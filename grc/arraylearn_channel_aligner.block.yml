id: arraylearn_channel_aligner
label: Channel Aligner
category: '[Array Learn]'
flags: [python, cpp]

parameters:
- id: num_channels
  label: Channels
  dtype: int
  default: 4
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
- id: offsets
  label: Offsets
  dtype: int_vector
  default: '[]'
- id: settle_time
  label: Settling Time (s)
  dtype: real
  default: 0
  hide: part
- id: radio
  label: Live Radio's Name
  dtype: string
  default: ''

asserts:
- ${ 1 <= num_channels <= 16 }
- ${ sample_rate >= 0 }
- ${ len(offsets) in (0, num_channels) }
- ${ max(map(abs, offsets), default=0) <= 1048576 }
- ${ 0 <= settle_time <= 60 }

inputs:
- domain: stream
  dtype: complex
  multiplicity: ${ num_channels }

outputs:
- domain: stream
  dtype: complex
  multiplicity: ${ num_channels }

templates:
  imports: from gnuradio import arraylearn
  make: |-
    arraylearn.channel_aligner(
        num_channels=${num_channels},
        sample_rate=${sample_rate},
        frequency=${frequency},
        offsets=${offsets},
        settle_time=${settle_time},
        radio=${radio},
    )
  callbacks:
  - end_retune(${sample_rate}, ${frequency})

cpp_templates:
  includes: ['#include <gnuradio/arraylearn/channel_aligner.h>']
  declarations: arraylearn::channel_aligner::sptr ${id};
  make: |-
    this->${id} = arraylearn::channel_aligner::make(
        ${num_channels}, ${sample_rate}, ${frequency}, {${", ".join(map(str, offsets()))}},
        ${settle_time}, ${radio});
  callbacks:
  - end_retune(${sample_rate}, ${frequency})
  link: ['gnuradio::gnuradio-arraylearn']
  packages: [gnuradio-arraylearn]
  translations:
    "'": '"'

documentation: |-
  Keeps the channels of a coherent radio in step, by passing on only the instants that all of them have. Each input is timed by its rf_timestamp or rx_time tags, or by counting if it has neither. This module's radio sources have one inside.

  Offsets says how many samples early each channel is, for radios without timestamps; `arraylearn info` measures them. Settling Time of samples is discarded after each retune.

  Give a Live Radio's Name if the source cannot wait. Front ends then skip frames rather than overrun it, the host's clock dates its samples unless its own keeps UTC, and recordings carry the name.

  The outputs are tagged rx_rate, rx_freq and rx_time at the start and after each retune or gap. A gap tag counts the samples missing before it. Timestamps are swallowed, and other tags stay with their samples.

file_format: 1
