// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <string>

namespace arraylab {

constexpr int max_antennas = 16;

// The feature layout; python/arraylab/spectral/features.py describes it.
constexpr int cell_bins = 4;
constexpr int floor_bins = 16;
constexpr int feature_rows = 48;
constexpr float level_scale = 0.25f;

//! A frame's dimensions, within the limits of python/arraylab/spectral/frame.py.
struct frame_shape {
    const int antennas, fft_size, slices;

    frame_shape(int antennas, int fft_size, int slices)
        : antennas(antennas), fft_size(fft_size), slices(slices)
    {
        require(antennas >= 1 && antennas <= max_antennas,
                "num_antennas must be 1 to 16",
                antennas);
        require(fft_size >= 64 && fft_size <= 65536 && fft_size % 64 == 0,
                "fft_size must be a multiple of 64 up to 65536",
                fft_size);
        require(slices >= 1 && slices <= 1024, "slices must be 1 to 1024", slices);
        require(samples() <= 1 << 21, "a frame may hold 2097152 samples", samples());
    }

    int samples() const { return fft_size * slices; }
    int cells() const { return fft_size / cell_bins; }
    size_t stft_bytes() const { return sizeof(float) * 2 * antennas * samples(); }

private:
    static void require(bool holds, const std::string& rule, int value)
    {
        if (!holds) {
            throw std::invalid_argument(rule + ", not " + std::to_string(value));
        }
    }
};

//! How many slices `length` samples give. A remainder of half a slice or more counts.
inline int slices_in(int length, int fft_size)
{
    return std::max((length + fft_size / 2) / fft_size, 1);
}

} // namespace arraylab
