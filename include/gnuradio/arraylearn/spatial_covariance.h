// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/arraylearn/front_end.h>
#include <string>
#include <vector>

namespace gr::arraylearn {

/*!
 * \brief Window, FFT and per-bin covariance in one pass.
 * \ingroup arraylearn
 *
 * There is one output port for each name in `outputs`:
 *
 * - `covariance`, float [antennas, antennas, fft_size]: the mean of x_i conj(x_j) over
 *   the slices. For i <= j, [i, j] is its real part and [j, i] its imaginary part.
 * - `features`, float [48, fft_size / 4]: the fast model's input.
 * - `spectrogram`, float [slices, fft_size / 4]: power, on the scale of the features.
 * - `samples`, complex [slices * fft_size]: the antenna with the best signal, unchanged.
 *   Each item is tagged `frame_samples`, a c32vector of [antennas, frame_length].
 */
class ARRAYLEARN_API spatial_covariance : virtual public front_end
{
public:
    using sptr = std::shared_ptr<spatial_covariance>;

    //! \p sample_rate and \p frequency hold until a tag says otherwise; 0 means unknown.
    static sptr make(int num_antennas,
                     int fft_size = 2048,
                     int slices = 32,
                     double sample_rate = 0,
                     double frequency = 0,
                     const std::vector<std::string>& outputs = { "covariance" });
};

} // namespace gr::arraylearn
