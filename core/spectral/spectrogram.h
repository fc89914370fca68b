// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "vectors.h"
#include <cmath>

namespace arraylab {

//! A complex value as two bfloat16s: half of the memory traffic, with errors 54 dB down.
using cell = uint32_t;

inline cell to_cell(float re, float im)
{
    return ((bit_cast<uint32_t>(re) + 0x8000) & 0xffff0000) |
           ((bit_cast<uint32_t>(im) + 0x8000) >> 16);
}
inline float real_part(cell value) { return bit_cast<float>(value & 0xffff0000); }
inline float imaginary_part(cell value) { return bit_cast<float>(value << 16); }

//! One moment's spectra. Unit white noise gives unit power in each antenna's bins.
struct slice {
    const cell* cells;  //!< [antennas, stride]
    const float* power; //!< [bins], summed over the antennas
};

//! Where one antenna's spectrum goes.
struct slice_row {
    cell* cells;
    float* power;
    bool first; //!< Its power replaces the sum so far.
};

//! Room for slices. Loops may read up to a vector past the last bin.
class slice_store
{
public:
    static constexpr int padding = 16;

    void reshape(int antennas, int bins, int count)
    {
        d_antennas = antennas;
        d_bins = bins;
        const size_t values = count * stride();
        d_cells.resize(std::max(d_cells.size(), antennas * values));
        d_power.resize(std::max(d_power.size(), values));
    }

    //! Antenna 0 must be written first.
    slice_row row(long index, int antenna)
    {
        return { &d_cells[(index * d_antennas + antenna) * stride()],
                 &d_power[index * stride()],
                 antenna == 0 };
    }

    slice operator[](long index) const
    {
        return { &d_cells[index * d_antennas * stride()], &d_power[index * stride()] };
    }

    long stride() const { return d_bins + padding; }

private:
    int d_antennas = 0, d_bins = 0;
    aligned_vector<cell> d_cells;
    aligned_vector<float> d_power;
};

struct index_range {
    int first, end;
    int size() const { return std::max(end - first, 0); }
};

/*!
 * \brief Hann-windowed slices that overlap by half, and where they lie.
 *
 * Times are in the stream's samples. Frequencies are positions on the frame's spectrum,
 * where bin k spans k to k + 1.
 */
struct spectrogram {
    int antennas, bins;
    double first_time, step;      //!< of the slices' centres
    double lowest, bin_width = 1; //!< `lowest` is the first bin's lower edge
    std::vector<slice> slices;

    long stride() const { return bins + slice_store::padding; }
    int size() const { return slices.size(); }
    double time_of(double index) const { return first_time + index * step; }
    double last_time() const { return time_of(size() - 1); }

    //! The slices whose centres lie in [start, end). There may be none.
    index_range slices_between(double start, double end) const
    {
        const auto index = [&](double time) {
            return int(
                std::clamp(std::ceil((time - first_time) / step), 0.0, 1.0 * size()));
        };
        return { index(start), index(end) };
    }

    //! At least one.
    index_range bins_between(double lower, double upper) const
    {
        const auto index = [&](double position, double min, double max) {
            return int(std::clamp((position - lowest) / bin_width + 0.5, min, max));
        };
        const int first = index(lower, 0, bins - 1);
        return { first, index(upper, first + 1, bins) };
    }

    //! For a walk that has come to `index`. Slices are too far apart for the processor to
    //! foresee it.
    void prefetch_power(int index, index_range some_bins) const
    {
        constexpr int ahead = 6, line = 16;
        const float* power = slices[std::min(index + ahead, size() - 1)].power;
        for (int bin = some_bins.first / line * line; bin < some_bins.end; bin += line) {
            __builtin_prefetch(power + bin);
        }
    }

    float mean_power(index_range some_bins, index_range some_slices) const
    {
        float power = 0;
        for (int index = some_slices.first; index < some_slices.end; index++) {
            prefetch_power(index, some_bins);
            power += sum(slices[index].power + some_bins.first, some_bins.size());
        }
        return power / (some_slices.size() * some_bins.size());
    }
};

} // namespace arraylab
