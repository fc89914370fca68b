// SPDX-License-Identifier: GPL-3.0-or-later
// Bands, spans of time, and the boxes that they make.
#pragma once

#include <algorithm>
#include <vector>

namespace arraylab {

//! A band, in positions where bin k spans k to k + 1; or a span, in the stream's samples.
struct interval {
    double low, high;

    double size() const { return high - low; }
    double middle() const { return (low + high) / 2; }
    bool holds(double value) const { return low <= value && value <= high; }

    //! With the same middle, and at least so large.
    interval at_least(double size) const
    {
        const double half = std::max(size, this->size()) / 2;
        return { middle() - half, middle() + half };
    }
    interval within(interval bounds) const
    {
        return { std::clamp(low, bounds.low, bounds.high),
                 std::clamp(high, bounds.low, bounds.high) };
    }
};

inline double overlap(interval a, interval b) { return a.within(b).size(); }

//! Intersection over union.
inline double iou(interval a, interval b)
{
    const double shared = overlap(a, b);
    return shared > 0 ? shared / (a.size() + b.size() - shared) : 0;
}

struct box {
    interval time, band;

    double area() const { return time.size() * band.size(); }
};

inline double overlap(const box& a, const box& b)
{
    return overlap(a.time, b.time) * overlap(a.band, b.band);
}

inline double iou(const box& a, const box& b)
{
    const double shared = overlap(a, b);
    return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

struct proposal {
    interval band;
    float confidence;
    float
        steady; //!< the probability that nothing in the band starts or ends in the frame
};

/*!
 * Non-maximum suppression with box voting, on a network's rows of (lower, upper,
 * confidence). The result is in order of confidence.
 */
std::vector<proposal> merge_proposals(const float* rows,
                                      long count,
                                      interval bounds,
                                      float min_confidence,
                                      const float* steadiness = nullptr);

} // namespace arraylab
