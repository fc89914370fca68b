// SPDX-License-Identifier: GPL-3.0-or-later
#include "chunk_encoder.h"
#include "cpu_dispatch.h"
#include "directions.h"
#include "exact.h"
#include "scaling.h"
#include <algorithm>
#include <numeric>

namespace array_codec {
namespace {

constexpr double usual_margin_db = 10, usual_signals_margin_db = -1;
constexpr double guard_db = 0.25; // for the floor's own error
constexpr float smallest_peak = 1e-30f;
constexpr float finest_step = 1.0f / (1 << 18); // of the rms; values then fit in 29 bits

// With --keep signals, the powers over the noise at which a tile is kept: on its own, and
// in a row where most tiles show a steady signal.
constexpr float lone_tile = 2.0f, steady_row = 1.45f, steady_tile = 1.2f;

//! Infinite or NaN if any part is.
ARRAYLEARN_CPU_CLONES float peak_of(const sample* samples, int count)
{
    uint32_t largest = 0; // Without their signs, floats are ordered as their bits are.
    for (int i = 0; i < 2 * count; i++) {
        uint32_t bits;
        std::memcpy(&bits, reinterpret_cast<const float*>(samples) + i, sizeof bits);
        largest = std::max(largest, bits & 0x7fffffff);
    }
    float peak;
    std::memcpy(&peak, &largest, sizeof peak);
    return peak;
}

//! The sum of the squares of `scale * values`.
ARRAYLEARN_CPU_CLONES float energy_of(const float* values, int count, float scale)
{
    constexpr int ways = 64; // Separate sums need not wait for each other.
    float sums[ways] = {}, total = 0;
    for (; count >= ways; count -= ways, values += ways) {
#pragma omp simd
        for (int i = 0; i < ways; i++) {
            sums[i] += (scale * values[i]) * (scale * values[i]);
        }
    }
    for (int i = 0; i < count; i++) {
        sums[i] += (scale * values[i]) * (scale * values[i]);
    }
#pragma omp simd reduction(+ : total)
    for (int i = 0; i < ways; i++) {
        total += sums[i];
    }
    return total;
}

} // namespace

settings::settings(const std::string& keep, std::optional<double> margin, double passband)
    : only_signals(keep == "signals"),
      margin_db(
          margin.value_or(only_signals ? usual_signals_margin_db : usual_margin_db)),
      passband(passband)
{
    if (keep != "all" && keep != "signals") {
        throw std::invalid_argument("keep must be all or signals, not '" + keep + "'");
    }
    if (!(margin_db >= -10 && margin_db <= 60)) {
        throw std::invalid_argument("the margin must be from -10 to 60 dB");
    }
    if (passband != 0 && !(passband >= 0.1 && passband <= 1)) {
        throw std::invalid_argument("the passband must be a share from 0.1 to 1");
    }
}

// Rounding both parts of a coefficient adds a sixth of the step's square.
float settings::floor_in_steps() const
{
    return std::pow(10, (margin_db + guard_db) / 10) / 6;
}

double chunk_report::error_db() const
{
    double worst = 0;
    for (const auto& antenna : antennas) {
        if (!antenna.silent && !exact) {
            if (antenna.noise == 0) {
                return NAN;
            }
            worst = std::max(worst, antenna.error / antenna.noise);
        }
    }
    return 10 * std::log10(worst);
}

chunk_encoder::chunk_encoder(const settings& chosen, input_format input)
    : d_settings(chosen), d_input(input), d_floor_in_steps(chosen.floor_in_steps())
{
}

chunk_report chunk_encoder::encode(const chunk_shape& shape,
                                   const sample* const* antennas,
                                   const chunk_position& position,
                                   std::string& record)
{
    const int channels = shape.channels;
    chunk_report report;
    d_rows.resize(channels * max_bands);
    for (int antenna = 0; antenna < channels; antenna++) {
        report.unusable += analyse(shape, antenna, antennas[antenna]);
    }
    const auto clean = ~slot_choice() << std::min(first_clean_slot(shape), slots - 1);
    d_covariances = measure_covariances(shape, d_rows.data(), clean);
    const noise_floor floor =
        estimate_floor({ shape, d_rows.data(), d_covariances.data(), d_moments.data() },
                       { d_settings.passband, !d_settings.only_signals },
                       d_bank);

    record_header header;
    header.channels = channels;
    header.samples = shape.samples;
    header.position = position;
    d_out.clear();
    // At the coarse step for signals, dither would only cost bits.
    dither offsets(!d_settings.only_signals, position.first_sample);
    d_out.put(steps, d_settings.only_signals ? coding::rounded : coding::dithered);
    for (int antenna = 0; antenna < channels; antenna++) {
        report.antennas.push_back(choose_steps(shape, antenna, floor.antennas[antenna]));
        const auto& levels = d_levels[antenna];
        const float step = levels.step > 0 ? levels.step / levels.scale : 0;
        d_out.put(steps, step);
        if (step > 0 && (header.finest_step == 0 || step < header.finest_step)) {
            header.finest_step = step;
        }
    }
    for (int band = 0; band < shape.bands; band++) {
        write_band(shape, band, floor.excess[band], offsets, report);
    }
    record.assign(sizeof header, 0);
    d_out.compress(record);
    if (std::isnan(report.error_db()) && store_exactly(shape, antennas, record)) {
        report.exact = true;
        header.finest_step = 0;
        for (auto& antenna : report.antennas) {
            antenna.error = 0;
        }
    }
    seal(header, record);
    return report;
}

// With no floor in view, the input's own integers may be the smaller. They then replace
// the record's frame.
bool chunk_encoder::store_exactly(const chunk_shape& shape,
                                  const sample* const* antennas,
                                  std::string& record)
{
    d_out.clear();
    d_out.put(steps, coding::exact);
    if (!write_exactly(shape, antennas, d_input.step, d_out)) {
        return false;
    }
    d_exact_record.assign(sizeof(record_header), 0);
    d_out.compress(d_exact_record);
    const bool is_smaller = d_exact_record.size() <= record.size();
    if (is_smaller) {
        record.swap(d_exact_record);
    }
    return is_smaller;
}

// Fills the antenna's rows and levels. Returns how many samples were unusable.
int chunk_encoder::analyse(const chunk_shape& shape, int antenna, const sample* samples)
{
    int unusable = 0;
    float peak = peak_of(samples, shape.samples);
    if (!(peak <= largest_sample)) {
        d_cleaned.assign(samples, samples + shape.samples);
        for (sample& each : d_cleaned) {
            if (!(std::abs(each.real()) <= largest_sample &&
                  std::abs(each.imag()) <= largest_sample)) {
                each = 0;
                unusable++;
            }
        }
        samples = d_cleaned.data();
        peak = peak_of(samples, shape.samples);
    }
    auto& levels = d_levels[antenna] = {};
    levels.scale = peak < smallest_peak ? 0 : std::ldexp(1.0f, -std::ilogb(peak));
    d_moments[antenna].measure(shape, samples, levels.scale);
    d_bank.analyse(shape, samples, levels.scale, &d_rows[antenna]);
    return unusable;
}

// Returns what is known of the noise, at the input's scale.
antenna_report chunk_encoder::choose_steps(const chunk_shape& shape,
                                           int antenna,
                                           const antenna_floor& floor)
{
    auto& levels = d_levels[antenna];
    if (levels.scale == 0) {
        return {};
    }
    const float power = d_moments[antenna].power();
    const float input_noise =
        std::pow(d_input.step * levels.scale, 2) / (d_input.is_real ? 12 : 6);
    const float least = std::max(std::min(input_noise, power),
                                 power * finest_step * finest_step * d_floor_in_steps);
    const float top = std::max(floor.passband, least);
    levels.step = std::sqrt(top / d_floor_in_steps);
    for (int band = 0; band < shape.bands; band++) {
        if (const float local = std::max(floor.bands[band], least); local < top) {
            const float octaves = std::log2(top / local) / 2;
            levels.refinements[band] =
                std::min(std::lrint(octaves * refinements_an_octave), 255L);
        }
    }
    const double unit = floor.measured > 0 ? 1 / std::pow(double(levels.scale), 2) : 0;
    return { false, unit * floor.measured, unit * floor.total };
}

ARRAYLEARN_CPU_CLONES static void to_steps(row& values, float gain)
{
    scale_row(values, gain);
}

void chunk_encoder::write_band(const chunk_shape& shape,
                               int band,
                               float excess,
                               dither& offsets,
                               chunk_report& report)
{
    const int channels = shape.channels;
    row* rows = &d_rows[band * channels];
    sample* covariance = &d_covariances[band * channels * channels];
    float gains[max_channels];
    for (int i = 0; i < channels; i++) {
        const auto& levels = d_levels[i];
        gains[i] =
            levels.step > 0 ? 1 / refined(levels.step, levels.refinements[band]) : 0;
        to_steps(rows[i], gains[i]);
    }
    for (int i = 0; i < channels * channels; i++) {
        covariance[i] *= gains[i / channels] * gains[i % channels];
    }

    const float noise = excess * d_floor_in_steps;
    const int count = slots - first_clean_slot(shape);
    direction found[max_channels];
    int rank = 0;
    for (; rank < channels; rank++) {
        sample* rest = covariance + rank * (channels + 1);
        const auto strongest =
            strongest_direction(rest, channels - rank, channels, count, noise);
        if (!strongest) {
            break;
        }
        const reflection mirror(found[rank] = *strongest);
        mirror.apply(rest, channels);
        mirror.apply(rows + rank);
    }

    unsigned kept[max_channels];
    int used = 0;
    for (int i = 0; i < channels; i++) {
        kept[i] = tiles_to_keep(rows[i], noise);
        used = kept[i] ? i + 1 : used;
    }
    // Later reflections touch only rows that are left out.
    const int stored_rank = std::min(rank, used);
    d_out.put(band_counts, std::array{ uint8_t(used), uint8_t(stored_rank) });
    for (int i = 0; i < channels && used > 0; i++) {
        d_out.put(refinements, d_levels[i].refinements[band]);
    }
    for (int k = 0; k < stored_rank; k++) {
        for (int i = 0; i < found[k].size; i++) {
            d_out.put(directions, std::array{ found[k].re[i], found[k].im[i] });
        }
    }
    for (int i = 0; i < used; i++) {
        write_row(rows[i], kept[i], offsets, d_out);
    }

    // The rows now hold the error.
    while (rank-- > 0) {
        reflection(found[rank]).apply(rows + rank);
    }
    const int first = shape.first_filled_slot();
    for (int i = 0; i < channels; i++) {
        if (gains[i] > 0) {
            const double step = 1 / (double(gains[i]) * d_levels[i].scale);
            const float energy = energy_of(rows[i].re + first, slots - first, 1) +
                                 energy_of(rows[i].im + first, slots - first, 1);
            report.antennas[i].error +=
                energy * step * step / (shape.bands * (slots - first));
        }
    }
}

// A bit for each tile.
unsigned chunk_encoder::tiles_to_keep(const row& values, float noise) const
{
    if (!d_settings.only_signals) {
        return ~0u;
    }
    const tile_powers powers = measure_tiles(values);
    const auto over = [&](float level) {
        return std::count_if(powers.begin(), powers.end(), [&](float power) {
            return power > level * noise;
        });
    };
    const float least =
        noise * (over(steady_row) > row_tiles / 2 ? steady_tile : lone_tile);
    unsigned kept = 0;
    for (int index = 0; index < row_tiles; index++) {
        kept |= unsigned(powers[index] > least) << index;
    }
    return kept;
}

} // namespace array_codec
