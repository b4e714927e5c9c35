"""The bandwatch engine and its command line."""

import sys
from pathlib import Path

from monitor.core.shadowing import shadowing

if _problem := shadowing("models"):
    # The command cannot catch this: Python imports the package before any of the command's code runs.
    if Path(sys.argv[0]).stem == "bandwatch" or (sys.argv[0] == "-m" and __name__ in sys.orig_argv):
        print(f"bandwatch: {_problem}", file=sys.stderr)
        sys.exit(2)
    raise ImportError(_problem)
