"""The data files that a project's file names, as with `include_str` or `bv_check`.

Lean may read these and nothing else of the project, which can hold secrets. Only the text on disk
counts, so neither a request nor a model can add one.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

_LITERAL = r'"[^"\\\n\0]{1,255}"'
# A path can be written in parts: `".." / "data.txt"`. A match is tried at every quotation mark.
_PATH = re.compile(rf"(?=({_LITERAL}(?:\s*/\s*{_LITERAL}){{0,16}}))")
_MOST_FILES = 1000  # bubblewrap limits the number of its arguments


def data_files(file: Path, project: Path) -> tuple[tuple[Path, int], ...]:
    """Each with the time of its last change. A hidden file, or one outside the project, is none."""
    found: dict[Path, int] = {}
    try:
        text = file.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ()
    for written in set(_PATH.findall(text)):
        path = Path(os.path.normpath(file.parent.joinpath(*written.split('"')[1::2])))
        with suppress(OSError, ValueError):
            if path.is_file():
                parts = path.resolve().relative_to(project.resolve()).parts
                if not any(part.startswith(".") for part in parts):
                    found[path] = path.stat().st_mtime_ns
    return tuple(sorted(found.items())[:_MOST_FILES])
