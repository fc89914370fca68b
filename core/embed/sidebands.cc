// SPDX-License-Identifier: GPL-3.0-or-later
#include "embed/sidebands.h"
#include "array/combining.h"
#include "array/hermitian.h"
#include "cpu_dispatch.h"

namespace arraylab {
namespace {

constexpr long min_samples = 2048, max_samples = 1 << 15;
constexpr double max_width = 0.015, max_cycles = 200;
constexpr double min_sigmas = 4, min_growth = 2.5, occupied_share = 0.99;

} // namespace

// Leaves the beam in d_work, over the phase of the `half` bins on each side of `centre`.
ARRAYLEARN_CPU_CLONES bool
sideband_finder::demodulate(const boxed_samples& in, int count, int centre, int half)
{
    const int size = d_work.size(), antennas = in.antennas.size();
    const auto bin = [&](int n) { return (centre - half + n) & (size - 1); };
    Eigen::MatrixXcd boxed(antennas, 2 * half + 1);
    for (int k = 0; k < antennas; k++) {
        if (count < size) {
            std::copy_n(in.antennas[k], count, d_work.begin());
        }
        d_fft.forward(count < size ? d_work.data() : in.antennas[k], size);
        for (int n = 0; n < boxed.cols(); n++) {
            boxed(k, n) = { d_fft.re[bin(n)], d_fft.im[bin(n)] };
        }
    }
    const double level = boxed.norm();
    if (!std::isnormal(float(level))) {
        return false;
    }
    const antenna_vector weights =
        eigensystem(boxed.lazyProduct(boxed.adjoint())).vectors.col(0).conjugate() /
        level;
    d_beam.assign(size, 0);
    combine(in.antennas,
            { weights.data(), weights.data() + antennas },
            0,
            count,
            d_beam.data());

    std::fill(d_work.begin(), d_work.end(), 0);
    for (int n = 0; n < boxed.cols(); n++) {
        const auto carrier = weights.cwiseProduct(boxed.col(n)).sum();
        d_work[bin(n)] = sample(carrier.imag(), carrier.real());
    }
    d_fft.inverse(d_work.data(), size);
    const float *re = d_fft.re.data(), *im = d_fft.im.data();
    const sample* __restrict beam = d_beam.data();
    sample* __restrict out = d_work.data();
    for (int n = 0; n < size; n++) {
        const float gain = 1 / std::sqrt(re[n] * re[n] + im[n] * im[n] + 1e-20f);
        out[n] = beam[n] * sample(gain * re[n], -gain * im[n]);
    }
    return true;
}

std::pair<double, double> sideband_finder::edges(const boxed_samples& in)
{
    const std::pair own{ in.lower, in.upper };
    const int count = std::min(in.length, max_samples);
    const double width = in.upper - in.lower, centre = (in.lower + in.upper) / 2;
    if (count < min_samples || width > max_width || width * count > max_cycles) {
        return own;
    }
    const int size = power_of_two_over(count),
              half = std::max<int>(std::lround(width * size / 2), 2);
    d_work.assign(size, 0);
    if (!demodulate(in, count, std::lround(centre * size), half)) {
        return own;
    }

    // A bin and its mirror image give the spectra of the real and the imaginary part.
    d_fft.forward(d_work.data(), size);
    const auto bin = [&](int n) {
        return sample(d_fft.re[n & (size - 1)], d_fft.im[n & (size - 1)]);
    };
    const auto in_phase = [&](int n) {
        return std::norm(bin(n) + std::conj(bin(-n))) / 4;
    };
    std::vector<double> excess; // of in-phase power over quadrature, up to each bin
    double total = 0, squares = 0, best = 0;
    size_t end = 0;
    for (int n = half + 1; n <= size / 2; n++) {
        const double own_excess = (bin(n) * bin(-n)).real();
        excess.push_back(total += own_excess);
        squares += own_excess * own_excess;
        if (total > 0 && total * total > best * squares) {
            best = total * total / squares;
            end = excess.size();
        }
    }
    if (best * count / size <= min_sigmas * min_sigmas) { // Padding ties bins together.
        return own;
    }
    double carrier = in_phase(0) / 2;
    for (int n = 1; n <= half; n++) {
        carrier += in_phase(n);
    }
    const double needed = occupied_share * (carrier + excess[end - 1]) - carrier;
    const auto enough = std::find_if(
        excess.begin(), excess.end(), [&](double each) { return each >= needed; });
    const double reach = half + 1 + (enough - excess.begin());
    if (reach < min_growth * half) {
        return own;
    }
    return { std::max(centre - reach / size, -0.5),
             std::min(centre + reach / size, 0.5) };
}

} // namespace arraylab
