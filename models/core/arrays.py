"""Names for the array types that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

IQ = NDArray[np.complex64]
Array = NDArray[Any]
Rng = np.random.Generator
