// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "spectral/fft.h"

namespace arraylab {

/*!
 * \brief Tunes to a band, filters it and resamples it to any rate, with no delay.
 *
 * Fast convolution by overlap-save, with a smaller inverse FFT, takes it to a
 * power-of-two share of the input's rate. A windowed sinc interpolates from there.
 */
class downconverter
{
public:
    //! All three are shares of the input's rate. Output sample n stands for input n /
    //! rate.
    downconverter(double centre, double width, double rate);

    //! Appends what output is ready.
    void process(const sample* in, long count, std::vector<sample>& out);

    //! Appends the rest, as if silence followed.
    void finish(std::vector<sample>& out);

private:
    struct design {
        double pass, stop; // the transition's edges
        int decimation, fft_size;
        design(double width, double rate);
    };

    void filter_block();
    void interpolate(int64_t end, std::vector<sample>& out);

    const double d_rate;
    const design d_design;
    const int d_shift;       // in bins
    const double d_residual; // of the tuning, in cycles an input sample
    int d_taps;
    fft d_forward, d_inverse;
    aligned_vector<float> d_ones, d_response, d_re, d_im;
    const float* d_kernel;
    aligned_vector<sample> d_block, d_bins, d_filtered;
    int d_filled;
    int64_t d_read = 0, d_blocks = 0, d_first_filtered, d_written = 0;
};

} // namespace arraylab
