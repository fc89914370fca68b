id: arraylearn_simulated_source
label: Simulated Array Source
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
  default: 5e6
- id: frequency
  label: Centre Frequency
  dtype: real
  default: 915e6
- id: gain
  label: Gain (dB)
  dtype: real
  default: 15
- id: seed
  label: Seed
  dtype: int
  default: 0
- id: traffic
  label: Traffic
  dtype: enum
  default: "''"
  options: ["''", "'packets'", "'slots'", "'pulses'", "'channels'", "'chirps'"]
  option_labels: [Steady emitters, Packets, Slots, Pulses, Channels, Chirps]

asserts:
- ${ 1 <= num_channels <= 16 }
- ${ 1e3 <= sample_rate <= 4e9 }
- ${ frequency >= 1 }
- ${ -200 <= gain <= 200 }
- ${ seed >= 0 }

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
    arraylearn.simulated_source(
        num_channels=${num_channels},
        sample_rate=${sample_rate},
        frequency=${frequency},
        gain=${gain},
        seed=${seed},
        traffic=${traffic},
    )
  callbacks:
  - set_sample_rate(${sample_rate})
  - set_frequency(${frequency})
  - set_gain(${gain})

documentation: |-
  A simulated array that stands in for a radio. It runs in real time, so it needs no Throttle, and it overruns if it is kept waiting for half a second.

  Seed fixes the array and the emitters, which stay at their frequencies as you tune. Each tuning is a loop of 524,288 samples, with a passband of 82% of the rate.

  Traffic plays one of `arraylearn simulate`'s families in place of the steady emitters.

  The outputs are aligned, and tagged rx_rate, rx_freq, rx_time and rx_gain at the start and after each retune or gap. A gap tag counts the samples missing before it.

  command takes a dictionary or a pair with lo_freq or freq (Hz), rate, bandwidth or gain (dB). Anything else is logged and ignored.

file_format: 1
