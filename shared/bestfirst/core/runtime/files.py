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


def write_durably(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def replace_text(path: Path, expected: str, text: str) -> None:
    """Writes through a link, and never over a read-only file or an edit made in the meantime.

    The file is replaced atomically, unless that would change its owner or cut a hard link.
    """
    target = path.resolve()
    try:
        old = target.stat()
        if not (old.st_mode & 0o222 and os.access(target, os.W_OK)):
            raise OSError(0, "it is read-only")
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as scratch:
            write_durably(draft := Path(scratch, target.name), text.encode())
            shutil.copymode(target, draft)
            new = draft.stat()
            if target.read_bytes() != expected.encode():
                raise OSError(0, "it changed just now")
            if (old.st_nlink, old.st_uid, old.st_gid) == (1, new.st_uid, new.st_gid):
                draft.replace(target)
            else:
                write_durably(target, text.encode())
    except OSError as error:
        raise BadRequestError(f"{path} was not written: {error.strerror}.") from None


def lean_files(folder: Path) -> list[Path]:
    """The sources under a folder, through links too. Hidden folders hold dependencies."""
    found = []
    above = {str(folder): {folder.resolve()}}  # a link to one of these would lead in a circle
    for parent, folders, names in os.walk(folder, followlinks=True):
        way = above.pop(parent)
        real = {name: Path(parent, name).resolve() for name in folders if not name.startswith(".")}
        folders[:] = [n for n, to in real.items() if not any(p.is_relative_to(to) for p in way)]
        above |= {os.path.join(parent, n): way | {real[n]} for n in folders}  # noqa: PTH118
        own = [name for name in names if name.endswith(".lean") and not name.startswith(".")]
        found += [Path(parent, name) for name in own if name != "lakefile.lean"]
    return sorted(path for path in found if path.is_file())
