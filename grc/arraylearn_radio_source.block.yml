id: arraylearn_radio_source
label: Radio Source
category: '[Array Learn]'
flags: [python, throttle]

parameters:
- id: radio
  label: Radio
  dtype: string
  default: sidekiq
  options: [sidekiq, uhd, soapy, simulator]
  option_labels: [Sidekiq, UHD, SoapySDR, Simulator]
- id: device
  label: Device
  dtype: string
  default: ''
  hide: ${ 'none' if device else 'part' }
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
  label: "Bandwidth (0: automatic)"
  dtype: real
  default: 0
  hide: part
- id: gain
  label: Gain (dB)
  dtype: real
  default: 15
- id: settle_time
  label: Settling Time (s)
  dtype: real
  default: 0.02
  hide: part

asserts:
- ${ radio in ('sidekiq', 'uhd', 'soapy', 'simulator') }
- ${ 1 <= num_channels <= (4 if radio == 'sidekiq' else 16) }
- ${ 1e3 <= sample_rate <= 4e9 }
- ${ frequency >= 1 }
- ${ 0 <= bandwidth <= sample_rate }
- ${ 0 <= settle_time <= 60 }
- ${ radio != 'sidekiq' or 0 <= gain <= 30 }
- ${ radio != 'soapy' or device != '' }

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
    arraylearn.radio_source(
        radio=${radio},
        device=${device},
        num_channels=${num_channels},
        sample_rate=${sample_rate},
        frequency=${frequency},
        bandwidth=${bandwidth},
        gain=${gain},
        settle_time=${settle_time},
    )
  callbacks:
  - set_sample_rate(${sample_rate}, ${bandwidth})
  - set_frequency(${frequency})
  - set_gain(${gain})

documentation: |-
  Any coherent radio, or the simulator, behind a Channel Aligner. Radio may be a variable or a command-line parameter, so one flowgraph serves them all.

  Device is the card's number for a Sidekiq X4, the seed for the simulator, and the device's arguments for UHD (addr=192.168.10.2) and SoapySDR (driver=lime). For other Sidekiq settings, use Sidekiq Source. After any change, Settling Time of samples is discarded.

  The outputs are aligned, and tagged rx_rate, rx_freq, rx_time and rx_gain at the start and after each retune or gap. A gap tag counts the samples missing before it.

  command takes a dictionary or a pair with lo_freq or freq (Hz), rate, bandwidth or gain (dB). Anything else is logged and ignored.

file_format: 1
