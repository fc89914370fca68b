id: arraylearn_beamformer
label: Blind Beamformer
category: '[Array Learn]'
flags: [python, cpp]

parameters:
- id: num_antennas
  label: Antennas
  dtype: int
  default: 4
  hide: part
- id: lower_edge
  label: Lower Edge (Hz)
  dtype: real
  default: 0
- id: upper_edge
  label: Upper Edge (Hz)
  dtype: real
  default: 0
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
- id: fft_size
  label: FFT Size
  dtype: int
  default: 2048
  hide: part
- id: slices
  label: Slices a Frame
  dtype: int
  default: 32
  hide: part
- id: memory
  label: Memory (frames)
  dtype: int
  default: 16
  hide: part
- id: interval
  label: "Interval (0: auto)"
  dtype: int
  default: 0
  hide: part

asserts:
- ${ 1 <= num_antennas <= 16 }
- ${ lower_edge <= upper_edge }
- ${ sample_rate >= 0 }
- ${ 64 <= fft_size <= 65536 and fft_size % 64 == 0 }
- ${ 1 <= slices <= 1024 }
- ${ fft_size * slices <= 2097152 }
- ${ memory >= 1 }
- ${ interval >= 0 }

inputs:
- domain: stream
  dtype: complex
  multiplicity: ${ num_antennas }
- domain: message
  id: band
  optional: true

outputs:
- domain: stream
  dtype: complex

templates:
  imports: from gnuradio import arraylearn
  make: |-
    arraylearn.beamformer(
        num_antennas=${num_antennas},
        lower_edge=${lower_edge},
        upper_edge=${upper_edge},
        sample_rate=${sample_rate},
        frequency=${frequency},
        fft_size=${fft_size},
        slices=${slices},
        memory=${memory},
        interval=${interval},
    )
  callbacks:
  - set_band(${lower_edge}, ${upper_edge})

cpp_templates:
  includes: ['#include <gnuradio/arraylearn/beamformer.h>']
  declarations: arraylearn::beamformer::sptr ${id};
  make: |-
    this->${id} = arraylearn::beamformer::make(
        ${num_antennas}, ${lower_edge}, ${upper_edge}, ${sample_rate}, ${frequency},
        ${fft_size}, ${slices}, ${memory}, ${interval});
  callbacks:
  - set_band(${lower_edge}, ${upper_edge})
  link: ['gnuradio::gnuradio-arraylearn']
  packages: [gnuradio-arraylearn]

documentation: |-
  Combines the antennas to favour the emitter that fills a band, and nulls those that cover only part of it, or spread beyond it on both sides. It needs no geometry or calibration.

  The edges are absolute when the centre frequency is known. While they are equal, or outside the stream, the output is the first input. The band port takes a dictionary with freq_lower_edge and freq_upper_edge, such as one of a Signal Detector's messages.

  The weights are renewed from one frame in each Interval, follow about the last Memory of those, and keep the emitter's phase and level. The automatic Interval is every frame, but at most 200 a second for this module's radio sources. Lower Memory for moving emitters; raise it for deeper nulls. The output has the inputs' rate and the first one's tags, so follow it with a Frequency Xlating FIR Filter.

file_format: 1
