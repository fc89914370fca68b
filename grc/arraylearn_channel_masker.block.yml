id: arraylearn_channel_masker
label: Channel Masker
category: '[Array Learn]'
flags: [python, cpp]

parameters:
- id: num_antennas
  label: Antennas
  dtype: int
  default: 4
  hide: part
- id: fft_size
  label: FFT Size
  dtype: int
  default: 2048
- id: slices
  label: Slices a Frame
  dtype: int
  default: 32
- id: antenna
  label: "Antenna (-1: random)"
  dtype: int
  default: -1
- id: seed
  label: Seed
  dtype: int
  default: 0
  hide: ${ 'none' if antenna == -1 else 'all' }

asserts:
- ${ 1 <= num_antennas <= 16 }
- ${ 64 <= fft_size <= 65536 and fft_size % 64 == 0 }
- ${ 1 <= slices <= 1024 }
- ${ fft_size * slices <= 2097152 }
- ${ -1 <= antenna < num_antennas }
- ${ 0 <= seed < 2**32 }

inputs:
- label: frames
  domain: stream
  dtype: float
  vlen: ${ 2 * num_antennas * slices * fft_size }

outputs:
- label: frames
  domain: stream
  dtype: float
  vlen: ${ 2 * num_antennas * slices * fft_size }

templates:
  imports: from gnuradio import arraylearn
  make: |-
    arraylearn.channel_masker(
        num_antennas=${num_antennas},
        fft_size=${fft_size},
        slices=${slices},
        antenna=${antenna},
        seed=${seed},
    )
  callbacks:
  - set_antenna(${antenna})

cpp_templates:
  includes: ['#include <gnuradio/arraylearn/channel_masker.h>']
  declarations: arraylearn::channel_masker::sptr ${id};
  make: |-
    this->${id} = arraylearn::channel_masker::make(
        ${num_antennas}, ${fft_size}, ${slices}, ${antenna}, ${seed});
  callbacks:
  - set_antenna(${antenna})
  link: ['gnuradio::gnuradio-arraylearn']
  packages: [gnuradio-arraylearn]

documentation: |-
  Zeroes one antenna in each frame from Multichannel STFT, and tags the frame masked_antenna.

  With Antenna -1 it picks one at random for each frame. The same Seed gives the same sequence on any machine.

file_format: 1
