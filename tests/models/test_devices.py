"""Which device is chosen, over stand-ins for a GPU."""

import pytest
import torch

from models.core.errors import ModelError
from models.dsp.devices import choose_device

TOO_OLD = "CUDA error: no kernel image is available for execution on the device"


def test_a_gpu_that_works_is_taken(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda *shape, device: torch.full(shape, 1.0))
    assert [choose_device(name).type for name in ("auto", "cuda", "cpu")] == ["cuda", "cuda", "cpu"]


def test_with_no_gpu_auto_is_the_processor_in_silence(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert (choose_device("auto").type, caplog.text) == ("cpu", "")
    with pytest.raises(ModelError, match="--device cpu"):
        choose_device("cuda")


@pytest.mark.parametrize("kind", [RuntimeError, torch.OutOfMemoryError, torch.cuda.DeferredCudaCallError])
def test_a_gpu_that_cannot_run_this_torch_is_passed_over_with_the_reason(monkeypatch, caplog, kind):
    def fail(*shape, device):
        raise kind(f"{TOO_OLD}\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    assert choose_device("auto").type == "cpu"
    assert f"({TOO_OLD}), so the processor is used" in caplog.text
    with pytest.raises(ModelError, match=rf"\({TOO_OLD}\)\. Use --device cpu"):
        choose_device("cuda")
