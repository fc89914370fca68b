// SPDX-License-Identifier: GPL-3.0-or-later
#include "spatial_view.h"
#include "cpu_dispatch.h"
#include <algorithm>

namespace array_codec {
namespace {

constexpr int batch = 16;        // bands that are inverted side by side
constexpr double loading = 1e-6; // of the power; floats resolve no less in a covariance
constexpr double finest_resolved = 5 * loading;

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
                                      int first,
                                      spatial_view& view)
{
    const int size = view.antennas.size(), count = view.snapshots;
    const auto entry = [&](int b, int i, int j) {
        return covariances[((first + b) * shape.channels + view.antennas[i].channel) *
                               shape.channels +
                           view.antennas[j].channel];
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
        const bool few_directions =
            size / (1 + view.coherence[first + b]) >= std::max(1.8, 0.65 * size);
        for (int i = 0; i < size; i++) {
            const double left = unpredictable[i][b],
                         part = std::clamp(share[i][b], 0.0, 0.9);
            const double unbiased = power[i][b] * count / (count - size + 1);
            const double most = unbiased * (left - (1 + part) * loading);
            const bool resolved = left > finest_resolved && part >= 0;
            auto& antenna = view.antennas[i];
            antenna.power[first + b] = power[i][b];
            antenna.likely[first + b] =
                resolved ? most / (1 + part) : unbiased * finest_resolved;
            antenna.at_least[first + b] = !resolved        ? INFINITY
                                          : few_directions ? most * (1 - part)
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

} // namespace

spatial_view::spatial_view(const chunk_shape& shape,
                           const sample* covariances,
                           const std::vector<int>& live,
                           int snapshots)
    : snapshots(snapshots), antennas(live.size()), coherence{}
{
    for (size_t i = 0; i < live.size(); i++) {
        antennas[i].channel = live[i];
    }
    for (int first = 0; first < shape.bands; first += batch) {
        view_batch(shape, covariances, first, *this);
    }
    for (auto& antenna : antennas) {
        smooth(antenna.likely, shape.bands);
        smooth(antenna.at_least, shape.bands);
    }
    smooth(smooth_coherence = coherence, shape.bands);
}

} // namespace array_codec
