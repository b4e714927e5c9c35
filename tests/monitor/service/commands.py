"""Runs `bandwatch` as a user does."""

import re
import subprocess
import sys
from contextlib import contextmanager

PATIENCE_S = 90
COMMAND = [sys.executable, "-m", "monitor"]


def bandwatch(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=PATIENCE_S, **options
    )


@contextmanager
def started(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def sensor(*arguments):
    """`bandwatch run` on a free port. Yields the process and its endpoint."""
    with started("run", *arguments, "--publish", "tcp://127.0.0.1:*", "--sensor", "roof") as process:
        for line in process.stderr:
            if found := re.search(r"Publishing on (tcp://[\d.]+:\d+)", line):
                yield process, found[1]
                return
        raise AssertionError(f"it never published, and exited with {process.wait()}")


def assert_refused(result, *words):
    assert result.returncode == 2, result.stderr
    assert len(result.stderr.strip().splitlines()) == 1, result.stderr
    for word in words:
        assert word in result.stderr
