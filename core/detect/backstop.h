// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "detect/burst_measures.h"

namespace arraylab {

//! What a burst needs to account for its energy, and what the backstop's own are given.
constexpr float explaining_confidence = 0.5f, loud_confidence = 0.55f;

/*!
 * \brief An energy detector behind the networks, so that no strong burst goes unreported.
 *
 * Networks can reject a signal that is unlike any in their training, however strong it
 * is. This finds the patches of the spectrogram that no confident burst accounts for.
 */
class backstop
{
public:
    //! Marks the findings that fit such a patch as loud, and adds one where none does.
    void complete(const recent_frames& recent,
                  burst_zoom& zoom,
                  std::vector<finding>& findings);

    bool is_waiting() const { return d_waiting; }
    void forget();

private:
    void remember(const recent_frames& recent, std::vector<finding>& findings);

    std::vector<ridge> d_ridges; // of the recent frames
    std::vector<box>
        d_reaches; // of the last frame's bursts, which may end in this one's first slice
    bool d_waiting = false; // for the networks to have their say on a patch
};

} // namespace arraylab
