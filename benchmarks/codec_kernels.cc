// SPDX-License-Identifier: GPL-3.0-or-later
// The codec's own FFT and matrix inverse, beside the general ones, for one chunk:
// cmake --build build/pip --target codec_kernels && build/pip/core/codec/codec_kernels
#include "array/hermitian.h"
#include "codec/directions.h"
#include "codec/filter_bank.h"
#include "codec/spatial_view.h"
#include "spectral/fft.h"
#include <Eigen/LU>
#include <cstdio>
#include <ctime>
#include <random>

using namespace array_codec;

template <typename Job>
void print_time(const char* name, const Job& job)
{
    std::clock_t best = CLOCKS_PER_SEC;
    for (int run = 0; run < 200; run++) {
        const std::clock_t start = std::clock();
        job();
        best = std::min(best, std::clock() - start);
    }
    std::printf("| %s | %.0f |\n", name, 1e6 * best / CLOCKS_PER_SEC);
}

int main()
{
    const chunk_shape shape(4, chunk_samples);
    std::mt19937 random;
    std::normal_distribution<float> normal;
    arraylab::aligned_vector<sample> samples(chunk_samples);
    std::vector<row> rows(4 * max_bands);
    filter_bank bank;
    for (int antenna = 0; antenna < 4; antenna++) {
        std::generate(samples.begin(), samples.end(), [&] {
            return sample(normal(random), normal(random));
        });
        bank.analyse(shape, samples.data(), 1, &rows[antenna]);
    }
    std::puts("| Work | CPU time, us |\n|---|--:|");
    print_time("The filter bank, whole, for one antenna",
               [&] { bank.analyse(shape, samples.data(), 1, rows.data()); });

    arraylab::aligned_vector<float> window(chunk_samples, 1), re(window), im(window);
    arraylab::fft whole(chunk_samples), half_band(slots / 2);
    print_time("Only its FFTs, by the detector's FFT", [&] {
        whole.transform(samples.data(), window.data(), re.data(), im.data());
        for (int first = 0; first < chunk_samples; first += slots / 2) {
            half_band.transform(&samples[first], window.data(), &re[first], &im[first]);
        }
    });

    const auto covariances = measure_covariances(shape, rows.data(), ~slot_choice());
    volatile float kept;
    print_time("Every band's inverse covariance and noise, on four antennas", [&] {
        kept =
            spatial_view(shape, covariances.data(), { 0, 1, 2, 3 }, slots).coherence[0];
    });
    print_time("Only the inverses, by Eigen", [&] {
        for (int band = 0; band < max_bands; band++) {
            const arraylab::antenna_matrix matrix =
                Eigen::MatrixXcf::Map(&covariances[16 * band], 4, 4)
                    .cast<std::complex<double>>();
            kept = matrix.inverse().eval()(0, 0).real();
        }
    });
    return !(kept > 0);
}
