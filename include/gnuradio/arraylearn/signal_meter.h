// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/arraylearn/api.h>
#include <gnuradio/gr_complex.h>
#include <memory>
#include <vector>

namespace gr::arraylearn {

/*!
 * \brief Measures when, and how strongly, each band that a model found was in use.
 *
 * It reads the outputs of spatial_covariance. Edges are positions on the shifted
 * spectrum, where bin k spans k to k + 1.
 */
class ARRAYLEARN_API signal_meter
{
public:
    struct band {
        float lower, upper;
    };

    struct burst {
        int band_index;
        int start, end; //!< samples into the frame
        float lower, upper;
        float snr; //!< in-band power over noise, while it is on
    };

    struct frame {
        int length;                //!< in samples
        const float* spectrogram;  //!< [slices, fft_size / 4]
        const gr_complex* samples; //!< [length]
        const float* floor;        //!< [fft_size / 16], on the features' log scale
    };

    //! Pauses of up to this many slices do not end a burst.
    static constexpr int longest_pause = 2;

    static std::unique_ptr<signal_meter> make(int fft_size);
    virtual ~signal_meter() = default;

    virtual int fft_size() const = 0;

    //! A band that holds no more power than the floor gives no burst.
    virtual std::vector<burst> measure(const frame& frame,
                                       const std::vector<band>& bands) = 0;
};

} // namespace gr::arraylearn
