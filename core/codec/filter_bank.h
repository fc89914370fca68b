// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "lanes.h"
#include <vector>

namespace array_codec {

/*!
 * \brief The orthogonal transform between one antenna's chunk and its bands.
 *
 * It is one long FFT, then an MDCT along frequency. An MDCT along time would fold +f onto
 * -f and double every signal's width. This one folds the chunk's second half back onto
 * its first, which costs only bursts anything. It is linear over the complex numbers, so
 * antennas can still be combined afterwards.
 */
class filter_bank
{
public:
    filter_bank();

    //! Band b of `scale * samples`, from the lowest frequency, goes to out[b * channels].
    void analyse(const chunk_shape& shape, const sample* samples, float scale, row* out);

    //! The inverse, times `scale`.
    void
    synthesise(const chunk_shape& shape, const row* in, float scale, sample* samples);

    //! [bins]: the spectra of sixteen rows, one in each lane. Near a band's borders they
    //! stay mixed with its neighbours'.
    std::vector<pack> spectra_of(const row* const* rows);

private:
    std::vector<pack> d_spectrum, d_work;
    std::vector<sample> d_padded;
};

} // namespace array_codec
