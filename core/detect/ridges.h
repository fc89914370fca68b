// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "detect/boxes.h"

namespace arraylab {

struct surveyed_frame;

//! Neighbouring bins of one slice that stand far above their own quiet level.
struct ridge {
    double time;
    interval band;
    double peak; //!< where in the band it is strongest
    float energy, contrast;
    bool explained = false; //!< a confident burst holds it
};

//! In order of time. Splatter, steps in gain and the line at DC give none.
std::vector<ridge> find_ridges(const surveyed_frame& frame, int bins);

} // namespace arraylab
