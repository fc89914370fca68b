// SPDX-License-Identifier: GPL-3.0-or-later
#include "detect/boxes.h"

namespace arraylab {
namespace {

constexpr float voting_confidence = 0.15f;
constexpr double same_signal_iou = 0.45, voting_iou = 0.65;

} // namespace

std::vector<proposal> merge_proposals(const float* rows,
                                      long count,
                                      interval bounds,
                                      float min_confidence,
                                      const float* steadiness)
{
    std::vector<proposal> voters, merged;
    for (const float* row = rows; row < rows + 3 * count; row += 3) {
        if (row[2] >= std::min(voting_confidence, min_confidence) && row[0] < row[1]) {
            voters.push_back({ { row[0], row[1] },
                               row[2],
                               steadiness ? steadiness[(row - rows) / 3] : 0 });
        }
    }
    std::stable_sort(voters.begin(), voters.end(), [](const auto& a, const auto& b) {
        return a.confidence > b.confidence;
    });
    std::vector<interval> maxima;
    for (const auto& [band, confidence, steady] : voters) {
        const auto suppresses = [band = band](interval other) {
            return iou(band, other) > same_signal_iou;
        };
        if (confidence < min_confidence ||
            std::any_of(maxima.begin(), maxima.end(), suppresses)) {
            continue;
        }
        maxima.push_back(band);
        double lower = 0, upper = 0, votes = 0;
        for (const auto& voter : voters) {
            const double vote = (iou(band, voter.band) > voting_iou) * voter.confidence *
                                voter.confidence;
            lower += vote * voter.band.low;
            upper += vote * voter.band.high;
            votes += vote;
        }
        if (const auto mean = interval{ lower / votes, upper / votes }.within(bounds);
            mean.size() > 0) {
            merged.push_back({ mean, confidence, steady });
        }
    }
    return merged;
}

} // namespace arraylab
