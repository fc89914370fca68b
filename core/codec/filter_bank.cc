// SPDX-License-Identifier: GPL-3.0-or-later
// The long FFT takes two steps over a matrix with `slots` rows and a column for each
// band: down the columns, then along the rows. Its result is kept as
// spectrum[group * bands + band], where the lanes of a group are 16 of a band's bins.
#include "filter_bank.h"
#include "cpu_dispatch.h"
#include <algorithm>

namespace array_codec {
namespace {

constexpr int groups = slots / lanes;
constexpr int half = slots / 2;

// The upper groups run backwards, so that bins which fold together share a lane.
int bin_of(int group, int lane)
{
    return group * lanes + (group < groups / 2 ? lane : lanes - 1 - lane);
}

struct tables {
    lane_fft fft;
    std::array<pack, groups / 2> window; // re: a bin's own share; im: its mirror's
    std::array<sample, half> before_dct, after_dct;

    tables()
    {
        for (int i = 0; i < half; i++) {
            const double angle = M_PI / 4 * (1 + (i + 0.5) / half);
            const double smoothed = M_PI / 2 * std::pow(std::sin(angle), 2);
            window[i / lanes].re[i % lanes] = std::sin(smoothed);
            window[i / lanes].im[i % lanes] = std::cos(smoothed);
            before_dct[i] = turn((i + 0.25) / (2 * slots));
            after_dct[i] = turn(i / (2.0 * slots)) * std::sqrt(2.0f / slots);
        }
    }
};

const tables& shared()
{
    static const tables made;
    return made;
}

//! The factors between the two steps, split so that they stay in the cache.
struct twiddles {
    std::array<pack, slots> fine;
    std::array<std::array<sample, slots>, max_bands / lanes> coarse;

    explicit twiddles(int bands)
    {
        for (int bin = 0; bin < slots; bin++) {
            const double step = double(bin) / (bands * slots);
            for (int i = 0; i < lanes; i++) {
                set_product(fine[bin], i, 1, 0, turn(step * i));
                coarse[i][bin] = turn(step * i * lanes);
            }
        }
    }

    void apply(pack& values, int bin, int first_column) const
    {
        const sample common = coarse[first_column / lanes][bin];
        pack factor;
        FOR_EACH_LANE (l) {
            set_product(factor, l, fine[bin].re[l], fine[bin].im[l], common);
            set_product(
                values, l, values.re[l], values.im[l], factor.re[l], factor.im[l]);
        }
    }
};

template <int Bands = max_bands>
const twiddles& twiddles_for(int bands)
{
    if constexpr (Bands > lanes) {
        if (bands < Bands) {
            return twiddles_for<Bands / 2>(bands);
        }
    }
    static const twiddles made(Bands);
    return made;
}

//! Rotates the bins on the two sides of each border. `place` finds a band in a group.
template <typename Place>
void fold(pack* spectrum, int bands, int group, float sign, Place place)
{
    const pack& window = shared().window[group];
    for (int band = 0; band < bands; band++) {
        pack& above = spectrum[group * bands + place((band + 1) & (bands - 1))];
        pack& below = spectrum[(groups - 1 - group) * bands + place(band)];
        FOR_EACH_LANE (l) {
            const float own = window.re[l], other = sign * window.im[l];
            const float re = above.re[l], im = above.im[l];
            above.re[l] = own * re + other * below.re[l];
            above.im[l] = own * im + other * below.im[l];
            below.re[l] = own * below.re[l] - other * re;
            below.im[l] = own * below.im[l] - other * im;
        }
    }
}

/*!
 * A DCT-IV, its own inverse, of the real parts and of the imaginary ones. Each is an FFT
 * of half the length, done in place, for which value(i) says where value i is kept:
 * before it with `in_order`, and after it with `as_left`.
 */
struct cosine_transform {
    const tables& table;
    pack* work;

    float* in_order(int part, int i) const
    {
        return i % 2 ? work[part * half + (slots - 1 - i) / 2].im
                     : work[part * half + i / 2].re;
    }

    float* as_left(int part, int i) const
    {
        return i % 2 ? work[part * half + table.fft.place((slots - 1 - i) / 2, half)].im
                     : work[part * half + table.fft.place(i / 2, half)].re;
    }

    void run(int part) const
    {
        pack* values = work + part * half;
        for (int i = 0; i < half; i++) {
            const sample by = table.before_dct[i];
            FOR_EACH_LANE (l) {
                set_product(values[i], l, values[i].re[l], values[i].im[l], by);
            }
        }
        table.fft.run(values, half);
        for (int i = 0; i < half; i++) {
            pack& each = values[table.fft.place(i, half)];
            const sample by = std::conj(table.after_dct[i]);
            FOR_EACH_LANE (l) {
                set_product(each, l, each.re[l], -each.im[l], by);
            }
        }
    }
};

//! A column's samples lie too far apart for the CPU to fetch them ahead unasked.
void prefetch(const float* parts)
{
    __builtin_prefetch(parts, 0, 2);
    __builtin_prefetch(parts + lanes, 0, 2);
}

template <typename Values>
auto* part_of(Values& values, int part)
{
    return part ? values.im : values.re;
}

ARRAYLEARN_CPU_CLONES void run_analysis(const chunk_shape& shape,
                                        const float* samples,
                                        float scale,
                                        const twiddles& twiddle,
                                        pack* spectrum,
                                        pack* work,
                                        row* out)
{
    const int bands = shape.bands;
    const lane_fft& fft = shared().fft;
    for (int column = 0; column < bands; column += lanes) {
        for (int i = 0; i < slots; i++) {
            const float* from = samples + 2 * (i * bands + column);
            FOR_EACH_LANE (l) {
                work[i].re[l] = scale * from[2 * l];
                work[i].im[l] = scale * from[2 * l + 1];
            }
        }
        fft.run(work, slots);
        for (int bin = 0; bin < slots; bin++) {
            twiddle.apply(work[fft.place(bin, slots)], bin, column);
            prefetch(samples + 2 * (bin * bands + (column + lanes) % bands));
        }
        for (int group = 0; group < groups; group++) {
            transpose_packs(
                [&](int i) { return work + fft.place(bin_of(group, i), slots); },
                [&](int i) { return spectrum + group * bands + column + i; });
        }
    }

    const auto place = [&](int band) { return fft.place(band ^ (bands / 2), bands); };
    for (int group = 0; group < groups / 2; group++) {
        fft.run(spectrum + group * bands, bands);
        fft.run(spectrum + (groups - 1 - group) * bands, bands);
        fold(spectrum, bands, group, 1, place);
    }

    const cosine_transform dct{ shared(), work };
    for (int band = 0; band < bands; band += lanes) {
        for (int part = 0; part < 2; part++) {
            for (int group = 0; group < groups; group++) {
                const pack* from = spectrum + group * bands;
                transpose([&](int i) { return part_of(from[place(band + i)], part); },
                          [&](int i) { return dct.in_order(part, bin_of(group, i)); });
            }
            dct.run(part);
            for (int slot = 0; slot < slots; slot += lanes) {
                transpose([&](int i) { return dct.as_left(part, slot + i); },
                          [&](int i) {
                              return part_of(out[(band + i) * shape.channels], part) +
                                     slot;
                          });
            }
        }
    }
}

// An inverse FFT is a forward one with the real and imaginary parts swapped.
ARRAYLEARN_CPU_CLONES void run_synthesis(const chunk_shape& shape,
                                         const row* in,
                                         float scale,
                                         const twiddles& twiddle,
                                         pack* spectrum,
                                         pack* work,
                                         float* samples)
{
    const int bands = shape.bands;
    const lane_fft& fft = shared().fft;
    const auto place = [&](int band) { return band ^ (bands / 2); };
    const cosine_transform dct{ shared(), work };
    for (int band = 0; band < bands; band += lanes) {
        for (int part = 0; part < 2; part++) {
            for (int slot = 0; slot < slots; slot += lanes) {
                transpose(
                    [&](int i) {
                        return part_of(in[(band + i) * shape.channels], part) + slot;
                    },
                    [&](int i) { return dct.in_order(part, slot + i); });
            }
            dct.run(part);
            for (int group = 0; group < groups; group++) {
                pack* to = spectrum + group * bands;
                transpose([&](int i) { return dct.as_left(part, bin_of(group, i)); },
                          [&](int i) { return part_of(to[place(band + i)], 1 - part); });
            }
        }
    }

    for (int group = 0; group < groups / 2; group++) {
        fold(spectrum, bands, group, -1, place);
        fft.run(spectrum + group * bands, bands);
        fft.run(spectrum + (groups - 1 - group) * bands, bands);
    }

    for (int column = 0; column < bands; column += lanes) {
        for (int group = 0; group < groups; group++) {
            transpose_packs(
                [&](int i) {
                    return spectrum + group * bands + fft.place(column + i, bands);
                },
                [&](int i) { return work + bin_of(group, i); });
        }
        for (int bin = 0; bin < slots; bin++) {
            twiddle.apply(work[bin], bin, column);
            prefetch(samples + 2 * (bin * bands + column));
        }
        fft.run(work, slots);
        for (int i = 0; i < slots; i++) {
            const pack& from = work[fft.place(i, slots)];
            float* to = samples + 2 * (i * bands + column);
            FOR_EACH_LANE (l) {
                to[2 * l] = scale * from.im[l];
                to[2 * l + 1] = scale * from.re[l];
            }
        }
    }
}

ARRAYLEARN_CPU_CLONES void run_spectra(const row* const* rows, pack* work, pack* bins)
{
    const cosine_transform dct{ shared(), work };
    for (int part = 0; part < 2; part++) {
        for (int slot = 0; slot < slots; slot += lanes) {
            transpose([&](int i) { return part_of(*rows[i], part) + slot; },
                      [&](int i) { return dct.in_order(part, slot + i); });
        }
        dct.run(part);
        for (int bin = 0; bin < slots; bin++) {
            std::copy_n(dct.as_left(part, bin), lanes, part_of(bins[bin], part));
        }
    }
}

} // namespace

filter_bank::filter_bank() : d_spectrum(groups * max_bands), d_work(slots) {}

void filter_bank::analyse(const chunk_shape& shape,
                          const sample* samples,
                          float scale,
                          row* out)
{
    const int size = shape.bands * slots;
    if (shape.samples < size) {
        d_padded.assign(size, 0);
        std::copy_n(samples, shape.samples, d_padded.begin() + shape.padding());
        samples = d_padded.data();
    }
    run_analysis(shape,
                 reinterpret_cast<const float*>(samples),
                 scale / std::sqrt(float(size)),
                 twiddles_for(shape.bands),
                 d_spectrum.data(),
                 d_work.data(),
                 out);
}

void filter_bank::synthesise(const chunk_shape& shape,
                             const row* in,
                             float scale,
                             sample* samples)
{
    const int size = shape.bands * slots;
    const bool padded = shape.samples < size;
    d_padded.resize(padded ? size : 0);
    run_synthesis(shape,
                  in,
                  scale / std::sqrt(float(size)),
                  twiddles_for(shape.bands),
                  d_spectrum.data(),
                  d_work.data(),
                  reinterpret_cast<float*>(padded ? d_padded.data() : samples));
    if (padded) {
        std::copy_n(d_padded.begin() + shape.padding(), shape.samples, samples);
    }
}

std::vector<pack> filter_bank::spectra_of(const row* const* rows)
{
    std::vector<pack> bins(slots);
    run_spectra(rows, d_work.data(), bins.data());
    return bins;
}

} // namespace array_codec
