"""Finds, reads and writes users' text files."""

import os
import shutil
import tempfile
from pathlib import Path

from bestfirst.core.contracts.errors import BadRequestError


def read_text(path: Path, *, exact: bool = False) -> str:
    """`exact` keeps line ends and a byte-order mark, for text that goes back to its file."""
    try:
        return path.read_bytes().decode() if exact else path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BadRequestError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise BadRequestError(
            f"{path}: not UTF-8 at byte {error.start}; save it as UTF-8"
        ) from None


def replace_text(path: Path, expected: str, text: str) -> None:
    """Atomically, through a link, and never over an edit that was made in the meantime."""
    target = path.resolve()
    try:
        if read_text(target, exact=True) != expected:
            raise OSError(0, "it changed during the search")
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            draft.write_bytes(text.encode())
            shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise BadRequestError(f"{path} was not written: {error.strerror}.") from None


def lean_files(folder: Path) -> list[Path]:
    """Without Lake's own, and without hidden folders, where dependencies live."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        own = [name for name in names if name.endswith(".lean") and not name.startswith(".")]
        found += [Path(parent, name) for name in own if name != "lakefile.lean"]
    return sorted(path for path in found if path.is_file())
