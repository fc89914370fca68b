// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "timeline/instant.h"
#include <deque>
#include <optional>
#include <string>

namespace arraylab {

//! What tags, or a recording's metadata, say of one sample. Empty fields say nothing.
struct mark {
    uint64_t sample = 0;
    std::optional<double> rate, frequency,
        gain; //!< Hz, Hz and dB; a rate of 0 is unknown
    std::optional<instant> time;
    int64_t time_step_ns = 1;        //!< the precision of that time
    std::optional<uint64_t> gap;     //!< the samples lost just before it; 0 if unknown
    std::optional<uint64_t> counter; //!< the radio's own count of its samples
    std::string radio;               //!< names a live source

    //! Takes whatever \p later says.
    void merge(const mark& later);
};

//! Contiguous samples at one rate, frequency and gain: a capture, a frame or a chunk.
struct span {
    uint64_t start = 0, length = 0;
    double rate = 0; //!< 0 if unknown
    std::optional<double> frequency, gain;
    std::optional<instant> time; //!< of the first sample
    uint64_t lost_before = 0;    //!< as far as is known
    bool discontinuity = false;  //!< follows a retune or a gap, which ends every signal
    bool starts_capture = false; //!< that, a new gain, the first time, or the start

    //! What is left after the first \p samples.
    span after(uint64_t samples) const;

    //! The mark that describes the first sample in full.
    mark opening() const;
};

/*!
 * \brief Follows a stream's marks, and cuts it into spans that cross no change.
 *
 * A mark that only repeats what is known cuts nothing. So neither does a time within half
 * a sample of the expected one, or the last time told again.
 */
class timeline
{
public:
    //! These hold until a mark says otherwise. 0 means unknown.
    explicit timeline(double sample_rate = 0, double frequency = 0);

    //! Marks come in order, and before their samples are cut.
    void add(const mark& told);

    //! The next span, of 1 to \p max_length samples.
    span cut(uint64_t max_length);

    //! Cuts as far as \p sample, and describes that one.
    span seek(uint64_t sample);

    //! An unknown number of samples were lost here, and with them those not yet cut.
    void interrupt();

    uint64_t position() const { return d_position; }
    const std::string& radio() const { return d_radio; }

private:
    span here();
    span following(const mark& told) const;
    void follow(const span& next);

    std::deque<mark> d_marks;
    span d_capture;
    uint64_t d_position = 0;
    uint64_t d_counter_lead = 0; // over the position
    std::optional<instant> d_last_time_told;
    int64_t d_time_step_ns = 1;
    std::string d_radio;
};

//! Throws unless both are finite and the rate is not negative.
void check_tuning(double sample_rate, double frequency);

} // namespace arraylab
