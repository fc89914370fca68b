// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "spectral/fft.h"
#include "spectral/spectrogram.h"
#include <map>

namespace arraylab {

//! Some adjacent bins of a spectrogram, which make a stream at that share of its rate.
struct channel {
    int first_bin, bins; //!< both even; the bins wrap round the band

    static channel around(double position, int bins)
    {
        return { 2 * int(std::lround((position - 0.5 - bins / 2.0) / 2)), bins };
    }
};

//! How a channel's samples are cut into slices. Both are in those samples.
struct resolution {
    int fft_size, window;
};

/*!
 * \brief Looks at a part of a spectrogram at another resolution.
 *
 * Hann windows that overlap by half sum to one, so inverse FFTs of a channel's bins add
 * up to its samples (weighted overlap-add), from the first slice's centre to the last
 * one's.
 */
class channeliser
{
public:
    /*!
     * Slices centred on `first_time` and each half window after it, up to `end`. Those
     * that would run off the samples are moved inside. The result lasts until the next
     * call.
     */
    const spectrogram& resolve(const spectrogram& whole,
                               channel part,
                               resolution wanted,
                               double first_time,
                               double end);

    //! One antenna's samples over a range of slices, with the channel's first bin at DC.
    const sample*
    synthesise(const spectrogram& whole, channel part, index_range slices, int antenna);

private:
    fft& fft_of(int size) { return d_ffts.try_emplace(size, size).first->second; }
    const float* window_of(resolution wanted);

    std::map<int, fft> d_ffts;
    std::map<std::pair<int, int>, aligned_vector<float>> d_windows;
    aligned_vector<sample> d_bins, d_samples;
    aligned_vector<float> d_planes, d_flat;
    slice_store d_store;
    spectrogram d_result;
};

} // namespace arraylab
