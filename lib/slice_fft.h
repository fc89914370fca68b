// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/fft/fft.h>
#include <volk/volk_alloc.hh>

namespace gr::arraylearn {

//! A Hann-windowed FFT with DC in the middle. Unit white noise gives unit power in a bin.
class slice_fft
{
public:
    explicit slice_fft(int fft_size);

    /*!
     * One slice of a frame of `length` samples, valid until the next call. A last slice
     * that would run past the end overlaps the one before it. A frame shorter than a
     * slice gets a window of its own length.
     */
    const gr_complex* spectrum(const gr_complex* frame, int length, int slice);

private:
    void make_window(int length);

    const int d_size;
    gr::fft::fft_complex_fwd d_fft;
    volk::vector<float> d_window; // each value twice, for I and Q
};

} // namespace gr::arraylearn
