// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "embed/quick_tuner.h"

namespace arraylab {

constexpr int view_cells = 64;

//! What the signal encoder sees. Stored encoders depend on each row's exact meaning.
enum view_row {
    // Along frequency, over twice the bandwidth.
    spectrum_db_row,
    spectrum_row,
    lines_row,
    squared_row, // Each power of the phase has its spectrum, then its lines.
    fourth_power_row = squared_row + 2,
    eighth_power_row = fourth_power_row + 2,
    // Histograms.
    frequency_row = eighth_power_row + 2, // at three smoothings
    slope_row = frequency_row + 3,
    amplitude_row, // at two
    // Along the logarithm of a period, a lag or a length, at six cells an octave.
    first_timing_row = amplitude_row + 2,
    envelope_spectrum_row =
        first_timing_row, // Each of these three has its lines after it.
    frequency_spectrum_row = envelope_spectrum_row + 2,
    deviation_spectrum_row = frequency_spectrum_row + 2,
    autocorrelation_row = deviation_spectrum_row + 2,
    envelope_autocorrelation_row, // Each of these two has a cell's most, then its least.
    frequency_autocorrelation_row = envelope_autocorrelation_row + 2,
    envelope_runs_row = frequency_autocorrelation_row + 2, // high, low, and both together
    frequency_runs_row = envelope_runs_row + 3,
    // A few single numbers, then zeros.
    summary_row = frequency_runs_row + 3,
    view_rows
};

/*!
 * \brief Statistics of one signal that depend on neither its level, phase nor tuning.
 *
 * They come from its first 2,048 cycles of bandwidth. A signal that changes slowly for
 * its width, as on-off keying does, is followed for up to 16 times as long.
 */
class signal_viewer
{
public:
    static constexpr int block_samples = 4096, max_step = 16;
    static constexpr double max_cycles =
        block_samples * max_step / quick_tuner::oversampling;

    /*!
     * Fills [view_rows, view_cells]. Returns the keying period: the typical number of
     * input samples from one rise of the envelope, or of the frequency, to the next.
     * Silence gives zeros.
     */
    double view(const boxed_samples& in, float* views);

private:
    float denoise(float* views);
    void trim();
    int keying_step();
    void view_block(float* views);
    double view_keying(int step, float* views);
    void power_spectrum(int count, int size);
    void real_spectrum(const aligned_vector<float>& series, int size, float* rows);

    quick_tuner d_tuner;
    tuned_samples d_tuned;
    plain_fft d_fft;
    aligned_vector<sample> d_signal, d_products, d_pooled, d_work, d_phases;
    aligned_vector<float> d_power, d_bins, d_values, d_weights, d_envelope, d_frequency;
};

} // namespace arraylab
