// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "spectral/fft.h"
#include <map>

namespace arraylab {

//! FFTs of any size, into planes that last until the next call.
class plain_fft
{
public:
    aligned_vector<float> re, im;

    void forward(const sample* in, int size, const float* window = nullptr)
    {
        if (d_ones.size() < size_t(size)) {
            d_ones.assign(size, 1);
            re.resize(size);
            im.resize(size);
        }
        d_ffts.try_emplace(size, size)
            .first->second.transform(
                in, window ? window : d_ones.data(), re.data(), im.data());
    }

    //! Unscaled. The real and imaginary parts of `swapped` have changed places.
    void inverse(const sample* swapped, int size)
    {
        forward(swapped, size);
        re.swap(im);
    }

private:
    std::map<int, fft> d_ffts;
    aligned_vector<float> d_ones;
};

} // namespace arraylab
