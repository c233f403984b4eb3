"""Finds the Lake project around a path.

It uses only the standard library, since the tactic waits for these imports on every use.
"""

import os
from pathlib import Path

LAKEFILES = ("lakefile.lean", "lakefile.toml")
OWN_FOLDER = Path(".lake/bestfirst")  # in a project


def is_project(folder: Path) -> bool:
    return any((folder / name).is_file() for name in LAKEFILES)


def locate(path: Path) -> tuple[Path | None, Path]:
    """The project that holds a file or a folder, and the path's absolute name in that project.

    A link inside a project belongs to that project, as it does for Lake, wherever it leads.
    """
    for whole in (Path(os.path.abspath(path)), path.resolve()):  # noqa: PTH100 (it keeps links)
        if folder := next(filter(is_project, [whole, *whole.parents]), None):
            return folder.resolve(), folder.resolve() / whole.relative_to(folder)
    return None, path.resolve()


def project_around(path: Path) -> Path | None:
    return locate(path)[0]
