"""Paths as callers give them."""

import os

PathLike = str | os.PathLike[str]
