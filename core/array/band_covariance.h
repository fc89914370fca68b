// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "array/hermitian.h"
#include <vector>

namespace arraylab {

struct bin_range {
    int first, end;
    int size() const { return std::max(end - first, 0); }
    bool overlaps(bin_range other) const
    {
        return first < other.end && other.first < end;
    }
};

using bin_ranges = std::vector<bin_range>;

int count_bins(const bin_ranges& ranges);
//! Those of the ranges' bins that have these places, counting from 0.
bin_ranges portion(const bin_ranges& ranges, bin_range places);
bin_ranges without(const bin_ranges& ranges, bin_range cut);

//! A view of a spatial covariance for each bin, with DC in the middle, that sums bands.
struct band_covariance {
    //! [antennas, antennas, bins]. For i <= j, [i, j] is the real part of entry (i, j),
    //! and [j, i] its imaginary part.
    const float* packed;
    int antennas, bins;
    bool centred = true; //!< whether its middle bin is the receiver's DC

    //! The bins between two positions on the spectrum; at least one.
    bin_range between(double lower, double upper) const;

    //! The stretches beside a band, clear of its own roll-off. They may be empty.
    bin_ranges flanks(bin_range band) const;

    //! The receiver's line at DC is coherent, and would pass for an emitter.
    bin_ranges without_dc(const bin_ranges& ranges) const;

    antenna_matrix mean(const bin_ranges& ranges) const;

    //! Each antenna's power in one of its quiet bins.
    antenna_reals noise() const;

    const float* row(int i, int j) const { return packed + (i * antennas + j) * bins; }
};

} // namespace arraylab
