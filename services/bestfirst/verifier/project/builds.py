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
    cached: tuple[str, ...] = ()  # modules that Lake has taken from its cache, and left there

    @classmethod
    def read(cls, folders: Iterable[Path], files: Iterable[Path]) -> "Build":
        """Of the compiled modules in these folders, and of these further files."""
        times = {str(file): _changed(str(file)) for file in files}
        watched, unread = dict(times), [*map(str, folders)]
        cached, roots = [], [*unread]
        for folder in unread:
            watched[folder] = _changed(folder)  # before its entries, so that no change goes unseen
            with suppress(OSError):
                entries = list(os.scandir(folder))
                unread += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
                modules = [entry.path for entry in entries if _is_module(entry.name)]
                paths = {entry.path for entry in entries}
                traces = [
                    p for p in paths if p.endswith(".trace") and f"{p[:-6]}.olean" not in paths
                ]
                traces = [path for path in traces if f"{path[:-6]}.ilean" in paths]
                cached += [_module_name(path, roots) for path in traces]
                modules += traces
                times |= {module: _changed(module) for module in modules}
                watched |= {module: times[module] for module in modules[-1:]}
        lines = (f"{path} {time}\n" for path, time in sorted(times.items()) if time is not None)
        return cls(
            hashlib.sha256("".join(lines).encode()).hexdigest(), watched, tuple(sorted(cached))
        )

    def is_current(self) -> bool:
        return bool(self.digest) and all(_changed(p) == time for p, time in self.watched.items())


def _module_name(file: str, roots: list[str]) -> str:
    root = next(root for root in roots if file.startswith(root + os.sep))
    return ".".join(Path(file).relative_to(root).with_suffix("").parts)


def _is_module(name: str) -> bool:
    return ".olean" in name and not name.endswith(".hash")


def _changed(path: str) -> int | None:
    with suppress(OSError):
        return os.stat(path).st_mtime_ns  # noqa: PTH116 (there are thousands)
    return None
