"""HAFRNet as its paper runs it: on each 1024-sample window of the whole span, with nothing detected or cut out first.

Everything here runs on the network's device.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from models.core.arrays import IQ
from models.dsp.cutout import WINDOW_SAMPLES
from models.dsp.devices import upload
from models.dsp.kernels.traces import SLOPE_POINTS
from models.recognition.hafrnet import PrototypeNet

# Outliers are trained to favour no class, so a window is named only if one class outweighs all the others.
_LEAST_SCORE = 0.5


def _traces(step: Tensor) -> list[Tensor]:
    """As in `windows`, for a batch."""
    size = step.abs()
    amplitude = (size / (size.mean(dim=1, keepdim=True) + 1e-12)).sqrt()
    trust = amplitude.clamp(max=1)
    smoothed = torch.stack([step.roll(shift - SLOPE_POINTS // 2, 1) for shift in range(SLOPE_POINTS)]).sum(dim=0)
    slope = (smoothed.roll(-2, 1) * smoothed.roll(2, 1).conj()).angle()
    usual = (slope.abs() * size).sum(dim=1, keepdim=True) / (size.sum(dim=1, keepdim=True) + 1e-12) + 1e-6
    return [2 * amplitude - 1.5, 1.5 * trust * step.angle(), 2 * trust * (slope / (1.5 * usual)).tanh()]


def network_inputs(windows: Tensor) -> Tensor:
    """Complex [windows, 1024] to [windows, channels, 1024]. Each is taken as a cut-out of the whole span."""
    half = WINDOW_SAMPLES // 2
    windows = windows / windows.abs().amax(dim=1, keepdim=True).clamp(min=1e-30)
    x = torch.fft.ifft(
        torch.fft.ifftshift(functional.pad(torch.fft.fftshift(torch.fft.fft(windows), 1), (half, half)), 1)
    )
    step = x.roll(-1, 1) * x.conj()
    raw = x[:, half:-half]
    raw = raw * (raw.abs().square().mean(dim=1, keepdim=True) + 1e-12).rsqrt()
    whole = _traces(step[:, ::2] + step[:, 1::2])
    return torch.stack((raw.real, raw.imag, *_traces(step[:, half:-half]), *whole, *whole), dim=1).clamp(-4, 4)


@torch.inference_mode()
def count_classes(network: PrototypeNet, pieces: Sequence[IQ]) -> Tensor:
    """How many of the whole windows that the pieces make have each class; the last count is of those that have none."""
    windows = upload(pieces, network.prototypes.device).view(-1, WINDOW_SAMPLES)
    score, nearest = network.logits(network(network_inputs(windows))).softmax(dim=1).max(dim=1)
    classes = len(network.prototypes)
    labels = torch.where(score > _LEAST_SCORE, nearest, classes)
    # `bincount` would wait for the GPU.
    return (labels[:, None] == torch.arange(classes + 1, device=labels.device)).sum(dim=0)
