"""A scratch copy of a project, in which files can be built on texts that are not saved."""

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from bestfirst.core.runtime.projects import OWN_FOLDER

_OVERRIDES = ".lake/package-overrides.json"
_LARGEST_COPY_BYTES = 2**20


def scratch_of(project: Path) -> Path:
    """The folder that holds the copies."""
    return project / OWN_FOLDER / "scratch"


def copy_project(
    project: Path, sources: Iterable[Path], copy: Path, *, frozen: bool = False
) -> Path:
    """Copies the sources, the small files beside them, and what is built. All else is linked.

    Dependencies stay where they are, and the copy names them by path. A `frozen` copy builds
    nothing, so it shares what is built.
    """
    own = set(sources)
    folders = {Path(), *(folder for file in own for folder in file.parents)}
    for folder in sorted(folders):
        (copy / folder).mkdir(parents=True, exist_ok=True)
        for entry in os.scandir(project / folder):
            name = folder / entry.name
            if name in own or (entry.is_file() and entry.stat().st_size <= _LARGEST_COPY_BYTES):
                if not entry.name.startswith("."):
                    shutil.copyfile(entry, copy / name)
            elif name not in folders and not entry.name.startswith("."):
                (copy / name).symlink_to(entry)
    (copy / ".lake").mkdir()
    if frozen:
        (copy / ".lake/build").symlink_to(project / ".lake/build")
    elif (project / ".lake/build").is_dir():
        shutil.copytree(project / ".lake/build", copy / ".lake/build", symlinks=True)
    _name_dependencies(project, copy)
    return copy


def _name_dependencies(project: Path, copy: Path) -> None:
    manifest = json.loads((project / "lake-manifest.json").read_bytes())
    packages = {each["name"]: each for each in manifest["packages"]}
    if (project / _OVERRIDES).is_file():
        overrides = json.loads((project / _OVERRIDES).read_bytes())["packages"]
        packages |= {each["name"]: each for each in overrides}
    for name, package in packages.items():
        if package["type"] == "git":
            folder = Path(manifest["packagesDir"], name.strip("«»"), package.get("subDir") or "")
            package |= {"type": "path", "dir": folder}
        package["dir"] = str(project / package["dir"])
    (copy / _OVERRIDES).write_text(json.dumps(manifest | {"packages": list(packages.values())}))
