"""Starting one of our own modules as a child process."""

import os
import subprocess
import sys
from typing import Any


def start_module(module: str, *arguments: str, **popen_options: Any) -> "subprocess.Popen[Any]":
    """Run `python -m module` in a fresh interpreter, which inherits no threads and imports what this one would.

    `-P` keeps the working folder off the import path, since a user's own `models` or `monitor` may be there. The child
    gets a session of its own, so Ctrl-C reaches only the parent, which then stops it in order.
    """
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,
        **popen_options,
    )
