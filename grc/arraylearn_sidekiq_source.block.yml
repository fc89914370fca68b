id: arraylearn_sidekiq_source
label: Sidekiq Source
category: '[Array Learn]'
flags: [python, throttle]

parameters:
- id: num_channels
  label: Channels
  dtype: int
  default: 4
- id: sample_rate
  label: Sample Rate
  dtype: real
  default: 50e6
- id: frequency
  label: Centre Frequency
  dtype: real
  default: 915e6
- id: bandwidth
  label: "Bandwidth (0: 82% of rate)"
  dtype: real
  default: 0
- id: gain
  label: Gain (dB)
  dtype: real
  default: 15
- id: settle_time
  label: Settling Time (s)
  dtype: real
  default: 0.02
  hide: part
- id: card
  label: Card
  dtype: int
  default: 0
  hide: part
- id: handles
  label: Handles
  dtype: raw
  default: '[]'
  hide: part
- id: trigger
  label: Start
  dtype: enum
  default: "'synchronised'"
  options: ["'synchronised'", "'immediate'", "'pps_host'", "'pps_external'"]
  option_labels: [Synchronised, Immediate, Host PPS, External PPS]
  hide: part
- id: topology
  label: "Topology (-1: unchanged)"
  dtype: int
  default: -1
  hide: part
- id: gain_scale
  label: "Gain Scale (empty: the card's)"
  dtype: raw
  default: '[]'
  hide: part

asserts:
- ${ 1 <= num_channels <= 4 }
- ${ 1e3 <= sample_rate <= 4e9 }
- ${ frequency >= 1 }
- ${ 0 <= bandwidth <= sample_rate }
- ${ 0 <= settle_time <= 60 }
- ${ card >= 0 }
- ${ len(handles) in (0, num_channels) }
- ${ len(set(handles) & {'A1', 'A2', 'B1', 'B2', 'C1', 'D1'}) == len(handles) }
- ${ -1 <= topology <= 255 }
- ${ len(gain_scale) == 0 or (len(gain_scale) == 2 and gain_scale[1] > 0) }
- ${ 0 <= gain <= 76 and (len(gain_scale) == 0 or gain_scale[0] + gain_scale[-1] * gain <= 255) }
- ${ gain <= 30 or num_channels <= 2 or len(gain_scale) == 2 }

inputs:
- domain: message
  id: command
  optional: true

outputs:
- domain: stream
  dtype: complex
  multiplicity: ${ num_channels }

templates:
  imports: from gnuradio import arraylearn
  make: |-
    arraylearn.sidekiq_source(
        num_channels=${num_channels},
        sample_rate=${sample_rate},
        frequency=${frequency},
        bandwidth=${bandwidth},
        gain=${gain},
        settle_time=${settle_time},
        card=${card},
        handles=${handles},
        trigger=${trigger},
        topology=${topology},
        gain_scale=${gain_scale},
    )
  callbacks:
  - set_sample_rate(${sample_rate}, ${bandwidth})
  - set_frequency(${frequency})
  - set_gain(${gain})

documentation: |-
  An Epiq Sidekiq, through gr-sidekiq and a Channel Aligner. The defaults are the array paper's X4: four channels at 50 MS/s, 41 MHz wide, started together. It has been tested against a stand-in only, and no card has run it.

  gr-sidekiq's release has two ports; three or four channels need its pull request 30. Without the driver this block says what to install, and never simulates.

  Handles names the ports, such as ['A1', 'B1']; empty takes A1, A2, B1 and B2 in order. Gain Scale is the card's gain index at 0 dB and its indexes to a dB; empty finds them from the card: 0 to 30 dB on an X2 or X4, 34 on an NV100, and 76 on the others. After any change, Settling Time of samples is discarded.

  The outputs are aligned, and tagged rx_rate, rx_freq, rx_time and rx_gain at the start and after each retune or gap. A gap tag counts the samples missing before it.

  command takes a dictionary or a pair with lo_freq or freq (Hz), rate, bandwidth or gain (dB). Anything else is logged and ignored.

file_format: 1
