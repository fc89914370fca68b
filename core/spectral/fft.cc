// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectral/fft.h"
#include "cpu_dispatch.h"
#include "spectral/stockham.h"
#include <cmath>
#include <fftw3.h>
#include <map>
#include <mutex>

namespace arraylab {
namespace {

ARRAYLEARN_CPU_CLONES void
apply_window(const sample* in, const float* window, long size, sample* __restrict out)
{
    for (long n = 0; n < size; n++) {
        out[n] = in[n] * window[n];
    }
}

ARRAYLEARN_CPU_CLONES void
split(const sample* in, long size, float* __restrict re, float* __restrict im)
{
    for (long n = 0; n < size; n++) {
        re[n] = in[n].real();
        im[n] = in[n].imag();
    }
}

ARRAYLEARN_CPU_CLONES void pack(const sample* in, long size, slice_row out)
{
#pragma omp simd
    for (long n = 0; n < size; n++) {
        const float re = in[n].real(), im = in[n].imag();
        out.cells[n] = to_cell(re, im);
        out.power[n] = re * re + im * im + (out.first ? 0.0f : out.power[n]);
    }
}

fftwf_complex* as_fftw(sample* values)
{
    return reinterpret_cast<fftwf_complex*>(values);
}

} // namespace

struct fft::plan {
    aligned_vector<float> twiddles; // for the sizes that our own kernel covers
    fftwf_plan fftw = nullptr;      // for the rest

    explicit plan(int size)
    {
        if (stockham::covers(size)) {
            twiddles = stockham::twiddles(size);
            return;
        }
        fftwf_make_planner_thread_safe(); // GNU Radio's blocks may be planning too.
        aligned_vector<sample> in(size), out(size);
        fftw = fftwf_plan_dft_1d(
            size, as_fftw(in.data()), as_fftw(out.data()), FFTW_FORWARD, FFTW_ESTIMATE);
    }
};

const fft::plan& fft::plan_for(int size)
{
    static std::mutex guard;
    static std::map<int, const plan> plans;
    const std::lock_guard lock(guard);
    return plans.try_emplace(size, size).first->second;
}

fft::fft(int size)
    : d_size(size), d_plan(&plan_for(size)), d_scratch(stockham::scratch_floats(size))
{
}

void fft::transform(const sample* in, const float* window, float* re, float* im)
{
    if (!d_plan->fftw) {
        return stockham::transform(
            { d_size, in, window, d_plan->twiddles.data(), d_scratch.data() }, re, im);
    }
    split(by_fftw(in, window), d_size, re, im);
}

void fft::transform(const sample* in, const float* window, slice_row out)
{
    if (!d_plan->fftw) {
        return stockham::transform(
            { d_size, in, window, d_plan->twiddles.data(), d_scratch.data() }, out);
    }
    pack(by_fftw(in, window), d_size, out);
}

const sample* fft::by_fftw(const sample* in, const float* window)
{
    auto* windowed = reinterpret_cast<sample*>(d_scratch.data());
    auto* spectrum = windowed + (d_size + 7) / 8 * 8; // aligned, as it was planned
    apply_window(in, window, d_size, windowed);
    fftwf_execute_dft(d_plan->fftw, as_fftw(windowed), as_fftw(spectrum));
    return spectrum;
}

aligned_vector<float> centring_hann(int length, int size)
{
    aligned_vector<float> window(size);
    double energy = 0;
    for (int n = 0; n < length; n++) {
        const double hann = length > 1 ? std::pow(std::sin(M_PI * n / length), 2) : 1;
        window[n] = n % 2 ? -hann : hann;
        energy += hann * hann;
    }
    for (float& value : window) {
        value /= std::sqrt(energy);
    }
    return window;
}

} // namespace arraylab
