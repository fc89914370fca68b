// SPDX-License-Identifier: GPL-3.0-or-later
// A flat stretch of spectrum may be noise or a wide signal. It counts as noise only if
// the antennas are uncorrelated there, and nothing else shows it to be a signal.
#include "noise_floor.h"
#include "directions.h"
#include <algorithm>
#include <numeric>
#include <optional>

namespace array_codec {
namespace {

constexpr int min_spare_snapshots = 16; // beyond twice the antennas
constexpr float stopband_depth = 0.5f;  // under the passband's level
constexpr float min_passband = 0.7f, usual_passband = 0.82f;
constexpr float max_sharp_passband = 0.9f, cliff_depth = 0.25f;
constexpr int min_plateau_bands = 8;
constexpr float plateau_height = 2; // over the lowest level in the passband
// Times the snapshots: what noise seldom tops, and what it never does.
constexpr float chance_coherence = 3.7f, sure_coherence = 14;
// Over the mean. The skirts of bursts, which are harmless, raise the nearest lags.
constexpr float max_lag_peak = 4, max_near_lag_peak = 16;
// Where no noise is seen, the lowest level is lowered by these.
constexpr float array_caution = 0.5f, few_bands_caution = 0.1f;
constexpr float total_allowance = 0.85f; // 0.7 dB, so that the reported error is a bound
constexpr float max_excess = 1.6f;

float quantile(std::vector<float> values, double share)
{
    const auto chosen = values.begin() + int(share * values.size());
    std::nth_element(values.begin(), chosen, values.end());
    return *chosen;
}

std::vector<float> values_at(const band_values& values, const std::vector<int>& bands)
{
    std::vector<float> picked(bands.size());
    std::transform(bands.begin(), bands.end(), picked.begin(), [&](int band) {
        return values[band];
    });
    return picked;
}

//! Of all but `margin` bands at each end.
float lowest(const band_values& values, int bands, int margin)
{
    return *std::min_element(values.begin() + margin, values.begin() + bands - margin);
}

//! Of bands that count as uncorrelated. Coupled antennas share a little of their noise,
//! and streams are seldom that nearly orthogonal by chance, unless there are only two.
float max_coherence(const spatial_view& view, bool vouched)
{
    const float coupling =
        vouched ? 0.15f : 0.02f * std::clamp<int>(view.antennas.size() - 2, 0, 3);
    return chance_coherence / view.snapshots + coupling;
}

//! The bands in which the antennas are uncorrelated and their level is lowest.
class noise_plateau
{
public:
    noise_plateau(const spatial_view& view, int bands, double passband)
        : view(view),
          d_bands(bands),
          d_vouched(passband > 0),
          d_max_coherence(max_coherence(view, d_vouched))
    {
        // The search keeps off the filter's slopes, and the usual passband is followed
        // however low it dips.
        const int stopband = d_vouched ? 0 : find_stopband();
        unsearched = d_vouched  ? (1 - passband) * bands / 2
                     : stopband ? stopband + bands / 25
                                : 0;
        unfollowed = d_vouched
                         ? unsearched
                         : std::min<int>(stopband, (1 - usual_passband) * bands / 2);

        band_values height{};
        for (const auto& antenna : view.antennas) {
            const float scale =
                1 / (view.antennas.size() * lowest(antenna.at_least, bands, unsearched));
            for (int band = 0; band < bands; band++) {
                height[band] += scale * antenna.at_least[band];
            }
        }
        for (int band = unsearched; band < bands - unsearched; band++) {
            if (is_uncorrelated(band) && height[band] <= 2 * plateau_height) {
                members.push_back(band);
            }
        }
    }

    bool is_found() const
    {
        return d_bands >= 64 && (view.antennas.size() > 1 || d_vouched) &&
               int(members.size()) >= min_plateau_bands;
    }

    float level(const antenna_view& antenna) const
    {
        const float least = lowest(antenna.at_least, d_bands, unsearched);
        std::vector<float> levels;
        for (const int band : members) {
            if (antenna.at_least[band] <= plateau_height * least) {
                levels.push_back(antenna.at_least[band]);
            }
        }
        return int(levels.size()) >= min_plateau_bands ? quantile(levels, 0.5) : least;
    }

    /*!
     * Orthogonal streams, such as a cabled MIMO link's, are uncorrelated too. A common
     * signal that stands over the plateau shows an array that listens to the air.
     */
    bool lies_under_a_signal(const spatial_view& whole) const
    {
        const float size = view.antennas.size();
        band_values height{};
        for (size_t i = 0; i < view.antennas.size(); i++) {
            const float scale =
                1 / (size * quantile(values_at(view.antennas[i].power, members), 0.5));
            for (int band = 0; band < d_bands; band++) {
                height[band] += scale * whole.antennas[i].power[band];
            }
        }
        const float usual =
            std::max(quantile(values_at(view.coherence, members), 0.5), 0.0f);
        for (int band = unsearched; band < d_bands - unsearched; band++) {
            const bool is_dc = band == d_bands / 2 || band == d_bands / 2 - 1;
            if (!is_dc &&
                whole.coherence[band] > sure_coherence / whole.snapshots + 5 * usual &&
                height[band] > 1 + 4 / std::sqrt(size * whole.snapshots)) {
                return true;
            }
        }
        return false;
    }

    const spatial_view& view;
    int unsearched, unfollowed; // bands at each end
    std::vector<int> members;

private:
    bool is_uncorrelated(int band) const
    {
        return view.smooth_coherence[band] <= d_max_coherence &&
               view.coherence[band] <= 2 * d_max_coherence;
    }

    //! How many bands at each end lie beyond the passband.
    int find_stopband() const
    {
        int outside = d_bands / 2;
        for (const auto& antenna : view.antennas) {
            std::vector<float> levels;
            for (int band = d_bands / 10; band < d_bands - d_bands / 10; band++) {
                if (is_uncorrelated(band)) {
                    levels.push_back(antenna.at_least[band]);
                }
            }
            if (int(levels.size()) < min_plateau_bands) {
                return 0;
            }
            const float limit = stopband_depth * quantile(levels, 0.75);
            int low = 0; // Counted, so that a spur in the stopband does not end it.
            for (int band = 0; band < d_bands / 2; band++) {
                low += std::max(antenna.likely[band],
                                antenna.likely[d_bands - 1 - band]) < limit;
            }
            outside = std::min(outside, low);
        }
        // Filters that pass nearly all the band slope gently; a cliff is a carrier's
        // edge.
        const float share = 1 - 2.0f * outside / d_bands;
        const bool is_carrier =
            share > max_sharp_passband &&
            std::any_of(view.antennas.begin(), view.antennas.end(), [&](auto& antenna) {
                return antenna.likely[std::max(outside - 3, 0)] <
                       cliff_depth * antenna.likely[outside + 1];
            });
        return share < min_passband || is_carrier ? 0 : outside;
    }

    const int d_bands;
    const bool d_vouched;
    const float d_max_coherence;
};

/*!
 * Whether neighbouring channels correlate at any lag, in a sample of the plateau's bands.
 * A signal on channels that are not sample-aligned is uncorrelated only at lag zero.
 */
bool correlates_at_a_lag(const analysed_chunk& chunk,
                         const noise_plateau& plateau,
                         filter_bank& bank)
{
    static const lane_fft fft;
    const auto& antennas = plateau.view.antennas;
    const auto spectra_of = [&](const antenna_view& antenna) {
        const row* rows[lanes];
        for (int lane = 0; lane < lanes; lane++) {
            const int band = plateau.members[lane * plateau.members.size() / lanes];
            rows[lane] = &chunk.rows[band * chunk.shape.channels + antenna.channel];
        }
        return bank.spectra_of(rows);
    };
    auto last = spectra_of(antennas[0]);
    for (size_t index = 1; index < antennas.size(); index++) {
        auto cross = spectra_of(antennas[index]);
        last.swap(cross);
        for (int bin = 0; bin < slots; bin++) {
            pack &a = cross[bin], &b = last[bin];
            FOR_EACH_LANE (l) {
                set_product(a, l, a.re[l], a.im[l], b.re[l], -b.im[l]);
            }
        }
        fft.run(cross.data(), slots);
        std::array<float, slots> lags{};
        for (int lane = 0; lane < lanes; lane++) {
            float energy = 1e-37f;
            for (const pack& lag : cross) {
                energy += lag.re[lane] * lag.re[lane] + lag.im[lane] * lag.im[lane];
            }
            for (int lag = 0; lag < slots; lag++) {
                const pack& at = cross[lag];
                lags[lag] +=
                    (at.re[lane] * at.re[lane] + at.im[lane] * at.im[lane]) / energy;
            }
        }
        // Padding gathers chance correlation into fewer lags. Lag zero has had its test.
        const float crowding = float(chunk.shape.bands * slots) / chunk.shape.samples;
        for (int lag = 1; lag < slots; lag++) {
            const float limit =
                std::min(lag, slots - lag) > 2 ? max_lag_peak : max_near_lag_peak;
            if (lags[fft.place(lag, slots)] * slots / lanes > limit * crowding) {
                return true;
            }
        }
    }
    return false;
}

//! The clean slots that no burst touches.
slot_choice between_bursts(const analysed_chunk& chunk, const spatial_view& view)
{
    const int first = first_clean_slot(chunk.shape);
    std::vector<float> powers(slots);
    for (int band = 0; band < chunk.shape.bands; band++) {
        for (const auto& antenna : view.antennas) {
            const row& values = chunk.rows[band * chunk.shape.channels + antenna.channel];
            const float scale = 1 / (antenna.power[band] + 1e-30f);
            for (int slot = 0; slot < slots; slot++) {
                powers[slot] += scale * (values.re[slot] * values.re[slot] +
                                         values.im[slot] * values.im[slot]);
            }
        }
    }
    const float limit = 1.25f * quantile({ powers.begin() + first, powers.end() }, 0.1);
    slot_choice chosen;
    for (int slot = first; slot < slots; slot++) {
        chosen[slot] = powers[slot] <= limit;
    }
    return chosen;
}

//! Those of the candidates that show a change in the noise best: the lowest, unless a
//! signal's skirt leaks into them.
std::vector<int>
low_bands(const band_values& power, int bands, std::vector<int> candidates)
{
    constexpr int skirt = 3;
    const float limit = 2 * plateau_height * quantile(values_at(power, candidates), 0.1);
    const auto is_unfit = [&](int band) {
        return band < skirt || band >= bands - skirt || !(power[band] > 0) ||
               *std::max_element(&power[band - skirt], &power[band + skirt] + 1) > limit;
    };
    candidates.erase(std::remove_if(candidates.begin(), candidates.end(), is_unfit),
                     candidates.end());
    return candidates;
}

//! Each band's likely noise, but no more than `top`, as a mean over the bands.
float total_under(const antenna_view& antenna, int bands, float top)
{
    float total = 0;
    for (int band = 0; band < bands; band++) {
        total += std::min(antenna.likely[band], top);
    }
    return total / bands;
}

antenna_floor
following(const antenna_view& antenna, int bands, int unfollowed, float top, float dip)
{
    antenna_floor floor;
    floor.passband = dip * top;
    floor.total = total_allowance * dip * total_under(antenna, bands, top);
    for (int band = 0; band < bands; band++) {
        const bool followed = band >= unfollowed && band < bands - unfollowed;
        floor.bands[band] = dip * (followed ? std::min(antenna.likely[band], top) : top);
    }
    return floor;
}

//! The lowest level anywhere, or what the loudest hidden signal would leave, if less.
noise_floor unseen_floor(const analysed_chunk& chunk, const spatial_view& view)
{
    const int bands = chunk.shape.bands;
    const float caution = bands < 64                 ? few_bands_caution
                          : view.antennas.size() > 1 ? array_caution
                                                     : 1;
    std::vector<int> every_band(bands);
    std::iota(every_band.begin(), every_band.end(), 0);
    noise_floor floor;
    for (const auto& antenna : view.antennas) {
        const moments& heard = chunk.antennas[antenna.channel];
        if (float top = caution * lowest(antenna.at_least, bands, 0);
            top > 0 && std::isfinite(top)) {
            const auto low = low_bands(antenna.power, bands, every_band);
            top *= std::min(heard.dip_in(low, antenna.power), heard.dip_under(top, 1));
            top = std::min(
                top, heard.quietest_power() / std::pow(10.0f, hidden_snr_db / 10.0f));
            floor.antennas[antenna.channel] = following(antenna, bands, 0, top, 1);
        }
    }
    return floor;
}

//! The plateau's, unless some antenna's samples are too even for that much Gaussian
//! noise.
std::optional<noise_floor> seen_floor(const analysed_chunk& chunk,
                                      const noise_plateau& plateau)
{
    const int bands = chunk.shape.bands, size = plateau.view.antennas.size();
    const float kurtosis_tolerance = 0.02f + 10 / std::sqrt(chunk.shape.samples);
    noise_floor floor;
    band_values excess{};
    for (const auto& antenna : plateau.view.antennas) {
        const moments& heard = chunk.antennas[antenna.channel];
        const float top = plateau.level(antenna),
                    total = total_under(antenna, bands, top);
        const float signal_share = std::max(1 - total / heard.power(), 0.0f);
        if (heard.kurtosis() < 2 - signal_share * signal_share - kurtosis_tolerance) {
            return std::nullopt;
        }
        const auto low = low_bands(antenna.power, bands, plateau.members);
        const float dip =
            std::min(heard.dip_in(low, antenna.power),
                     heard.dip_under(total, 1 - 2.0f * plateau.unsearched / bands));
        auto& found = floor.antennas[antenna.channel] =
            following(antenna, bands, plateau.unfollowed, top, dip);
        found.measured = top;
        for (int band = 0; band < bands; band++) {
            excess[band] += antenna.likely[band] / (size * found.bands[band] + 1e-37f);
        }
    }
    for (int band = 0; band < bands; band++) {
        floor.excess[band] = std::clamp(excess[band], 1.0f, max_excess);
    }
    return floor;
}

} // namespace

noise_floor
estimate_floor(const analysed_chunk& chunk, const floor_hints& hints, filter_bank& bank)
{
    const chunk_shape& shape = chunk.shape;
    std::vector<int> live;
    for (int channel = 0; channel < shape.channels; channel++) {
        if (chunk.antennas[channel].power() > 0) {
            live.push_back(channel);
        }
    }
    const int snapshots = slots - first_clean_slot(shape);
    const int min_snapshots = 2 * live.size() + min_spare_snapshots;
    if (live.empty() || snapshots < min_snapshots) {
        return {};
    }
    const spatial_view whole(shape, chunk.covariances, live, snapshots);
    const auto is_credible = [&](const noise_plateau& plateau) {
        return plateau.is_found() && (hints.passband > 0 || !hints.needs_common_signal ||
                                      plateau.lies_under_a_signal(whole));
    };
    std::optional<noise_floor> seen;
    if (const noise_plateau plateau(whole, shape.bands, hints.passband);
        plateau.is_found()) {
        if (is_credible(plateau) && !correlates_at_a_lag(chunk, plateau, bank)) {
            seen = seen_floor(chunk, plateau);
        }
    } else if (live.size() > 1) {
        // Bursts may fill every band, and still leave the noise in view between them.
        const slot_choice quiet = between_bursts(chunk, whole);
        if (const int count = quiet.count();
            count >= 2 * min_snapshots && count < 0.95 * snapshots) {
            const auto covariances = measure_covariances(shape, chunk.rows, quiet);
            const spatial_view between(shape, covariances.data(), live, count);
            if (const noise_plateau revealed(between, shape.bands, hints.passband);
                is_credible(revealed)) {
                seen = seen_floor(chunk, revealed);
            }
        }
    }
    return seen ? *seen : unseen_floor(chunk, whole);
}

} // namespace array_codec
