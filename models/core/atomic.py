"""Files that appear whole or not at all."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path

DRAFT_SUFFIX = ".part"


def write_atomically(contents: Mapping[Path, bytes], mode: int = 0o666) -> None:
    """Replace these files, in this order, once all of them are on the disk. Several processes may do so at once.

    A failure leaves the old files as they were. A kill can leave a draft, whose name ends in `DRAFT_SUFFIX`.
    The files have the permissions `mode`, less the umask, from their first byte on.
    """
    drafts = {path: path.with_name(f"{path.name}.{os.getpid()}{DRAFT_SUFFIX}") for path in contents}
    try:
        for path, draft in drafts.items():
            with open(draft, "wb", opener=partial(os.open, mode=mode)) as file:
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
