// SPDX-License-Identifier: GPL-3.0-or-later
#include "channel_aligner_impl.h"
#include "scheduler.h"
#include <cmath>
#include <limits>
#include <thread>
#include <utility>

namespace gr::arraylearn {
namespace {

using namespace std::chrono_literals;

constexpr int input_buffer_samples = 1 << 18;
constexpr int output_buffer_samples = 1 << 19;
constexpr int max_batch = input_buffer_samples / 4;
constexpr double batch_seconds = 0.001;
constexpr auto batching_nap = 250us;
constexpr auto max_batching = 100ms;
constexpr int max_offset = 1 << 20;
constexpr uint64_t max_skew = 1 << 22;
constexpr auto max_stall = 1s;
constexpr auto warning_interval = 1s;

io_signature::sptr ports(int count)
{
    return io_signature::make(count, count, sizeof(gr_complex));
}

} // namespace

channel_aligner::sptr channel_aligner::make(int num_channels,
                                            double sample_rate,
                                            double frequency,
                                            const std::vector<int>& offsets,
                                            double settle_time,
                                            const std::string& radio)
{
    check_tuning(sample_rate, frequency);
    if (num_channels < 1 || num_channels > max_antennas) {
        throw std::invalid_argument("num_channels must be 1 to 16");
    }
    const auto too_far = [](long offset) { return std::abs(offset) > max_offset; };
    if ((!offsets.empty() && std::size_t(num_channels) != offsets.size()) ||
        std::any_of(offsets.begin(), offsets.end(), too_far)) {
        throw std::invalid_argument(
            "offsets must be empty, or hold one for each channel of at most 1048576");
    }
    if (!(settle_time >= 0 && settle_time <= 60)) {
        throw std::invalid_argument("settle_time must be 0 to 60 seconds");
    }
    return gnuradio::make_block_sptr<channel_aligner_impl>(
        sample_rate,
        frequency,
        offsets.empty() ? std::vector<int>(num_channels) : offsets,
        settle_time,
        radio);
}

channel_aligner_impl::channel_aligner_impl(double sample_rate,
                                           double frequency,
                                           const std::vector<int>& offsets,
                                           double settle_time,
                                           const std::string& radio)
    : gr::block("channel_aligner", ports(offsets.size()), ports(offsets.size())),
      d_offsets(offsets),
      d_settle_time(settle_time),
      d_radio(radio),
      d_request{ { sample_rate, frequency, std::nullopt } },
      d_settings(d_request.values),
      d_paths(offsets.size(), tag_path(sample_rate, frequency))
{
    set_tag_propagation_policy(TPP_DONT);
    // Here the ratio only sizes the upstream buffers; the default ones hold eight
    // packets.
    set_relative_rate(1, input_buffer_samples / 2);
    for (size_t port = 0; port < offsets.size(); port++) {
        set_min_output_buffer(port, output_buffer_samples);
    }
}

void channel_aligner_impl::begin_retune()
{
    const std::lock_guard lock(d_request_mutex);
    d_request.retuning = true;
}

void channel_aligner_impl::end_retune(double sample_rate, double frequency)
{
    check_tuning(sample_rate, frequency);
    const std::lock_guard lock(d_request_mutex);
    d_request.values.rate = sample_rate;
    d_request.values.frequency = frequency;
    d_request.retuning = false;
    d_request.retuned = true;
}

void channel_aligner_impl::set_gain(std::optional<double> gain)
{
    const std::lock_guard lock(d_request_mutex);
    d_request.values.gain = gain;
}

bool channel_aligner_impl::start()
{
    for (size_t port = 0; port < d_paths.size(); port++) {
        d_paths[port].survey(*this, port);
    }
    d_starting = true;
    return true;
}

bool channel_aligner_impl::stop()
{
    d_read_at_stop = input_offsets();
    keep_output_sizes(*this);
    return true;
}

std::vector<uint64_t> channel_aligner_impl::input_offsets()
{
    std::vector<uint64_t> offsets;
    for (size_t port = 0; port < d_offsets.size(); port++) {
        offsets.push_back(nitems_read(port));
    }
    return offsets;
}

// unlock() empties the buffers and restarts a radio. Only a recording's offsets go on.
void channel_aligner_impl::resume()
{
    d_tags_due = true;
    if (nitems_read(0) > 0 && input_offsets() == d_read_at_stop) {
        return;
    }
    d_first = input_offsets();
    d_epochs.clear();
    d_channels.clear();
    for (size_t port = 0; port < d_offsets.size(); port++) {
        const channel_clock clock(
            d_first[port], d_offsets[port], d_settle_time, d_epochs);
        d_channels.push_back({ clock, {}, {} });
        d_channels.back().samples.lend(nullptr, d_first[port], 0);
    }
    d_starved_port = 0;
    d_last_progress = steady_clock::now();
    d_unmatched = 0;
    d_host_epoch.reset();
    if (d_next) {
        d_next->tick.reset();
    }
}

// Waits for the input that ran dry, unless there is something to do without it.
void channel_aligner_impl::forecast(int noutput_items, gr_vector_int& required)
{
    if (std::exchange(d_starting, false)) {
        resume();
    }
    std::fill(required.begin(), required.end(), 0);
    if (!d_starved_port) {
        return;
    }
    // Taking packets one by one would wake every reader for each of them.
    int batch = std::clamp(d_settings.rate * batch_seconds, 1.0, double(max_batch));
    // The scheduler halves its request down to one before it sleeps, so look only then.
    for (size_t port = 0; noutput_items == 1 && port < d_channels.size(); port++) {
        const auto input = state_of_input(*this, port);
        if (holds_up_source(port, input.unread, input.capacity) ||
            (input.ended && d_channels[port].clock.undecided())) {
            return;
        }
        batch =
            std::min(batch, input.capacity / 4); // A running source keeps its buffers.
        if (input.ended || steady_clock::now() - d_last_progress > max_batching) {
            batch = 1;
        }
    }
    const int port = *d_starved_port;
    required[port] = d_channels[port].samples.received() - nitems_read(port) + batch;
    if (noutput_items == 1 && batch > 1 &&
        state_of_input(*this, port).unread < required[port]) {
        // Waiting on the scheduler instead would cost the radio a system call a packet.
        std::this_thread::sleep_for(batching_nap);
    }
}

int channel_aligner_impl::general_work(int noutput_items,
                                       gr_vector_int& ninput_items,
                                       gr_vector_const_void_star& input_items,
                                       gr_vector_void_star& output_items)
{
    follow_request();
    for (size_t port = 0; port < d_channels.size(); port++) {
        receive(port, input_items[port], ninput_items[port]);
    }
    int produced = 0;
    while (const int count = std::min<uint64_t>(align(), noutput_items - produced)) {
        mark_changes(produced);
        deliver(produced, count, output_items);
        produced += count;
    }
    if (d_unmatched > max_skew && may_warn()) {
        d_logger->warn("the channels' timestamps are too far apart; {} samples discarded",
                       d_unmatched);
    }
    for (size_t port = 0; port < d_channels.size(); port++) {
        release(port);
    }
    report_progress(*this);
    return produced;
}

// The scheduler counted the input before this looks. So unless a retune has begun by now,
// every sample counted is from before it.
void channel_aligner_impl::follow_request()
{
    const std::lock_guard lock(d_request_mutex);
    d_settings = d_request.values;
    const bool retuned = std::exchange(d_request.retuned, false);
    if (!retuned && !d_request.retuning) {
        return;
    }
    d_gap_is_retune = true;
    const uint64_t settling = retuned ? std::llround(d_settle_time * d_settings.rate) : 0;
    for (size_t port = 0; port < d_channels.size(); port++) {
        const uint64_t arrived = nitems_read(port) + state_of_input(*this, port).unread;
        d_channels[port].clock.move_to(arrived + settling);
    }
}

void channel_aligner_impl::receive(int port, const void* buffer, int count)
{
    channel& in = d_channels[port];
    in.samples.lend(buffer, nitems_read(port), count);
    const auto input = state_of_input(*this, port);
    const bool ended = input.ended && input.unread == count;
    in.clock.read(gather_marks(port), in.samples.received(), ended, d_settings.rate);
}

// Of counters that follow from one another, only the last is needed, and the first two:
// the very first may be a repeat, which the second then ends.
std::vector<mark> channel_aligner_impl::gather_marks(int port)
{
    channel& in = d_channels[port];
    const uint64_t first = in.clock.unread_marks(), received = in.samples.received();
    std::vector<mark> marks;
    const auto add = [&](mark told) {
        d_paths[port].correct(told, told.sample < d_first[port] + opening_samples);
        marks.push_back(told);
    };
    if (first == d_first[port] && received > first) {
        mark skipped = d_paths[port].skipped();
        skipped.sample = first;
        add(skipped);
    }
    while (!in.foreign_tags.empty() && in.foreign_tags.back().offset >= first) {
        in.foreign_tags.pop_back(); // They are met again.
    }
    std::optional<uint64_t> lead; // of the counters over the offsets
    int followers = 0;
    visit_tags(*this, port, first, received + 1, [&](const tag_t& tag) {
        const auto earlier_lead = std::exchange(lead, std::nullopt);
        if (tag.key == keys().counter && pmt::is_uint64(tag.value)) {
            const uint64_t counter = pmt::to_uint64(tag.value);
            lead = counter - tag.offset;
            followers = lead == earlier_lead ? followers + 1 : 0;
            mark& told = followers > 2 ? marks.back() : marks.emplace_back();
            told.sample = tag.offset;
            told.counter = counter;
        } else if (const auto told = to_mark(tag)) {
            add(*told);
        } else {
            in.foreign_tags.push_back(tag);
        }
    });
    for (const auto& told : marks) {
        d_radio_upstream = told.radio.empty() ? d_radio_upstream : told.radio;
    }
    return marks;
}

// Moves every channel to the next tick that all have. Returns how many follow in all.
uint64_t channel_aligner_impl::align()
{
    while (true) {
        d_starved_port.reset();
        uint64_t shared = std::numeric_limits<uint64_t>::max();
        int64_t latest = std::numeric_limits<int64_t>::min();
        for (size_t port = 0; port < d_channels.size(); port++) {
            auto& [clock, samples, foreign_tags, usable] = d_channels[port];
            usable = clock.seek_usable();
            if (usable == 0) {
                d_starved_port = port;
            }
            shared = std::min(shared, usable);
            latest = std::max(latest, clock.tick());
        }
        if (d_starved_port) {
            return 0;
        }
        if (!agree_on_clock()) {
            continue;
        }
        uint64_t discarded = 0;
        for (auto& [clock, samples, foreign_tags, usable] : d_channels) {
            const uint64_t behind = std::min(uint64_t(latest) - clock.tick(), usable);
            clock.move_to(clock.position() + behind);
            discarded = std::max(discarded, behind);
        }
        if (discarded == 0) {
            return shared;
        }
        d_unmatched += discarded;
    }
}

// When a clock is set or a rate changes, what is left from before has no partner.
bool channel_aligner_impl::agree_on_clock()
{
    const auto changed = [](const channel& each) { return each.clock.clock_changed(); };
    const size_t count = std::count_if(d_channels.begin(), d_channels.end(), changed);
    if (count == 0) {
        return true;
    }
    // If the others never follow, it was one channel's bad timestamp.
    if (count < d_channels.size() && d_unmatched <= max_skew) {
        uint64_t discarded = 0;
        for (auto& [clock, samples, foreign_tags, usable] : d_channels) {
            if (!clock.clock_changed()) {
                clock.move_to(clock.position() + usable);
                discarded = std::max(discarded, usable);
            }
        }
        d_unmatched += discarded;
        return false;
    }
    for (auto& each : d_channels) {
        each.clock.accept_clock();
    }
    d_host_epoch.reset();
    if (d_next) {
        d_next->tick.reset();
    }
    return true;
}

void channel_aligner_impl::mark_changes(int item)
{
    const auto& clock = d_channels[0].clock;
    const int64_t tick = clock.tick();
    const settings now{ clock.current().rate.value_or(d_settings.rate),
                        clock.current().frequency.value_or(d_settings.frequency),
                        clock.current().gain ? clock.current().gain : d_settings.gain };
    if (d_next && now.rate != d_next->values.rate) {
        d_host_epoch.reset();
        d_next->tick.reset();
    }
    const bool is_gap = d_next && d_next->tick != tick;
    const bool is_retune = std::exchange(d_gap_is_retune, false) ||
                           (d_next && now.frequency != d_next->values.frequency);
    if (!std::exchange(d_tags_due, false) && !is_gap && !is_retune &&
        now.gain == d_next->values.gain) {
        return;
    }

    mark told;
    const auto time = time_of(tick, now.rate);
    if (is_gap) {
        int64_t lost = 0;
        if (d_next->tick) {
            lost = tick - *d_next->tick;
        } else if (time && d_next->time) {
            lost = std::max<int64_t>(time->samples_since(*d_next->time, now.rate), 0);
        }
        told.gap = lost;
        d_gaps++;
        d_lost += lost;
        if (d_next->tick && !is_retune && may_warn()) {
            d_logger->warn("{} samples lost; gaps so far: {}", lost, gaps());
        }
    }
    if (now.rate > 0) {
        told.rate = now.rate;
    } else if (!d_next) {
        d_logger->warn("the sample rate is unknown, so rx_time tags cannot be followed");
    }
    told.frequency = now.frequency ? std::optional(now.frequency) : std::nullopt;
    told.time = time;
    told.gain = now.gain;
    told.radio = d_radio.empty() ? d_radio_upstream : d_radio;
    write_mark(*this, item, told);
    d_next = { now, tick, time };
}

std::optional<instant> channel_aligner_impl::time_of(int64_t tick, double rate)
{
    const auto& [clock, samples, foreign_tags, usable] = d_channels[0];
    auto epoch = clock.current().epoch;
    if (rate <= 0) {
        return std::nullopt;
    }
    if (!d_radio.empty() && !(epoch && epoch->after(tick, rate).is_utc())) {
        if (!d_host_epoch) { // The newest sample was taken just now.
            const int64_t newest = tick + (samples.received() - clock.position());
            d_host_epoch = instant::now().after(-newest, rate);
        }
        epoch = d_host_epoch;
    }
    return epoch ? std::optional(epoch->after(tick, rate)) : std::nullopt;
}

void channel_aligner_impl::deliver(int item,
                                   int count,
                                   const gr_vector_void_star& outputs)
{
    const int64_t next_tick = d_channels[0].clock.tick() + count;
    d_next->tick = next_tick;
    d_next->time = time_of(next_tick, d_next->values.rate);
    for (size_t port = 0; port < d_channels.size(); port++) {
        auto& [clock, samples, foreign_tags, usable] = d_channels[port];
        const uint64_t from = clock.position();
        samples.copy(from, count, static_cast<gr_complex*>(outputs[port]) + item);
        for (; !foreign_tags.empty() && foreign_tags.front().offset < from + count;
             foreign_tags.pop_front()) {
            if (tag_t& tag = foreign_tags.front(); tag.offset >= from) {
                tag.offset += nitems_written(port) + item - from;
                add_item_tag(port, tag);
            }
        }
        clock.move_to(from + count);
    }
    d_unmatched = 0;
    d_last_progress = steady_clock::now();
}

void channel_aligner_impl::release(int port)
{
    auto& [clock, samples, foreign_tags, usable] = d_channels[port];
    const uint64_t first_needed =
        std::clamp(clock.position(), nitems_read(port), samples.received());
    const bool in_the_way = holds_up_source(
        port, samples.received() - first_needed, state_of_input(*this, port).capacity);
    if (in_the_way && samples.backlog() >= max_skew) {
        if (may_warn()) {
            d_logger->warn("input {} is too far behind input {}; samples discarded",
                           *d_starved_port,
                           port);
        }
        clock.move_to(samples.received());
    }
    while (!foreign_tags.empty() && foreign_tags.front().offset < clock.position()) {
        foreign_tags.pop_front();
    }
    consume(port, samples.release(clock.position(), in_the_way));
}

// With a full backlog, samples are given up only once waiting has proved useless.
bool channel_aligner_impl::holds_up_source(int port, int unread, int capacity) const
{
    return d_starved_port && unread > capacity / 2 &&
           (d_channels[port].samples.backlog() < max_skew ||
            steady_clock::now() - d_last_progress > max_stall);
}

bool channel_aligner_impl::may_warn()
{
    const auto now = steady_clock::now();
    if (now - d_last_warning < warning_interval) {
        return false;
    }
    d_last_warning = now;
    return true;
}

} // namespace gr::arraylearn
