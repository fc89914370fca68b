// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "timeline/timeline.h"
#include <gnuradio/arraylearn/api.h>
#include <gnuradio/block.h>

// The one adapter between GNU Radio's stream tags and the core's timeline.
namespace gr::arraylearn {

using namespace arraylab;

struct tag_keys {
    const pmt::pmt_t frequency = pmt::intern("rx_freq");
    const pmt::pmt_t rate = pmt::intern("rx_rate");
    const pmt::pmt_t time = pmt::intern("rx_time");
    const pmt::pmt_t gain = pmt::intern("rx_gain");
    const pmt::pmt_t counter = pmt::intern("rf_timestamp");
    const pmt::pmt_t radio = pmt::intern("radio");
    const pmt::pmt_t gap = pmt::intern("gap");
    const pmt::pmt_t frame_start = pmt::intern("frame_start");
    const pmt::pmt_t frame_length = pmt::intern("frame_length");
    const pmt::pmt_t discontinuity = pmt::intern("discontinuity");
    const pmt::pmt_t masked_antenna = pmt::intern("masked_antenna");
};

const tag_keys& keys();

//! A value, if it is a finite number.
std::optional<double> parse_number(const pmt::pmt_t& value);

//! Empty for other blocks' tags, and for counters. A malformed value says nothing.
std::optional<mark> to_mark(const tag_t& tag);

std::vector<tag_t> to_tags(const mark& told);

//! Tags every output's \p item, counted from the next to be written.
ARRAYLEARN_API void write_mark(gr::block& block, int item, const mark& told);

//! As write_mark(), for an item that stands for a whole frame.
void write_frame(gr::block& block, int item, const span& frame);

/*!
 * \brief The blocks between an input and the one that wrote its tags.
 *
 * Stock blocks decimate, tune and skip without a word to the tags. This makes them true
 * again. Behind a block that changes the rate, or may move the centre, a value that the
 * user gave describes the stream's start, and retunes move it in step.
 */
class tag_path
{
public:
    //! 0 means that the user gave none.
    tag_path(double sample_rate, double frequency);

    //! Call from start().
    void survey(gr::block& block, int port);

    //! What Skip Heads have kept from the first sample. Call once that has come.
    mark skipped() const;

    //! \p is_opening says that the mark is among the first of its stream.
    void correct(mark& told, bool is_opening);

    //! The new centre, if a translating filter has been moved since the last call.
    std::optional<double> moved_centre();

private:
    struct skip {
        std::weak_ptr<gr::block> block;
        long double ratio_after; // of the rate here to its own
    };

    double translation() const;

    const double d_given_rate, d_given_frequency;
    long double d_ratio = 1;
    bool d_may_be_moved = false, d_hides_rate = false;
    std::string d_mixer; // names a block that moves the centre by an unknown amount
    std::vector<std::weak_ptr<gr::block>> d_filters; // that translate
    std::vector<skip> d_skips;                       // from the source on
    double d_translation = 0;
    std::optional<long double> d_rate_scale;
    std::optional<double> d_offset, d_centre;
    double d_rate = 0;
};

//! The timeline of a block's inputs, from the first one's tags.
class input_timeline
{
public:
    input_timeline(gr::block& block, double sample_rate, double frequency);

    //! Call from start().
    void start();

    /*!
     * \brief Call in each work(), with the input's items from \p first to \p end.
     *
     * Returns false if, as the flowgraph started again, samples before them were lost.
     */
    bool read(int first, int end);

    //! The next span of those items.
    span cut(int max_length) { return d_timeline.cut(max_length); }

    const std::string& radio() const { return d_timeline.radio(); }

private:
    gr::block& d_block;
    tag_path d_path;
    timeline d_timeline;
    bool d_starting = false;
    uint64_t d_lead = 0; // of the timeline's samples over the input's offsets
    uint64_t d_first = 0, d_unread = 0; // offsets: since the start, and of tags
};

//! A filter's delay moves the tags on a stream's first sample by less than this.
constexpr uint64_t opening_samples = 1024;

} // namespace gr::arraylearn
