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

//! Some views for one call. Its arrays last as long as that.
struct network_batch {
    int views, rows, columns;
    const float* values;      //!< [views, rows, columns]
    const view_place* places; //!< [views]
};

//! Each of its outputs flattened, with the views outermost.
using network_outputs = std::vector<std::vector<float>>;

//! Several threads may call one at once.
using network = std::function<network_outputs(const network_batch&)>;

//! Views that are being made. Threads may fill different ones at once.
struct network_input {
    int rows, columns;
    std::vector<float> values;
    std::vector<view_place> places;

    network_input(int rows, int columns, size_t views = 0) : rows(rows), columns(columns)
    {
        resize(views);
    }

    size_t size() const { return places.size(); }
    float* view(size_t index) { return &values[index * rows * columns]; }

    //! New views are all zeros.
    void resize(size_t views);
    void append(const network_input& others);

    //! Many views go in several calls, which other threads may take.
    network_outputs pass_through(const network& model) const;
};

struct networks {
    //! A frame's features -> proposals [n, 3], its noise floor [bins / 16], and perhaps
    //! each proposal's steadiness [n].
    network bands;
    //! A band's features over time -> probabilities [4, steps]: see burst_timer.
    network timing;
    //! A burst's own spectrum -> a verdict [5], and proposals [n, 3]: see burst_zoom. If
    //! it gives nothing, the frame's proposals stand as they are.
    network zoom;
};

} // namespace arraylab
