id: arraylearn_multichannel_stft
label: Multichannel STFT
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
- id: sample_rate
  label: Sample Rate
  dtype: real
  default: samp_rate
- id: frequency
  label: Centre Frequency
  dtype: real
  default: 0
- id: when_busy
  label: When Busy
  dtype: enum
  default: "'auto'"
  options: ["'auto'", "'skip'", "'wait'"]
  option_labels: [Skip a radio's frames, Always skip frames, Never skip frames]
  hide: part

asserts:
- ${ 1 <= num_antennas <= 16 }
- ${ 64 <= fft_size <= 65536 and fft_size % 64 == 0 }
- ${ 1 <= slices <= 1024 }
- ${ fft_size * slices <= 2097152 }
- ${ sample_rate >= 0 }

inputs:
- domain: stream
  dtype: complex
  multiplicity: ${ num_antennas }

outputs:
- label: frames
  domain: stream
  dtype: float
  vlen: ${ 2 * num_antennas * slices * fft_size }

templates:
  imports: from gnuradio import arraylearn
  make: |-
    arraylearn.multichannel_stft(
        num_antennas=${num_antennas},
        fft_size=${fft_size},
        slices=${slices},
        sample_rate=${sample_rate},
        frequency=${frequency},
    )
    self.${id}.set_when_busy(${when_busy})

cpp_templates:
  includes: ['#include <gnuradio/arraylearn/multichannel_stft.h>']
  declarations: arraylearn::multichannel_stft::sptr ${id};
  make: |-
    this->${id} = arraylearn::multichannel_stft::make(
        ${num_antennas}, ${fft_size}, ${slices}, ${sample_rate}, ${frequency});
    this->${id}->set_when_busy(${when_busy});
  link: ['gnuradio::gnuradio-arraylearn']
  packages: [gnuradio-arraylearn]
  translations:
    "'": '"'

documentation: |-
  The input tensor of arXiv 2307.03327, one item a frame: float [2 x Antennas, Slices, FFT Size]. Slices have a Hann window, DC is in the middle, each antenna's real plane comes before its imaginary one, and each frame has zero mean and unit variance.

  A frame is Slices back-to-back FFTs. A retune, a gap or the end of the stream cuts one short, and a frame that holds a NaN or an infinity is dropped and counted.

  Sample Rate and Centre Frequency hold until an rx_rate or rx_freq tag on the first input says otherwise; 0 means unknown. Each item is tagged frame_start and frame_length, and rx_freq, rx_rate and rx_time where they are known.

  When Busy says what to do when the model cannot keep up. Skipping leaves whole frames out, and counts them, so that a radio never overruns. By default that is done for this module's radio sources, and never for files.

file_format: 1
