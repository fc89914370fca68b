// SPDX-License-Identifier: GPL-3.0-or-later
// The detector's three networks, as the engine calls them. Whoever makes an engine runs
// them.
#pragma once

#include "detect/boxes.h"
#include <functional>

namespace arraylab {

//! What one of a batch's inputs shows. Only training needs it, to work out the answer.
struct view_place {
    box subject;   //!< the band asked about; and its burst, or all of the time in view
    interval time; //!< that the input was made from
    double origin; //!< of the input's first column: a time, or a lower edge
    double step;   //!< from one column to the next
};

struct network_input {
    int rows, columns;
    std::vector<float> values;      //!< [views, rows, columns]
    std::vector<view_place> places; //!< [views]

    //! Adds a view, all zeros, which lasts until the next.
    float* add(const view_place& place)
    {
        places.push_back(place);
        values.resize(values.size() + size_t(rows) * columns);
        return &values[values.size() - size_t(rows) * columns];
    }
};

//! Gives each of its outputs flattened, with the views outermost.
using network = std::function<std::vector<std::vector<float>>(const network_input&)>;

struct networks {
    //! A frame's features -> proposals [n, 3], its noise floor [bins / 16], and perhaps
    //! each proposal's steadiness [n]. Several threads may call this one at once.
    network bands;
    //! A band's features over time -> probabilities [4, steps]: see burst_timer.
    network timing;
    //! A burst's own spectrum -> a verdict [5], and proposals [n, 3]: see burst_zoom. If
    //! it gives nothing, the frame's proposals stand as they are.
    network zoom;
};

} // namespace arraylab
