id: arraylearn_array_compressor
label: Array Compressor
category: '[Array Learn]'
flags: [python, cpp]

parameters:
- id: num_channels
  label: Channels
  dtype: int
  default: 4
- id: keep
  label: Keep
  dtype: enum
  default: all
  options: [all, signals]
  option_labels: [Everything, Signals only]
- id: margin_db
  label: Margin (dB)
  dtype: real
  default: 10
  hide: ${ 'none' if keep == 'all' else 'all' }
- id: signals_margin_db
  label: Margin (dB)
  dtype: real
  default: -1
  hide: ${ 'all' if keep == 'all' else 'none' }
- id: passband
  label: "Passband (0: measured)"
  dtype: real
  default: 0
  hide: ${ 'none' if passband else 'part' }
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

asserts:
- ${ 1 <= num_channels <= 16 }
- ${ -10 <= margin_db <= 60 }
- ${ -10 <= signals_margin_db <= 60 }
- ${ passband == 0 or 0.1 <= passband <= 1 }
- ${ sample_rate >= 0 }

inputs:
- domain: stream
  dtype: complex
  multiplicity: ${ num_channels }

outputs:
- domain: stream
  dtype: byte

templates:
  imports: from gnuradio import arraylearn
  make: |-
    arraylearn.array_compressor(
        num_channels=${num_channels},
        keep='${keep}',
        margin_db=${margin_db if keep == 'all' else signals_margin_db},
        passband=${passband},
        sample_rate=${sample_rate},
        frequency=${frequency},
    )

cpp_templates:
  includes: ['#include <gnuradio/arraylearn/array_compressor.h>']
  declarations: arraylearn::array_compressor::sptr ${id};
  make: |-
    this->${id} = arraylearn::array_compressor::make(
        ${num_channels}, "${keep}", ${margin_db if keep == 'all' else signals_margin_db},
        ${passband}, ${sample_rate}, ${frequency});
  link: ['gnuradio::gnuradio-arraylearn']
  packages: [gnuradio-arraylearn]

documentation: |-
  Compresses an array, with loss, into one stream of bytes, for a link or a File Sink. An Array Decompressor restores it, and every arraylearn command reads such a file.

  Everything: about 7 times smaller than 16-bit I and Q. Signals under the noise survive, and the added error is white noise, Margin under the noise floor.
  Signals only: about 60 times smaller on a sparse band. The noise between signals is gone, so detect before this block, not after it.

  Passband is the share of the band that the receiver passes. Giving it vouches that the receiver's noise shows there. Without it, one channel or an empty band cannot be told from a wide signal, and takes about three times the bits.

  Chunks of 65,536 samples carry their rate, frequency and time, from the first input's tags or else these parameters. A retune, a gap or a change of gain ends a chunk. Other tags are not carried, and samples that are not finite become zero.

file_format: 1
