// SPDX-License-Identifier: GPL-3.0-or-later
#include "embed/quick_tuner.h"
#include "array/combining.h"
#include "array/hermitian.h"
#include "cpu_dispatch.h"
#include <Eigen/Cholesky>

namespace arraylab {
namespace {

constexpr double min_width = 1.0 / 8192, min_cycles = 8;
constexpr int min_inverse_size = 128, overlap_share = 8; // of a block, at each end
constexpr int min_band_bins = 8, wanted_snapshots = 128, samples_a_slice = 1024;
constexpr double flank_start = 0.6, flank_end = 1.1; // in widths, from the centre
// Of the band's own power. Without it, the beam would null a signal's own skirts.
constexpr double diagonal_loading = 0.03;

// Samples `start` onward of the beam, with zeros outside the first `length`.
void padded_beam(const boxed_samples& in,
                 const std::vector<sample>& weights,
                 long start,
                 long length,
                 aligned_vector<sample>& out)
{
    const long size = out.size(), first = std::max(-start, 0L),
               end = std::clamp(length - start, first, size);
    std::fill(out.begin(), out.begin() + first, 0);
    combine(in.antennas, weights, start + first, end - first, out.data() + first);
    std::fill(out.begin() + end, out.end(), 0);
}

void zero_non_finite(aligned_vector<sample>& values)
{
    const auto bad = [](sample value) {
        return !std::isfinite(value.real() + value.imag());
    };
    std::replace_if(values.begin(), values.end(), bad, 0);
}

aligned_vector<float> tapered_response(int size)
{
    aligned_vector<float> response(size);
    for (int n = 0; n < size; n++) {
        const double place =
            (2.0 * std::min(n, size - n) / size - quick_tuner::flat_share) /
            (1 - quick_tuner::flat_share);
        response[n] = (1 + std::cos(M_PI * std::clamp(place, 0.0, 1.0))) / 2;
    }
    return response;
}

// Adds the lower triangle of the covariance of some bins of [antennas, bins].
ARRAYLEARN_CPU_CLONES void
add_covariance(const sample* bins, int stride, int first, int end, antenna_matrix& total)
{
    for (int row = 0; row < total.rows(); row++) {
        for (int column = 0; column <= row; column++) {
            const sample *a = bins + row * stride, *b = bins + column * stride;
            double re = 0, im = 0;
#pragma omp simd reduction(+ : re, im)
            for (int n = first; n < end; n++) {
                re += 1.0 * a[n].real() * b[n].real() + 1.0 * a[n].imag() * b[n].imag();
                im += 1.0 * a[n].imag() * b[n].real() - 1.0 * a[n].real() * b[n].imag();
            }
            if (std::isfinite(re + im)) {
                total(row, column) += std::complex(re, im);
            }
        }
    }
}

} // namespace

// The generalised eigenvector that most favours the band over its flanks.
std::vector<sample> quick_tuner::max_sinr_weights(const boxed_samples& in,
                                                  long length,
                                                  double width,
                                                  int min_slices)
{
    const int antennas = in.antennas.size();
    if (antennas == 1) {
        return { 1 };
    }
    const int size = std::min(std::max(power_of_two_over(min_band_bins / width), 256),
                              power_of_two_over(length + 1) / 2);
    const int slices =
        std::clamp<long>(std::max<long>(wanted_snapshots / (width * size), min_slices),
                         1,
                         length / size + 1);
    const auto bin = [&](double widths) {
        const double cycles = (in.lower + in.upper) / 2 + widths * width;
        return std::clamp<int>(std::lround((cycles + 0.5) * size + 0.5), 0, size);
    };
    const int lowest = bin(-flank_end), kept = bin(flank_end) - lowest;
    const int below = bin(-flank_start) - lowest, above = bin(flank_start) - lowest;
    auto& window = d_windows[size];
    if (window.empty()) {
        window = centring_hann(size, size);
    }
    antenna_matrix band = antenna_matrix::Zero(antennas, antennas), flanks = band;
    d_bins.resize(antennas * kept);
    for (int slice = 0; slice < slices; slice++) {
        const long start = (length - size) * (2 * slice + 1) / (2 * slices);
        for (int k = 0; k < antennas; k++) {
            d_fft.forward(in.antennas[k] + start, size, window.data());
            for (int n = 0; n < kept; n++) {
                d_bins[k * kept + n] = { d_fft.re[lowest + n], d_fft.im[lowest + n] };
            }
        }
        add_covariance(d_bins.data(), kept, 0, below, flanks);
        add_covariance(d_bins.data(), kept, below, above, band);
        add_covariance(d_bins.data(), kept, above, kept, flanks);
    }
    const double power = band.trace().real() / antennas;
    if (!(power > 0)) {
        return std::vector<sample>(antennas, 1);
    }
    flanks.diagonal().array() += diagonal_loading * power;
    const antenna_matrix whole_band = band.selfadjointView<Eigen::Lower>();
    antenna_matrix ratio = flanks.llt().solve(whole_band);
    for (int squaring = 0; squaring < 4; squaring++) { // power iteration
        ratio = (ratio.lazyProduct(ratio) / ratio.squaredNorm()).eval();
    }
    Eigen::Index best;
    ratio.colwise().squaredNorm().maxCoeff(&best);
    const antenna_vector weights = ratio.col(best).normalized().conjugate();
    return { weights.data(), weights.data() + antennas };
}

// Overlap-save, with an inverse FFT of another size.
ARRAYLEARN_CPU_CLONES void
quick_tuner::tune(const boxed_samples& in, long max_count, tuned_samples& out)
{
    const double width = std::min(
        std::max({ in.upper - in.lower, min_width, min_cycles / in.length }), 1.0);
    const int size = power_of_two_over(min_inverse_size / (oversampling * width));
    const int kept = 16 * std::lround(oversampling * width * size / 16);
    out.rate = 1.0 * kept / size;
    const long length = std::min<long>(in.length, max_count / out.rate);
    const long count = std::min<long>(std::ceil(length * out.rate), max_count);
    out.is_whole = length == in.length;
    const auto weights = max_sinr_weights(in, length, width, 4 + count / samples_a_slice);

    auto& response = d_responses[kept];
    if (response.empty()) {
        response = tapered_response(kept);
    }
    const int shift = std::lround((in.lower + in.upper) / 2 * size);
    const int lowest = std::max(-kept / 2, -size / 2 - shift),
              end = std::min(kept / 2, size / 2 - shift);
    const int margin = size / overlap_share, skipped = kept / overlap_share;
    d_block.resize(size);
    d_bins.assign(kept, 0);
    out.samples.resize(count);
    sample turn = 1; // Each block starts three quarters of its length after the last.
    const sample quarter_turns[] = { { 1, 0 }, { 0, 1 }, { -1, 0 }, { 0, -1 } };
    for (long start = -margin, done = 0; done < count; start += size - 2 * margin) {
        padded_beam(in, weights, start, length, d_block);
        d_fft.forward(d_block.data(), size);
        if (!std::isfinite(d_fft.re[0] + d_fft.im[0])) {
            zero_non_finite(d_block);
            d_fft.forward(d_block.data(), size);
        }
        for (int n = lowest; n < end; n++) {
            const int from = (shift + n) & (size - 1), to = n < 0 ? n + kept : n;
            d_bins[to] = sample(d_fft.im[from], d_fft.re[from]) * response[to];
        }
        d_fft.inverse(d_bins.data(), kept);
        const int part = std::min<long>(kept - 2 * skipped, count - done);
        for (int n = 0; n < part; n++) {
            out.samples[done + n] =
                sample(d_fft.re[skipped + n], d_fft.im[skipped + n]) * turn;
        }
        done += part;
        turn *= quarter_turns[shift & 3];
    }
}

} // namespace arraylab
