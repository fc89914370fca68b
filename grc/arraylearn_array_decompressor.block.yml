id: arraylearn_array_decompressor
label: Array Decompressor
category: '[Array Learn]'
flags: [python, cpp]

parameters:
- id: num_channels
  label: Channels
  dtype: int
  default: 4

asserts:
- ${ 1 <= num_channels <= 16 }

inputs:
- domain: stream
  dtype: byte

outputs:
- domain: stream
  dtype: complex
  multiplicity: ${ num_channels }

templates:
  imports: from gnuradio import arraylearn
  make: arraylearn.array_decompressor(num_channels=${num_channels})

cpp_templates:
  includes: ['#include <gnuradio/arraylearn/array_decompressor.h>']
  declarations: arraylearn::array_decompressor::sptr ${id};
  make: |-
    this->${id} = arraylearn::array_decompressor::make(
        ${num_channels});
  link: ['gnuradio::gnuradio-arraylearn']
  packages: [gnuradio-arraylearn]

documentation: |-
  Restores an array from an Array Compressor's bytes, with its rx_rate, rx_freq and rx_time tags.

  It may join a stream at any byte. Damaged or missing chunks are left out, and a gap tag counts their samples. A stream with another number of channels ends the flowgraph, with a message.

file_format: 1
