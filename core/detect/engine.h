// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "detect/tracker.h"
#include "parallel.h"
#include <deque>
#include <memory>

namespace arraylab {

//! A transmission, or as much of one as lies in a frame.
struct signal_row {
    int64_t sample_start, sample_count;
    double freq_lower_edge, freq_upper_edge;
    float confidence, snr_db, power_dbfs;
    bool line;
    steering_evidence steering; //!< with no measurements, unless they were asked for
    uint64_t id;     //!< alike in the milestones and the last row of one transmission
    bool ongoing;    //!< It is a milestone: the transmission so far.
    bool reportable; //!< Only the last row after milestones may not be.
};

struct input_frame {
    int64_t start;
    int length;
    tuning_in_hertz tuning;
    bool discontinuity; //!< it follows a retune or a gap
};

struct frame_result {
    bool finite = true;
    int blanked = 0;
    std::vector<signal_row>
        ended_before;                 //!< with the run that this frame does not continue
    std::vector<signal_row> on_air;   //!< with the frame's own start and length
    std::vector<signal_row> ended;    //!< and milestones
    aligned_vector<float> covariance; //!< now and then, if steering vectors are wanted
    int antennas = 0;                 //!< of that covariance
};

struct engine_settings {
    frame_shape shape;
    float threshold;
    bool steering; //!< whether to measure steering vectors
    int threads;
    //! If not 0, a long transmission is also reported each time that it grows by this
    //! many samples. Its last row then always comes, even under the threshold.
    int64_t milestone_samples = 0;
    bool backstop = true; //!< Training, which collects the networks' views, does without.
};

/*!
 * \brief From frames of samples to signals. Every interface to the detector runs this.
 *
 * Frames are surveyed side by side, and their bursts then timed and joined in order, so
 * the rows depend on neither the number of threads nor how frames are batched.
 */
class engine
{
public:
    //! Gives a frame's samples, which it may put in `room`: [antennas, frame]. Several
    //! threads may call it at once.
    using reader = std::function<antenna_samples(size_t index, sample* room)>;

    engine(const engine_settings& settings, networks models);

    std::vector<frame_result> process(const std::vector<input_frame>& frames,
                                      const reader& read);

    //! Ends every signal. The next frame starts a new run.
    std::vector<signal_row> flush();

    void set_threshold(float threshold) { d_threshold = threshold; }
    uint64_t bursts_shed() const { return d_finder.bursts_shed(); }

private:
    struct worker {
        explicit worker(const frame_shape& shape) : surveyor(shape) {}
        frame_surveyor surveyor;
        aligned_vector<sample> room;
    };

    worker& worker_for(size_t index);
    void follow(const surveyed_frame& frame, frame_result& result);
    std::vector<track> step(bool again, std::vector<signal_row>* on_air);
    std::vector<signal_row> end_run(bool seam);
    bool is_reportable(const track& signal) const;
    void add_row(const track& signal, std::vector<signal_row>& rows) const;

    const frame_shape d_shape;
    const networks d_models;
    const bool d_steering;
    const int64_t d_milestone_samples;
    std::atomic<float> d_threshold;
    thread_pool d_pool;
    std::vector<std::unique_ptr<worker>> d_workers; // one for each frame in flight
    const size_t d_context_frames;
    std::vector<surveyed_frame> d_ring;
    size_t d_frames_read = 0;

    // The frame that was last joined, if the next may follow it.
    const surveyed_frame* d_last_joined = nullptr;

    // The run whose bursts are being followed.
    std::vector<const surveyed_frame*> d_recent;
    double d_run_start = 0;
    tuning_in_hertz d_tuning{};
    burst_finder d_finder;
    tracker d_tracker;
};

} // namespace arraylab
