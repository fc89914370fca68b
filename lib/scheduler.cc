// SPDX-License-Identifier: GPL-3.0-or-later
#include "scheduler.h"
#include <climits>
#include <cstring>
#include <gnuradio/block_detail.h>
#include <gnuradio/block_registry.h>
#include <gnuradio/buffer.h>
#include <gnuradio/buffer_reader.h>
#include <mutex>
#include <numeric>
#include <set>
#include <thread>
#include <unistd.h>

namespace gr::arraylearn {
namespace {

using buffer_lock = gr::thread::scoped_lock;

std::vector<endpoint> readers_of(gr::buffer& buffer)
{
    std::vector<endpoint> inputs;
    for (size_t index = 0; index < buffer.nreaders(); index++) {
        const auto block = buffer.reader(index)->link();
        for (int port = 0; port < block->detail()->ninputs(); port++) {
            if (block->detail()->input(port).get() == buffer.reader(index)) {
                inputs.push_back({ block, port });
            }
        }
    }
    return inputs;
}

// A pointer moves by at most one lap of its ring at a time.
template <typename Move>
void in_laps(int64_t items, const gr::buffer& buffer, const Move& move)
{
    for (; items > 0; items -= buffer.bufsize()) {
        move(std::min<int64_t>(items, buffer.bufsize()));
    }
}

} // namespace

input_state state_of_input(const gr::block& block, int port)
{
    const auto input = block.detail()->input(port);
    const buffer_lock lock(*input->mutex());
    return { input->items_available(),
             input->max_possible_items_available(),
             input->done(),
             input->read_pointer() };
}

int min_unread(const gr::block& block)
{
    int unread = INT_MAX;
    for (int port = 0; port < block.detail()->ninputs(); port++) {
        unread = std::min(unread, state_of_input(block, port).unread);
    }
    return unread;
}

int all_or_remainder(const gr::block& block, int wanted)
{
    for (int port = 0; port < block.detail()->ninputs(); port++) {
        if (const auto input = state_of_input(block, port); input.ended) {
            wanted = std::min(wanted, input.unread);
        }
    }
    return std::max(wanted, 1);
}

int min_output_room(const gr::block& block)
{
    int room = INT_MAX;
    for (int port = 0; port < block.detail()->noutputs(); port++) {
        const auto output = block.detail()->output(port);
        const buffer_lock lock(*output->mutex());
        room = std::min(room, output->space_available());
    }
    return room;
}

void reserve_output(gr::block& block, int port, long items)
{
    const long page = sysconf(_SC_PAGESIZE);
    const long item = block.output_signature()->sizeof_stream_item(port);
    const long step = page / std::gcd(page, item);
    block.set_min_output_buffer(port, (items + step - 1) / step * step);
}

void keep_output_sizes(gr::block& block)
{
    for (int port = 0; port < block.detail()->noutputs(); port++) {
        block.set_max_output_buffer(port, -1);
    }
}

void report_progress(const gr::block& block) { block.detail()->d_produce_or = 1; }

void share_buffers(const gr::block& host, gr::block& guest)
{
    guest.set_detail(host.detail());
}

void visit_tags(const gr::block& block,
                int port,
                uint64_t first,
                uint64_t end,
                const tag_visitor& visit)
{
    const auto buffer = block.detail()->input(port)->buffer();
    const buffer_lock lock(*buffer->mutex());
    for (auto entry = buffer->get_tags_lower_bound(first);
         entry != buffer->get_tags_end() && entry->first < end;
         ++entry) {
        visit(entry->second);
    }
}

void tag_outputs(gr::block& block, tag_t tag)
{
    const uint64_t item = tag.offset;
    for (int port = 0; port < block.detail()->noutputs(); port++) {
        tag.offset = block.nitems_written(port) + item;
        block.detail()->add_item_tag(port, tag);
    }
}

endpoint upstream_of(const endpoint& input)
{
    if (input.port >= input.block->detail()->ninputs()) {
        return {};
    }
    const auto buffer = input.block->detail()->input(input.port)->buffer();
    endpoint output{ buffer->link(), 0 };
    while (output.block->detail()->output(output.port) != buffer) {
        output.port++;
    }
    return output;
}

// A buffer keeps its tags for the longest delay that any reader has ever declared.
void retain_tags(const gr::block& block)
{
    const auto input = block.detail()->input(0);
    const buffer_lock lock(*input->mutex());
    const unsigned delay = input->sample_delay();
    input->declare_sample_delay(1 << 30);
    input->declare_sample_delay(delay);
}

// Its two counts differ by more between consuming and producing, so this is a seqlock.
uint64_t items_skipped(const gr::block& skip_head)
{
    const auto detail = skip_head.detail();
    const auto count = [](auto&& port, auto total) {
        const buffer_lock lock(*port.mutex());
        return (port.*total)();
    };
    while (true) {
        const uint64_t written = count(*detail->output(0), &buffer::nitems_written);
        const uint64_t read = count(*detail->input(0), &buffer_reader::nitems_read);
        if (__atomic_load_n(&detail->d_produce_or, __ATOMIC_ACQUIRE) > 0 &&
            written == count(*detail->output(0), &buffer::nitems_written)) {
            return read - std::min(written, read);
        }
        std::this_thread::yield();
    }
}

bool forwards_tags(gr::block& block)
{
    static const std::set<std::string> by_hand = {
        "beamformer", "keep_one_in_n", "selector", "skiphead"
    };
    const auto policy = block.tag_propagation_policy();
    return policy == block::TPP_ALL_TO_ALL || policy == block::TPP_ONE_TO_ONE ||
           by_hand.count(block.name());
}

void items_in_flight::save(gr::block& source)
{
    const auto detail = source.detail();
    for (int port = 0; detail && port < detail->noutputs(); port++) {
        auto& buffer = *detail->output(port);
        if (buffer.get_mapping_type() != buffer_mapping_type::double_mapped ||
            d_buffers.count({ source.unique_id(), port })) {
            continue;
        }
        contents& saved = d_buffers[{ source.unique_id(), port }];
        saved.written = buffer.nitems_written();
        for (const auto& [block, input] : readers_of(buffer)) {
            const auto state = state_of_input(*block, input);
            saved.unread_by_reader[{ block->unique_id(), input }] = state.unread;
            if (state.unread > saved.unread) {
                saved.unread = state.unread;
                saved.items.assign(static_cast<const char*>(state.items),
                                   state.unread * buffer.get_sizeof_item());
            }
            save(*block);
        }
        const uint64_t oldest =
            saved.written - std::min<uint64_t>(saved.unread, saved.written);
        for (auto entry = buffer.get_tags_lower_bound(oldest);
             entry != buffer.get_tags_end();
             ++entry) {
            saved.tags.push_back(entry->second);
        }
    }
}

void items_in_flight::restore(gr::block& source, const introducer& introduce)
{
    static std::mutex mutex; // Two sources may feed the same blocks.
    const std::lock_guard lock(mutex);
    for (int port = 0; port < source.detail()->noutputs(); port++) {
        restore({ cast_to_block_sptr(source.to_basic_block()), port }, {}, introduce);
    }
    d_buffers.clear();
}

void items_in_flight::restore(const endpoint& output,
                              const lineage& from,
                              const introducer& introduce)
{
    auto& buffer = *output.block->detail()->output(output.port);
    const contents& saved = d_buffers[{ output.block->unique_id(), output.port }];
    const int64_t written = saved.written + from.renumbered_by;
    if (written <= 0 || buffer.nitems_written() > 0 ||
        buffer.get_mapping_type() != buffer_mapping_type::double_mapped) {
        return;
    }
    // A filter's reader may start with its history as unread items.
    const auto readers = readers_of(buffer);
    std::vector<int> preloaded;
    for (const auto& [block, port] : readers) {
        preloaded.push_back(state_of_input(*block, port).unread);
    }
    const int kept = std::min<int64_t>({ saved.unread, buffer.bufsize() - 1, written });
    const size_t bytes = kept * buffer.get_sizeof_item();
    in_laps(
        written - kept, buffer, [&](int items) { buffer.update_write_pointer(items); });
    std::memcpy(
        buffer.write_pointer(), saved.items.data() + saved.items.size() - bytes, bytes);
    buffer.update_write_pointer(kept);
    for (auto tag : saved.tags) {
        tag.offset += from.renumbered_by;
        buffer.add_item_tag(tag);
    }

    for (size_t index = 0; index < readers.size(); index++) {
        const auto& [block, port] = readers[index];
        const auto old = saved.unread_by_reader.find({ block->unique_id(), port });
        const bool is_new = old == saved.unread_by_reader.end();
        const int unread = !is_new                ? std::min(old->second, kept)
                           : from.has_source_tags ? kept
                                                  : 0;
        const auto input = block->detail()->input(port);
        in_laps(written + preloaded[index] - unread, buffer, [&](int items) {
            input->update_read_pointer(items);
        });

        const double behind = from.behind + unread * from.source_items_each;
        if (is_new && from.has_source_tags) {
            for (auto& tag : introduce(std::llround(behind))) {
                tag.offset = input->nitems_read();
                buffer.add_item_tag(tag);
            }
        }
        // The scheduler places a block's tags by its rate, so its counts must keep to
        // that.
        const double rate = block->relative_rate();
        for (int next = 0; next < block->detail()->noutputs(); next++) {
            const int64_t was = d_buffers[{ block->unique_id(), next }].written;
            const int64_t shift = is_new ? std::llround(input->nitems_read() * rate) - was
                                         : std::llround(from.renumbered_by * rate);
            restore({ block, next },
                    { shift,
                      from.has_source_tags && forwards_tags(*block),
                      behind,
                      from.source_items_each / rate },
                    introduce);
        }
    }
}

size_t unread_messages(gr::basic_block& block, const std::string& port)
{
    size_t longest = 0;
    for (auto readers = block.message_subscribers(pmt::intern(port));
         pmt::is_pair(readers);
         readers = pmt::cdr(readers)) {
        const auto reader = global_block_registry.block_lookup(pmt::caar(readers));
        longest = std::max(longest, reader->nmsgs(pmt::cdar(readers)));
    }
    return longest;
}

} // namespace gr::arraylearn
