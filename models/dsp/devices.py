"""Choosing where the networks run, and getting work there."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import numpy as np
import torch

from models.core.arrays import Array
from models.core.errors import ModelError

T = TypeVar("T")

logger = logging.getLogger(__name__)

_this_thread = threading.local()


def choose_device(name: str) -> torch.device:
    """`auto` takes CUDA where there is a GPU that can run this PyTorch."""
    if name not in ("auto", "cpu", "cuda"):
        raise ModelError(f"There is no device {name!r}. Choose auto, cpu or cuda.")
    if name == "cpu":
        return torch.device("cpu")
    if not torch.cuda.is_available():
        cause = "finds no NVIDIA GPU" if torch.version.cuda else "was built without CUDA"
    elif failure := _gpu_failure():
        cause = f"cannot run on this GPU ({failure})"
        if name == "auto":
            logger.warning("PyTorch %s %s, so the processor is used.", torch.__version__, cause)
    else:
        return torch.device("cuda")
    if name == "cuda":
        raise ModelError(f"--device cuda was asked for, but PyTorch {torch.__version__} {cause}. Use --device cpu.")
    return torch.device("cpu")


def _gpu_failure() -> str | None:
    """PyTorch calls a GPU available even if it has no kernels for that generation, or the GPU's memory is full."""
    try:
        ones = torch.ones(2, 2, device="cuda")
        (ones @ ones).sum().item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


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


def own_stream(device: str) -> AbstractContextManager[object]:
    """On a GPU, work within it overlaps with that of other threads."""
    if device != "cuda":
        return nullcontext()
    if not hasattr(_this_thread, "stream"):
        _this_thread.stream = torch.cuda.Stream()
    return torch.cuda.stream(_this_thread.stream)


def upload(pieces: Sequence[Array], device: str | torch.device) -> torch.Tensor:
    """The pieces joined, on the device. To a GPU they go through pinned memory, and the caller does not wait."""
    shape, is_gpu = (sum(map(len, pieces)), *pieces[0].shape[1:]), torch.device(device).type == "cuda"
    staged = torch.empty(shape, dtype=getattr(torch, pieces[0].dtype.name), pin_memory=is_gpu)
    np.concatenate(pieces, out=staged.numpy())
    return staged.to(device, non_blocking=True)


def download(tensor: torch.Tensor) -> Callable[[], Array]:
    """Start the copy. The function waits for it, but not for work that was asked for later."""
    copy, done = tensor.to("cpu", non_blocking=True), torch.cuda.Event() if tensor.is_cuda else None
    if done:
        done.record()

    def wait() -> Array:
        if done:
            done.synchronize()
        return copy.numpy()

    return wait
