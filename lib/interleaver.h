// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gr_complex.h>
#include <gnuradio/types.h>
#include <string>
#include <string_view>
#include <volk/volk_alloc.hh>

namespace gr::arraylearn {

//! Lays channels out as a SigMF dataset does, one sample of each after another.
class interleaver
{
public:
    //! Few enough for the result to be still in cache when it is written.
    static constexpr int most_samples = 8192;

    interleaver(int num_channels, const std::string& datatype);

    //! Adds each channel's clipped samples to \p clipped. The result lasts until the
    //! next.
    std::string_view encode(const gr_vector_const_void_star& channels,
                            int first,
                            int count,
                            std::vector<uint64_t>& clipped);

private:
    const bool d_as_shorts;
    std::vector<const gr_complex*> d_inputs;
    volk::vector<char> d_rows;
};

} // namespace gr::arraylearn
