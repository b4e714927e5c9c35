"""Rows of power spectra on any torch device."""

from collections.abc import Sequence

import torch

from models.core.arrays import IQ, Array
from models.dsp.devices import download, own_stream, upload


def device_rows(runs: Sequence[IQ], window: Array, frames_per_row: int, device: str = "cpu") -> Array:
    """As `fused_rows`, for a window of any even length. Each run begins with the last half frame of the one before."""
    bins = len(window)
    with own_stream(device):
        frames = upload([runs[0], *(run[bins // 2 :] for run in runs[1:])], device).unfold(0, bins, bins // 2)
        frames = frames[: len(frames) // frames_per_row * frames_per_row] * upload([window], device)
        power = torch.fft.fft(frames).abs().square_()
        return download(power.view(-1, frames_per_row, bins).mean(dim=1))()
