"""Choosing where the networks run."""

import torch

from models.arrays import Array
from models.errors import ModelError


def choose_device(name: str) -> torch.device:
    """`auto` takes CUDA where there is one."""
    if name not in ("auto", "cpu", "cuda"):
        raise ModelError(f"There is no device {name!r}. Choose auto, cpu or cuda.")
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        cause = "finds no NVIDIA GPU" if torch.version.cuda else "was built without CUDA"
        raise ModelError(f"--device cuda was asked for, but PyTorch {torch.__version__} {cause}. Use --device cpu.")
    return torch.device("cpu")


def upload(array: Array, device: str | torch.device) -> torch.Tensor:
    """A copy on the device. On a GPU it goes through pinned memory, and the caller does not wait for it."""
    is_gpu = torch.device(device).type == "cuda"
    staged = torch.empty(array.shape, dtype=getattr(torch, array.dtype.name), pin_memory=is_gpu)
    staged.numpy()[...] = array
    return staged.to(device, non_blocking=True)
