// SPDX-License-Identifier: GPL-3.0-or-later
#include "multichannel_stft_impl.h"
#include "spectral/standardised_stft.h"

namespace gr::arraylearn {

multichannel_stft::sptr multichannel_stft::make(
    int num_antennas, int fft_size, int slices, double sample_rate, double frequency)
{
    return gnuradio::make_block_sptr<multichannel_stft_impl>(
        frame_shape(num_antennas, fft_size, slices), sample_rate, frequency);
}

multichannel_stft_impl::multichannel_stft_impl(const frame_shape& shape,
                                               double sample_rate,
                                               double frequency)
    : gr::block("multichannel_stft",
                antenna_ports(shape),
                io_signature::make(1, 1, shape.stft_bytes())),
      framing_block(shape, sample_rate, frequency)
{
    for (int worker = 0; worker < d_pool.size(); worker++) {
        d_ffts.emplace_back(shape.fft_size);
    }
}

bool multichannel_stft_impl::transform(int worker,
                                       const antenna_pointers& in,
                                       int length,
                                       const gr_vector_void_star& out)
{
    return standardised_stft(
        d_ffts[worker], d_shape, in, length, static_cast<float*>(out[0]));
}

} // namespace gr::arraylearn
