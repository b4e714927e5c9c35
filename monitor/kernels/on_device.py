"""Rows of power spectra on any torch device."""

import torch

from models.arrays import IQ, Array
from models.devices import upload


def device_rows(samples: IQ, window: Array, frames_per_row: int, device: str = "cpu") -> Array:
    """As `fused_rows`, for a window of any even length. The samples must fill a row."""
    bins = len(window)
    frames = upload(samples, device).unfold(0, bins, bins // 2)
    frames = frames[: len(frames) // frames_per_row * frames_per_row] * upload(window, device)
    squares = torch.view_as_real(torch.fft.fft(frames)).square_()
    return squares.view(-1, frames_per_row, bins, 2).mean(dim=1).sum(dim=2).cpu().numpy()
