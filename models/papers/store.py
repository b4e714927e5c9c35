"""Work that is kept on disk, so that an interrupted experiment resumes, and shared among the cores."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import torch
from joblib import Parallel, delayed

from models.core.arrays import Array
from models.recognition import modelfile

# In the name of the work folder. Raise it with any change that would alter what is kept.
VERSION = 1
# The experiments keep the features with which their figures were measured.
FEATURES_VERSION = 1

Advance = Callable[[int], None]
Stage = Callable[[str, int], Advance]
Arrays = dict[str, Array]
Result = dict[str, Any]


def kept(path: Path, make: Callable[[], Arrays]) -> Arrays:
    if not path.exists():
        modelfile.write(path, make(), {})
    return modelfile.read(path)[0]


def in_parallel(function: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
    """The results in order, from as many processes as PyTorch has threads."""
    return Parallel(torch.get_num_threads(), return_as="generator")(delayed(function)(*each) for each in arguments)
