"""A scratch copy of a project, in which later files can be built on texts that are not saved."""

import json
import shutil
from pathlib import Path

_OVERRIDES = ".lake/package-overrides.json"


def copy_project(project: Path, copy: Path) -> None:
    """With what is built. Dependencies stay where they are, and the copy names them by path."""
    shutil.copytree(
        project, copy, ignore=shutil.ignore_patterns(".*"), ignore_dangling_symlinks=True
    )
    (copy / ".lake").mkdir()
    if (project / ".lake/build").is_dir():
        shutil.copytree(project / ".lake/build", copy / ".lake/build")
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
