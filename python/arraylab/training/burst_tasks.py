"""Learning when a band's bursts start and end, and what to make of each."""

import torch
from torch.nn import functional

from arraylab._core.detect import TIMING_PRESENT_ROW, ZOOM_BINS
from arraylab.training.detection import edge_error, interval_iou, proposal_losses
from arraylab.training.networks.bursts import TimingNetwork, ZoomNetwork
from arraylab.training.task import Batch, Losses, Panels, Task

TIMING_WEIGHTS = {"on": 4, "starts": 12, "ends": 12, "too_coarse": 4}


class TimingTask(Task):
    network: TimingNetwork

    def forward(self, batch: Batch) -> Losses:
        rows = batch["rows"].float()
        errors = functional.binary_cross_entropy_with_logits(
            self.network.logits(rows), batch["target"].float(), reduction="none"
        )
        means = (errors * rows[:, TIMING_PRESENT_ROW, None]).mean(dim=(0, 2))
        return {
            name: weight * mean
            for (name, weight), mean in zip(TIMING_WEIGHTS.items(), means, strict=True)
        }

    def panels(self, batch: Batch) -> Panels:
        found, target = self.network(batch["rows"][:1].float())[0], batch["target"][0].float()
        return {
            name: {"target": target[index].numpy(), "found": found[index].numpy()}
            for index, name in enumerate(TIMING_WEIGHTS)
        }


class ZoomTask(Task):
    network: ZoomNetwork

    def forward(self, batch: Batch) -> Losses:
        verdict, proposals = self.network.judge(batch["rows"].float())
        lower, upper, time_iou, line, real = batch["verdict"].unbind(1)
        # A part of a transmission is still worth a row, so its time counts for less.
        weight = time_iou.sqrt()
        quality = weight * interval_iou(verdict.lower, verdict.upper, lower, upper).detach()
        entropy = functional.binary_cross_entropy_with_logits
        others = proposal_losses(proposals, batch["bands"])
        return {
            "edges": (weight * edge_error(verdict.lower, verdict.upper, lower, upper)).mean(),
            "confidence": 2 * entropy(verdict.logit, quality),
            "line": entropy(verdict.line_logit, line, weight),
            "real": entropy(verdict.real_logit, real),
            "others": 0.15 * torch.stack(list(others.values())).sum(),
        }

    def panels(self, batch: Batch) -> Panels:
        rows, bins = batch["rows"][:1].float(), torch.arange(ZOOM_BINS) + 0.5
        bands = {"target": batch["verdict"][0], "found": self.network(rows)[0][0]}
        return {
            "Level": {"input": rows[0, 0].numpy()},
            "The burst's band": {
                name: ((edges[0] < bins) & (bins < edges[1])).float().numpy()
                for name, edges in bands.items()
            },
        }
