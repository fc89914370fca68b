id: arraylearn_radio_source
label: Radio Source
category: '[Array Learn]'
flags: [python, throttle]

parameters:
- id: radio
  label: Radio
  dtype: string
  default: sidekiq
  options: [sidekiq, kraken, uhd, soapy, simulator]
  option_labels: [Sidekiq, KrakenSDR, UHD, SoapySDR, Simulator]
- id: device
  label: Device
  dtype: string
  default: ''
  hide: ${ 'none' if device else 'part' }
- id: radio_options
  label: Options
  dtype: string
  default: ''
  hide: ${ 'none' if radio_options else 'part' }
- id: num_channels
  label: Channels
  dtype: int
  default: 4
- id: sample_rate
  label: "Sample Rate (0: usual)"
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
- ${ radio in ('sidekiq', 'kraken', 'uhd', 'soapy', 'simulator') }
- ${ 1 <= num_channels <= (4 if radio == 'sidekiq' else 16) }
- ${ sample_rate == 0 or 1e3 <= sample_rate <= 4e9 }
- ${ frequency >= 1 }
- ${ 0 <= bandwidth <= (sample_rate or 50e6) }
- ${ 0 <= settle_time <= 60 }
- ${ radio != 'sidekiq' or 0 <= gain <= 76 }
- ${ radio not in ('soapy', 'kraken') or device != '' }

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
        radio_options=${radio_options},
    )
  callbacks:
  - set_sample_rate(${sample_rate}, ${bandwidth})
  - set_frequency(${frequency})
  - set_gain(${gain})

documentation: |-
  Any coherent radio, or the simulator, behind a Channel Aligner. Radio may be a variable or a command-line parameter, so one flowgraph serves them all.

  Device is the card's number for a Sidekiq, the server's HOST or HOST:PORT for a KrakenSDR, the seed for the simulator, and the device's arguments for UHD (addr=192.168.10.2) and SoapySDR (driver=lime). The usual rate is 50 MS/s, and a KrakenSDR's 2.4. After any change, Settling Time of samples is discarded. A driver that fails ends the flowgraph.

  Options is text such as: clock_source=external; time_source=external; antennas=RX1,RX2. UHD and SoapySDR take clock_source, time_source, subdevices, antennas and stream_args, and UHD also lo_sources and lo_exports. Several USRPs must share a clock and a PPS.

  The outputs are aligned, and tagged rx_rate, rx_freq, rx_time and rx_gain at the start and after each retune or gap. A gap tag counts the samples missing before it.

  command takes a dictionary or a pair with lo_freq or freq (Hz), rate, bandwidth or gain (dB). Anything else is logged and ignored.

file_format: 1
