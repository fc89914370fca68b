// SPDX-License-Identifier: GPL-3.0-or-later
// An antenna's noise is what the other antennas cannot predict. That sees under a signal
// of any width, as long as it comes from fewer directions than there are antennas.
#include "noise_floor.h"
#include "cpu_dispatch.h"
#include "directions.h"
#include <algorithm>
#include <vector>

namespace array_codec {
namespace {

constexpr int batch = 16;              // bands that are inverted side by side
constexpr int fewest_spare_slots = 16; // beyond twice the antennas
constexpr float stopband_depth = 0.5f; // under the passband's level
constexpr float narrowest_passband = 0.35f, usual_passband = 0.82f;
constexpr float widest_sharp_passband = 0.9f, cliff_depth = 0.25f;
constexpr float quiet_coherence = 0.015f;
// Where no floor is in clear sight, the lowest level is lowered by these.
constexpr float array_caution = 0.5f, few_bands_caution = 0.1f;
constexpr float plateau_height = 2;        // over the lowest level in the passband
constexpr float quietest_tolerance = 1.2f; // the least of many powers reads low
constexpr float most_excess = 1.6f;
constexpr double loading = 1e-6; // of the power; floats resolve no less in a covariance
constexpr double finest_resolved = 5 * loading;

//! The noise in each band. `at_least` is infinite under signals too strong to see under.
struct antenna_view {
    band_values likely, at_least;
};

struct spatial_view {
    explicit spatial_view(int size)
        : antennas(size), clear_coherence(size / std::max(1.8f, 0.65f * size) - 1)
    {
    }

    //! Whether most directions hold only noise.
    bool is_clear(int band) const { return coherence[band] <= clear_coherence; }

    std::vector<antenna_view> antennas; // those that are not silent
    band_values coherence; // of n antennas' directions, n / (1 + this) hold only noise
    const float clear_coherence;
};

//! A Hermitian matrix for each band of a batch.
struct matrices {
    int size;
    alignas(64) double re[max_channels][max_channels][batch],
        im[max_channels][max_channels][batch];

    //! Gauss-Jordan, which needs no pivoting on a positive definite matrix.
    void invert()
    {
        for (int k = 0; k < size; k++) {
            double inverse[batch];
            for (int b = 0; b < batch; b++) {
                inverse[b] = 1 / std::max(re[k][k][b], loading / 100);
                re[k][k][b] = 1, im[k][k][b] = 0;
            }
            for (int j = 0; j < size; j++) {
                for (int b = 0; b < batch; b++) {
                    re[k][j][b] *= inverse[b], im[k][j][b] *= inverse[b];
                }
            }
            for (int i = 0; i < size; i++) {
                if (i != k) {
                    eliminate(i, k);
                }
            }
        }
    }

    void eliminate(int i, int k)
    {
        double by_re[batch], by_im[batch];
        for (int b = 0; b < batch; b++) {
            by_re[b] = re[i][k][b], by_im[b] = im[i][k][b];
            re[i][k][b] = im[i][k][b] = 0;
        }
        for (int j = 0; j < size; j++) {
#pragma omp simd
            for (int b = 0; b < batch; b++) {
                re[i][j][b] -= by_re[b] * re[k][j][b] - by_im[b] * im[k][j][b];
                im[i][j][b] -= by_re[b] * im[k][j][b] + by_im[b] * re[k][j][b];
            }
        }
    }
};

ARRAYLEARN_CPU_CLONES void view_batch(const chunk_shape& shape,
                                      const sample* covariances,
                                      const std::vector<int>& live,
                                      int first,
                                      spatial_view& view)
{
    const int size = live.size(), count = slots - first_clean_slot(shape);
    const auto entry = [&](int b, int i, int j) {
        return covariances[((first + b) * shape.channels + live[i]) * shape.channels +
                           live[j]];
    };
    double power[max_channels][batch], unit[max_channels][batch];
    for (int i = 0; i < size; i++) {
        for (int b = 0; b < batch; b++) {
            power[i][b] = entry(b, i, i).real();
            unit[i][b] = 1 / std::sqrt(power[i][b] + 1e-40);
        }
    }
    matrices precision;
    precision.size = size;
    for (int i = 0; i < size; i++) {
        for (int j = 0; j < size; j++) {
            for (int b = 0; b < batch; b++) {
                const double scale = unit[i][b] * unit[j][b];
                precision.re[i][j][b] =
                    i == j ? 1 + loading : entry(b, i, j).real() * scale;
                precision.im[i][j][b] = entry(b, i, j).imag() * scale;
            }
        }
    }
    precision.invert();

    // An antenna's squared partial correlations add up to about its share of the signals,
    // by which the unpredictable power overstates its noise.
    double unpredictable[max_channels][batch], share[max_channels][batch] = {};
    for (int i = 0; i < size; i++) {
        for (int b = 0; b < batch; b++) {
            unpredictable[i][b] = 1 / precision.re[i][i][b];
        }
    }
    std::fill_n(&view.coherence[first], batch, 0);
    for (int i = 0; i < size; i++) {
        for (int j = 0; j < size; j++) {
            for (int b = 0; b < batch && i != j; b++) {
                const double re = precision.re[i][j][b], im = precision.im[i][j][b];
                share[i][b] +=
                    (re * re + im * im) * unpredictable[i][b] * unpredictable[j][b] -
                    1.0 / (count - size + 2);
            }
        }
        for (int b = 0; b < batch; b++) {
            view.coherence[first + b] += share[i][b] / size;
        }
    }
    for (int b = 0; b < batch; b++) {
        const bool clear = view.is_clear(first + b);
        for (int i = 0; i < size; i++) {
            const double left = unpredictable[i][b],
                         part = std::clamp(share[i][b], 0.0, 0.9);
            const double unbiased = power[i][b] * count / (count - size + 1);
            const double most = unbiased * (left - (1 + part) * loading);
            const bool resolved = left > finest_resolved && part >= 0;
            auto& [likely, at_least] = view.antennas[i];
            likely[first + b] = resolved ? most / (1 + part) : unbiased * finest_resolved;
            at_least[first + b] = !resolved ? INFINITY
                                  : clear   ? most * (1 - part)
                                            : most / (1 + part);
        }
    }
}

//! A running median, round the circle of frequencies. It passes over spurs and notches.
ARRAYLEARN_CPU_CLONES void smooth(band_values& values, int bands)
{
    constexpr int widest = 7;
    const int width = bands * widest / max_bands | 1;
    band_values sorted[widest];
    for (int i = 0; i < width; i++) {
        const auto first = values.begin() + (i - width / 2 + bands) % bands;
        std::rotate_copy(
            values.begin(), first, values.begin() + bands, sorted[i].begin());
        for (int j = i; j > 0; j--) {
#pragma omp simd
            for (int band = 0; band < bands; band++) {
                const float a = sorted[j - 1][band], b = sorted[j][band];
                sorted[j - 1][band] = a < b ? a : b;
                sorted[j][band] = a < b ? b : a;
            }
        }
    }
    std::copy_n(sorted[width / 2].begin(), bands, values.begin());
}

float quantile(std::vector<float>& values, double share)
{
    const auto chosen = values.begin() + int(share * values.size());
    std::nth_element(values.begin(), chosen, values.end());
    return *chosen;
}

/*!
 * How many bands at each end lie beyond the passband. One antenna cannot tell a passband
 * from a wide signal, and neither can several without enough clear bands.
 */
std::optional<int> find_stopband(const spatial_view& view, int bands)
{
    int outside = bands / 2;
    std::vector<float> levels;
    for (const auto& antenna : view.antennas) {
        levels.clear();
        for (int band = bands / 10; band < bands - bands / 10; band++) {
            if (view.is_clear(band)) {
                levels.push_back(antenna.at_least[band]);
            }
        }
        if (int(levels.size()) < bands / 8) {
            return std::nullopt;
        }
        const float limit = stopband_depth * quantile(levels, 0.75);
        int low = 0; // Counted, so that a spur in the stopband does not end it.
        for (int band = 0; band < bands / 2; band++) {
            low +=
                std::max(antenna.likely[band], antenna.likely[bands - 1 - band]) < limit;
        }
        outside = std::min(outside, low);
    }
    // Filters that pass nearly all the band slope gently; a cliff there is a carrier's
    // edge.
    const auto has_cliff = [&](const antenna_view& antenna) {
        return antenna.likely[std::max(outside - 3, 0)] <
               cliff_depth * antenna.likely[outside + 1];
    };
    const float share = 1 - 2.0f * outside / bands;
    const bool is_carrier =
        share > widest_sharp_passband &&
        std::any_of(view.antennas.begin(), view.antennas.end(), has_cliff);
    return share < narrowest_passband || is_carrier ? 0 : outside;
}

/*!
 * The level of the lowest plateau in the passband. Bands with no common signal give it
 * best; failing those, the clear ones; failing those too, the lowest band.
 */
float passband_level(
    const spatial_view& view, const band_values& levels, float lowest, int first, int end)
{
    std::vector<float> plateau;
    for (const float coherence : { quiet_coherence, view.clear_coherence }) {
        plateau.clear();
        for (int band = first; band < end; band++) {
            if (levels[band] <= plateau_height * lowest &&
                view.coherence[band] <= coherence) {
                plateau.push_back(levels[band]);
            }
        }
        if (int(plateau.size()) > (end - first) / 12) {
            return quantile(plateau, 0.5);
        }
    }
    return lowest;
}

//! Noise that rises for a part of the chunk must not hide the quieter part.
float lowering_for(float quietest, const band_values& levels, int bands, float top)
{
    float mean = 0;
    for (int band = 0; band < bands; band++) {
        mean += std::min(levels[band], top) / bands;
    }
    return mean > quietest_tolerance * quietest ? quietest / mean : 1;
}

} // namespace

noise_floor estimate_floor(const chunk_shape& shape,
                           const sample* covariances,
                           const float* quietest,
                           double passband)
{
    const int bands = shape.bands;
    noise_floor floor;
    floor.excess.fill(1);
    std::vector<int> live;
    for (int antenna = 0; antenna < shape.channels; antenna++) {
        if (quietest[antenna] > 0) {
            live.push_back(antenna);
        }
    }
    const int size = live.size();
    if (size == 0 || slots - first_clean_slot(shape) < 2 * size + fewest_spare_slots) {
        return floor;
    }
    spatial_view view(size);
    for (int first = 0; first < bands; first += batch) {
        view_batch(shape, covariances, live, first, view);
    }
    for (auto& antenna : view.antennas) {
        smooth(antenna.likely, bands);
        smooth(antenna.at_least, bands);
    }

    // These count the bands at each end. The search keeps off the slopes of the filter,
    // and the usual passband is followed however low it dips.
    const auto found = find_stopband(view, bands);
    int unsearched = (1 - passband) * bands / 2, unfollowed = unsearched;
    if (passband == 0) {
        unsearched = found > 0 ? *found + bands / 25 : 0;
        unfollowed = std::min<int>(found.value_or(0), (1 - usual_passband) * bands / 2);
    }
    const float caution = bands < 64 ? few_bands_caution : size > 1 ? array_caution : 1;
    band_values excess{};
    for (int i = 0; i < size; i++) {
        const auto& [likely, at_least] = view.antennas[i];
        const float lowest = *std::min_element(&at_least[unsearched],
                                               at_least.data() + bands - unsearched);
        if (std::isinf(lowest)) {
            continue;
        }
        const float top =
            found ? passband_level(view, at_least, lowest, unsearched, bands - unsearched)
                  : lowest * caution;
        const float lowering = lowering_for(quietest[live[i]], at_least, bands, top);
        auto& antenna = floor.antennas[live[i]];
        antenna.passband = lowering * top;
        for (int band = 0; band < bands; band++) {
            const bool followed = band >= unfollowed && band < bands - unfollowed;
            const float level = followed ? std::min(likely[band], top) : top;
            antenna.bands[band] = lowering * level;
            excess[band] += level > 0 ? likely[band] / level / size : 0;
        }
    }
    for (int band = 0; band < bands; band++) {
        if (view.is_clear(band) || !found) {
            floor.excess[band] = std::clamp(excess[band], 1.0f, most_excess);
        }
    }
    return floor;
}

} // namespace array_codec
