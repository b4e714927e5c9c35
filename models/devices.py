"""Choosing where the networks run, and getting work there."""

from collections.abc import Callable
from typing import TypeVar

import torch

from models.arrays import Array
from models.errors import ModelError

T = TypeVar("T")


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


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than single precision."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.cpu._is_avx512_bf16_supported()


def record(work: Callable[[], T]) -> tuple[torch.cuda.CUDAGraph, T]:
    """A CUDA graph of `work`, and the result that each replay fills again. `work` is also run, to warm up."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(2):
            work()
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        result = work()
    torch.cuda.current_stream().wait_stream(stream)
    return graph, result


def upload(array: Array, device: str | torch.device) -> torch.Tensor:
    """A copy on the device. On a GPU it goes through pinned memory, and the caller does not wait for it."""
    is_gpu = torch.device(device).type == "cuda"
    staged = torch.empty(array.shape, dtype=getattr(torch, array.dtype.name), pin_memory=is_gpu)
    staged.numpy()[...] = array
    return staged.to(device, non_blocking=True)
