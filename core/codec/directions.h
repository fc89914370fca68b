// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "layout.h"
#include <bitset>
#include <cstdint>
#include <optional>
#include <vector>

// The spatial half of the codec: one band's covariance, and the directions that it shows.
namespace array_codec {

//! The first slots hold the click that cutting a chunk out of the stream makes.
inline int first_clean_slot(const chunk_shape& shape)
{
    return shape.first_filled_slot() + 8;
}

using slot_choice = std::bitset<slots>;

//! [bands, channels, channels]: the mean of row i times row j's conjugate, in these
//! slots.
std::vector<sample>
measure_covariances(const chunk_shape& shape, const row* rows, const slot_choice& chosen);

//! A vector of small whole numbers. The first is real and not negative.
struct direction {
    int size;
    int8_t re[max_channels], im[max_channels];
};

/*!
 * \brief The Householder reflection that gathers a direction into the first of its rows.
 *
 * It is orthogonal and its own inverse however coarsely the direction was rounded, so
 * rounding costs bits and never adds error.
 */
class reflection
{
public:
    reflection() = default;
    explicit reflection(const direction& towards);

    void apply(row* rows) const;

    //! To a covariance, whose rows are `stride` apart.
    void apply(sample* matrix, int stride) const;

private:
    int d_size = 0;
    sample d_normal[max_channels]; // of length sqrt(2)
};

/*!
 * The strongest direction of a covariance that was measured on `count` slots, if it
 * stands out from the others and from `floor`, the noise power.
 */
std::optional<direction>
strongest_direction(const sample* matrix, int size, int stride, int count, float floor);

} // namespace array_codec
