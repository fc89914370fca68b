// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <array>
#include <complex>
#include <stdexcept>

// The array codec. It uses no GNU Radio; docs/codec.md describes it and its format.
namespace array_codec {

using sample = std::complex<float>;

constexpr int max_channels = 16;
constexpr int max_bands = 256;
constexpr int slots = 256; // coefficients in one band
constexpr int chunk_samples = max_bands * slots;

using band_values = std::array<float, max_bands>;

//! One band of one antenna or direction, slot by slot.
struct alignas(64) row {
    float re[slots], im[slots];
};

//! How a chunk is cut up. Its samples lie in the middle of `bands * slots`, amid zeros.
struct chunk_shape {
    int channels, samples, bands = max_bands;

    chunk_shape(int channels, int samples) : channels(channels), samples(samples)
    {
        if (channels < 1 || channels > max_channels || samples < 1 ||
            samples > chunk_samples) {
            throw std::invalid_argument(
                "a chunk has 1 to 16 channels of 1 to 65536 samples");
        }
        // Fewer than 64 bands hide the floor between signals, so those come late.
        while (bands > 16 && samples <= bands * (bands > 64 ? 128 : 32)) {
            bands /= 2;
        }
    }

    int padding() const { return (bands * slots - samples) / 2; }

    //! Slots count from both ends of the chunk to its middle.
    int first_filled_slot() const { return 2 * padding() / bands; }
};

//! Bytes that no encoder wrote.
struct damaged : std::runtime_error {
    damaged() : std::runtime_error("the chunk is damaged") {}
};

} // namespace array_codec
