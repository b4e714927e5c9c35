"""Choosing where the networks run."""

import torch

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
