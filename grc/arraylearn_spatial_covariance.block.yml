id: arraylearn_spatial_covariance
label: Spatial Covariance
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
- id: outputs
  label: Outputs
  dtype: enum
  default: detector
  options: [detector, features, covariance, all]
  option_labels: [For Bandwidth Regression, Features, Covariance, All]
  option_attributes:
    names:
    - "['features', 'spectrogram', 'samples']"
    - "['features']"
    - "['covariance']"
    - "['features', 'spectrogram', 'samples', 'covariance']"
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
# A hidden port keeps its number, so only the last ports may be hidden.
- label: frames
  domain: stream
  dtype: float
  vlen: ${ (num_antennas * num_antennas if outputs == 'covariance' else 12) * fft_size }
- label: spectrogram
  domain: stream
  dtype: float
  vlen: ${ slices * fft_size // 4 }
  hide: ${ outputs in ('features', 'covariance') }
- label: samples
  domain: stream
  dtype: complex
  vlen: ${ slices * fft_size }
  hide: ${ outputs in ('features', 'covariance') }
- label: covariance
  domain: stream
  dtype: float
  vlen: ${ num_antennas * num_antennas * fft_size }
  hide: ${ outputs != 'all' }

templates:
  imports: from gnuradio import arraylearn
  make: |-
    arraylearn.spatial_covariance(
        num_antennas=${num_antennas},
        fft_size=${fft_size},
        slices=${slices},
        sample_rate=${sample_rate},
        frequency=${frequency},
        outputs=${outputs.names},
    )
    self.${id}.set_when_busy(${when_busy})

cpp_templates:
  includes: ['#include <gnuradio/arraylearn/spatial_covariance.h>']
  declarations: arraylearn::spatial_covariance::sptr ${id};
  make: |-
    this->${id} = arraylearn::spatial_covariance::make(
        ${num_antennas}, ${fft_size}, ${slices}, ${sample_rate}, ${frequency},
        {${outputs.names.strip("[]")}});
    this->${id}->set_when_busy(${when_busy});
  link: ['gnuradio::gnuradio-arraylearn']
  packages: [gnuradio-arraylearn]
  translations:
    "'": '"'

documentation: |-
  Window, FFT and per-bin covariance in one pass, one item a frame.

  frames: the fast model's features, or the covariance if Outputs is Covariance.
  covariance: float [Antennas, Antennas, FFT Size], the mean of x_i conj(x_j) over the slices. For i <= j, [i, j] is its real part and [j, i] its imaginary part.
  frames, spectrogram, samples: connect these to the ports of the same names on Bandwidth Regression. A fast encoder takes frames alone.

  A frame is Slices back-to-back FFTs. A retune, a gap or the end of the stream cuts one short, and a frame that holds a NaN or an infinity is dropped and counted.

  Sample Rate and Centre Frequency hold until an rx_rate or rx_freq tag on the first input says otherwise; 0 means unknown. Each item is tagged frame_start and frame_length, and rx_freq, rx_rate and rx_time where they are known.

  When Busy says what to do when the model cannot keep up. Skipping leaves whole frames out, and counts them, so that a radio never overruns. By default that is done for this module's radio sources, and never for files.

file_format: 1
