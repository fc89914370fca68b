// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <functional>
#include <gnuradio/arraylearn/api.h>
#include <gnuradio/block.h>
#include <map>

// What GNU Radio's scheduler knows but keeps from work(), and the ways round its habits.
// No other file reaches into a block's detail or its buffers.
namespace gr::arraylearn {

struct input_state {
    int unread, capacity;
    bool ended;
    const void* items;
};

ARRAYLEARN_API input_state state_of_input(const gr::block& block, int port);

//! Over all the inputs.
int min_unread(const gr::block& block);

//! How many items to wait for: \p wanted, or what is left of an input that has ended.
int all_or_remainder(const gr::block& block, int wanted);

//! Over all the outputs.
int min_output_room(const gr::block& block);

//! Asks for at least \p items in whole pages; GNU Radio warns of any other size.
ARRAYLEARN_API void reserve_output(gr::block& block, int port, long items);

//! Call from stop(). The scheduler takes the last size for a maximum, and would then
//! shrink the buffers.
void keep_output_sizes(gr::block& block);

/*!
 * \brief Call from work() after consuming input without giving any output.
 *
 * Otherwise the scheduler waits for each reader of the outputs to leave its own work(),
 * which a slow model may not do for seconds, and the radio overruns meanwhile.
 */
void report_progress(const gr::block& block);

//! Lets \p guest, which is in no flowgraph, write to the outputs of \p host.
void share_buffers(const gr::block& host, gr::block& guest);

using tag_visitor = std::function<void(const tag_t&)>;

//! Visits an input's tags in order. get_tags_in_range() would copy each packet's.
void visit_tags(const gr::block& block,
                int port,
                uint64_t first,
                uint64_t end,
                const tag_visitor& visit);

//! The tag's offset counts from the next item to be written.
void tag_outputs(gr::block& block, tag_t tag);

struct endpoint {
    block_sptr block;
    int port;
};

//! What feeds the input, or with an empty block, that there is no such input.
endpoint upstream_of(const endpoint& input);

//! Keeps the tags of the next 2^30 items, even once they are read. Call from start().
void retain_tags(const gr::block& block);

//! How many items a Skip Head has left out. It must have passed one on.
uint64_t items_skipped(const gr::block& skip_head);

/*!
 * \brief The unread items and tags in every buffer downstream of a source.
 *
 * GNU Radio empties its buffers when a flowgraph is unlocked or started again. Save them
 * in check_topology(), by when every thread has stopped, and restore them in start(),
 * before any works. Item counts then go on, so tags keep their places.
 */
class items_in_flight
{
public:
    /*!
     * Gives a new reader the tags for where it starts, which is \p behind of the source's
     * items before the next that the source will write.
     */
    using introducer = std::function<std::vector<tag_t>(uint64_t behind)>;

    void save(gr::block& source);
    void restore(gr::block& source, const introducer& introduce);

private:
    using port_id = std::pair<long, int>; // a block's unique id, and its port

    struct contents {
        uint64_t written = 0;
        int unread = 0; // by the slowest reader
        std::string items;
        std::vector<tag_t> tags;
        std::map<port_id, int> unread_by_reader;
    };

    //! How a buffer stands to the source.
    struct lineage {
        int64_t renumbered_by = 0;
        bool has_source_tags = true;
        double behind = 0, source_items_each = 1;
    };

    void
    restore(const endpoint& output, const lineage& from, const introducer& introduce);

    std::map<port_id, contents> d_buffers;
};

//! Whether the block's outputs get its inputs' tags, with their values unchanged.
bool forwards_tags(gr::block& block);

//! The longest queue among the readers of a message port.
ARRAYLEARN_API size_t unread_messages(gr::basic_block& block, const std::string& port);

} // namespace gr::arraylearn
