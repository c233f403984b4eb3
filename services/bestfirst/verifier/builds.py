"""Tells one build of a set of libraries from the next, without reading through them each time."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Build:
    """It watches each folder and one module in it, by when they last changed.

    Lake replaces a module's files, which changes their folder. A build that is copied over another
    is written into the files instead, and the one module shows that.
    """

    digest: str = ""
    watched: Mapping[str, int | None] = field(default_factory=dict, compare=False)

    @classmethod
    def read(cls, folders: Iterable[Path], files: Iterable[Path]) -> "Build":
        """Of the compiled modules in these folders, and of these further files."""
        times = {str(file): _changed(str(file)) for file in files}
        watched, unread = dict(times), [*map(str, folders)]
        for folder in unread:
            watched[folder] = _changed(folder)  # before its entries, so that no change goes unseen
            with suppress(OSError):
                entries = list(os.scandir(folder))
                unread += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
                modules = [entry.path for entry in entries if _is_module(entry.name)]
                times |= {module: _changed(module) for module in modules}
                watched |= {module: times[module] for module in modules[-1:]}
        lines = (f"{path} {time}\n" for path, time in sorted(times.items()) if time is not None)
        return cls(hashlib.sha256("".join(lines).encode()).hexdigest(), watched)

    def is_current(self) -> bool:
        return bool(self.digest) and all(_changed(p) == time for p, time in self.watched.items())


def _is_module(name: str) -> bool:
    return ".olean" in name and not name.endswith(".hash")


def _changed(path: str) -> int | None:
    with suppress(OSError):
        return os.stat(path).st_mtime_ns  # noqa: PTH116 (there are thousands)
    return None
