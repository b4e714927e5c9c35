"""The recognisers' parts against their textbook forms."""

import copy
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from models.core.arrays import Rng
from models.core.labels import JAMMERS
from models.dsp.cutout import WINDOW_SAMPLES, CutOut
from models.dsp.devices import upload
from models.recognition import forests, modelfile
from models.recognition.hafrnet import HybridAttention, PrototypeNet
from models.recognition.inference import Fused, load_weights
from models.recognition.recognisers import SHIPPED, Recognisers, model_path
from models.recognition.windows import CHANNELS, windows
from models.simulation.air import example
from models.simulation.basics import white
from models.simulation.kinds import KINDS
from monitor.classify.window_tally import WINDOWS_PER_BATCH, WindowTally

_BATCH = 32
_BATCHES_IN_A_ROW = 8
_WINDOWS_PER_SIGNAL = 8
_BURST_SAMPLES, _BURSTS_IN_A_STEP = 4096, 16


class _PlainAttention(nn.Module):
    def __init__(self, attention: HybridAttention) -> None:
        super().__init__()
        self.attention = attention

    def forward(self, x: Tensor) -> Tensor:
        return x * self.attention.over_time(x.mean(1))[:, None] * self.attention.over_channels(x.mean(2))[:, :, None]


def _in_one_dimension(layer: Any) -> nn.Module:
    """The same weights in `Conv1d` and its kin, as the paper would be written down."""
    plain: nn.Module
    match layer:
        case nn.Conv2d():
            shape = (layer.kernel_size[1], layer.stride[1], int(layer.padding[1]))
            plain = nn.Conv1d(layer.in_channels, layer.out_channels, *shape, bias=False)
            plain.weight.data = layer.weight.data[:, :, 0].contiguous()
        case nn.BatchNorm2d():
            plain = nn.BatchNorm1d(layer.num_features)
            plain.load_state_dict(layer.state_dict())
        case nn.AvgPool2d():
            size, stride, padding = (int(np.ravel(n)[-1]) for n in (layer.kernel_size, layer.stride, layer.padding))
            plain = nn.AvgPool1d(size, stride, padding)
        case HybridAttention():
            plain = _PlainAttention(layer)
        case _:
            plain = layer
            for name, child in layer.named_children():
                setattr(plain, name, _in_one_dimension(child))
    return plain


def _median_seconds(work: list[Callable[[], object]], repeats: int) -> list[float]:
    """They take turns, so that a busy moment slows them alike. The first turn warms up."""
    seconds = np.empty((repeats + 1, len(work)))
    for turn, index in np.ndindex(seconds.shape):
        began = time.perf_counter()
        work[index]()
        seconds[turn, index] = time.perf_counter() - began
    return np.median(seconds[1:], axis=0).tolist()


@torch.inference_mode()
def hafrnet(rng: Rng, device: str, signals: int, repeats: int) -> dict[str, Any]:
    """The shipped network as it runs on every window, against plain single precision, on jammers from 0 to 30 dB."""
    network = PrototypeNet(CHANNELS, len(JAMMERS))
    load_weights(network, modelfile.section("network", modelfile.read(model_path(SHIPPED, "jamming"))[0]))
    plain = _in_one_dimension(copy.deepcopy(network.extractor.layers)).eval().to(device)
    fast = Fused(network.to(device).extractor)
    cuts = [example(rng, KINDS[JAMMERS[n % len(JAMMERS)]], rng.uniform(0, 30), 16384) for n in range(signals)]
    batches = upload([windows(cut.samples, _WINDOWS_PER_SIGNAL) for cut in cuts], device).split(_BATCH)
    labels = [torch.cat([network.logits(each(batch)).argmax(1) for batch in batches]) for each in (plain, fast)]
    plain_s, fast_s = _median_seconds([lambda: plain(batches[0]).cpu(), lambda: fast(batches[0]).cpu()], repeats)
    return {
        "batch": len(batches[0]),
        "precision": str(fast.precision).removeprefix("torch."),
        "windows_per_s": round(len(batches[0]) / fast_s),
        "times_plain": round(plain_s / fast_s, 2),
        "same_labels": round(float((labels[0] == labels[1]).float().mean()), 4),
    }


def forest(rng: Rng, repeats: int) -> dict[str, Any]:
    """One forest of the shipped size, on one example."""
    points = rng.standard_normal((1000, 32), np.float32)
    grown = forests.grow(points, 0)
    arrays, classes, trials = forests.Forests.of([grown]), np.zeros(len(points), int), 1.3 * points
    theirs_s, ours_s = _median_seconds(
        [lambda: grown.decision_function(trials[:1]), lambda: arrays.score(trials[:1], classes[:1])], repeats
    )
    difference = np.abs(arrays.score(trials, classes) - grown.decision_function(trials)).max()
    return {"times_scikit_learn": round(theirs_s / ours_s, 1), "largest_difference": float(f"{difference:.1e}")}


def burst_ms(rng: Rng, recognisers: Recognisers, repeats: int) -> float:
    """From a cut-out of 4,096 samples to both labels, in a batch of as many as a busy step has."""
    cuts = [CutOut(white(rng, _BURST_SAMPLES), 1.0, 0, False, 20.0) for _ in range(_BURSTS_IN_A_STEP)]
    return round(1e3 * _median_seconds([lambda: recognisers.classify(cuts)], repeats)[0] / len(cuts), 2)


def every_window_msps(rng: Rng, recognisers: Recognisers, repeats: int) -> float:
    tally, samples = WindowTally(recognisers), white(rng, WINDOWS_PER_BATCH[recognisers.device] * WINDOW_SAMPLES)

    def stream() -> None:
        for _ in range(_BATCHES_IN_A_ROW):
            tally.add(samples)
        assert sum(tally.take().values()) * WINDOW_SAMPLES == _BATCHES_IN_A_ROW * len(samples)

    return round(_BATCHES_IN_A_ROW * len(samples) / _median_seconds([stream], repeats)[0] / 1e6, 2)
