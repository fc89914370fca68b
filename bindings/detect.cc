// SPDX-License-Identifier: GPL-3.0-or-later
// Turns a detector's dense proposals into one band for each signal. In NumPy this took as
// long as the network.
#include "spectral/dc_line.h"
#include <algorithm>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <vector>

namespace py = pybind11;
using namespace py::literals;

namespace {

constexpr float voting_confidence = 0.15f;
constexpr float same_signal_iou = 0.45f;
constexpr float unsure_iou = 0.1f; // An unsure band must have its place to itself.
constexpr float voting_iou = 0.65f;

struct band {
    float lower, upper, confidence;
};

float iou(const band& a, const band& b)
{
    return (std::min(a.upper, b.upper) - std::max(a.lower, b.lower)) /
           (std::max(a.upper, b.upper) - std::min(a.lower, b.lower));
}

// The surest proposal of each cluster survives, with edges averaged over those that
// agree.
std::vector<band>
merge(std::vector<band>& voters, float bins, float threshold, float least)
{
    std::stable_sort(voters.begin(), voters.end(), [](const band& a, const band& b) {
        return a.confidence > b.confidence;
    });
    std::vector<band> leaders, signals;
    for (const band& leader : voters) {
        if (leader.confidence < least) {
            break;
        }
        if (std::any_of(leaders.begin(), leaders.end(), [&](const band& surer) {
                return iou(leader, surer) >
                       (leader.confidence < threshold ? unsure_iou : same_signal_iou);
            })) {
            continue;
        }
        leaders.push_back(leader);
        double lower = 0, upper = 0, votes = 0;
        for (const band& voter : voters) {
            const double vote =
                (iou(leader, voter) > voting_iou) * voter.confidence * voter.confidence;
            lower += vote * voter.lower;
            upper += vote * voter.upper;
            votes += vote;
        }
        const band mean{ std::max<float>(lower / votes, 0),
                         std::min<float>(upper / votes, bins),
                         leader.confidence };
        if (mean.lower < mean.upper &&
            !arraylab::is_dc_line(mean.lower, mean.upper, bins)) {
            signals.push_back(mean);
        }
    }
    return signals;
}

py::list merge_proposals(const py::array_t<float>& proposals,
                         int fft_size,
                         float threshold,
                         float share)
{
    const float least = share * threshold;
    const auto rows = proposals.unchecked<3>();
    if (rows.shape(2) != 3) {
        throw std::invalid_argument("proposals must be [frames, proposals, 3]");
    }
    py::list frames;
    std::vector<band> voters;
    for (py::ssize_t frame = 0; frame < rows.shape(0); frame++) {
        voters.clear();
        for (py::ssize_t n = 0; n < rows.shape(1); n++) {
            if (rows(frame, n, 2) >= std::min(voting_confidence, least)) {
                voters.push_back(
                    { rows(frame, n, 0), rows(frame, n, 1), rows(frame, n, 2) });
            }
        }
        const auto signals = merge(voters, fft_size, threshold, least);
        frames.append(py::array_t<float>({ py::ssize_t(signals.size()), py::ssize_t(3) },
                                         reinterpret_cast<const float*>(signals.data())));
    }
    return frames;
}

} // namespace

void bind_detect(py::module m)
{
    m.def("merge_proposals",
          &merge_proposals,
          "proposals"_a,
          "fft_size"_a,
          "threshold"_a,
          "share"_a = 1);
}
