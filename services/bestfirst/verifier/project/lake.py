"""Runs Lake, but only where that cannot harm the project.

Every Lake command first brings the dependencies into line with the manifest. It clones a missing
package, and checks out the listed commit of one that is at another. If git cannot read a package,
Lake deletes the folder, with any edits in it, and clones it again.
"""

import subprocess
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from bestfirst.core.contracts.errors import UNBUILT, ProjectError, SetupError
from bestfirst.core.lean_text.commands import imported_modules
from bestfirst.core.runtime.files import read_text
from bestfirst.verifier.toolchain.find import Toolchain, run

_READS_HEADERS = (4, 22)  # the release from which Lake reads a file's imports itself


class _Package(BaseModel):
    type: str
    name: str
    rev: str | None = None


class _Manifest(BaseModel):
    folder: str | None = Field(None, alias="packagesDir")
    packages: list[_Package] = []


def lake(toolchain: Toolchain, project: Path, *words: str) -> str:
    require_packages(toolchain, project)
    try:
        return run([toolchain.prefix / "bin/lake", *words], project, _variables(toolchain))
    except SetupError as error:
        raise ProjectError(str(error)) from None


def setup_file(toolchain: Toolchain, project: Path, file: Path, *flags: str) -> str:
    """What the file is compiled with, as JSON."""
    imports = imported_modules(read_text(file)) if toolchain.release < _READS_HEADERS else []
    return lake(toolchain, project, "setup-file", str(file), *imports, *flags)


def lake_log(toolchain: Toolchain, project: Path, *words: str) -> tuple[bool, str]:
    """Whether the command succeeded, and all that it printed."""
    require_packages(toolchain, project)
    done = subprocess.run(
        [toolchain.prefix / "bin/lake", *words],
        cwd=project,
        env=_variables(toolchain),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if done.returncode < 0:
        raise SetupError(f"Lake was ended by signal {-done.returncode}.")
    return not done.returncode, done.stdout.decode(errors="replace")


def _variables(toolchain: Toolchain) -> dict[str, str]:
    return toolchain.variables | {"LAKE_NO_CACHE": "true"}  # an old Lake refuses the flag


def prepare_to_build(toolchain: Toolchain, project: Path) -> None:
    """Raises if a build would have to fetch a dependency, or to compile all of Mathlib."""
    _write_first_manifest(toolchain, project)
    require_packages(toolchain, project)
    manifest = _read(project / "lake-manifest.json") or _Manifest()
    mathlib = project / (manifest.folder or "") / "mathlib"
    is_fetched = any(each.name == "mathlib" and each.type == "git" for each in manifest.packages)
    if is_fetched and mathlib.is_dir() and not any(mathlib.glob(".lake/build/lib/**/Mathlib")):
        raise ProjectError(
            f"Mathlib is not built in {project}, and compiling it takes hours. "
            "Run `lake exe cache get` there first."
        )


def _write_first_manifest(toolchain: Toolchain, project: Path) -> None:
    """A new project has none. With no dependency, Lake writes one and has nothing to fetch."""
    lakefiles = [file.read_bytes() for file in project.glob("lakefile.*") if file.is_file()]
    if not (project / "lake-manifest.json").exists() and b"require" not in b"".join(lakefiles):
        with suppress(SetupError):
            run([toolchain.prefix / "bin/lake", "env", "true"], project, toolchain.variables)


def unbuilt(project: Path) -> str:
    return (
        f"The project {project} {UNBUILT}. Run `lake build` there "
        "(with Mathlib, `lake exe cache get` first)."
    )


def require_packages(toolchain: Toolchain, project: Path) -> None:
    """Makes the test that Lake will make: each git package's `HEAD` is the manifest's commit."""
    manifest = _read(project / "lake-manifest.json")
    if manifest is None:
        raise ProjectError(unbuilt(project))
    overrides = _read(project / ".lake/package-overrides.json") or _Manifest()
    packages = {_folder_name(each): each for each in (*manifest.packages, *overrides.packages)}
    for name, package in packages.items():
        if package.type != "git":
            continue
        if manifest.folder is None or not (folder := project / manifest.folder / name).is_dir():
            raise ProjectError(unbuilt(project))
        if fault := _fault(toolchain, folder, package):
            raise ProjectError(
                f"The dependency {name} in {folder} is not as lake-manifest.json says: {fault}\n"
                "Lake would replace it, and any edits in it, so it was not started. If the folder "
                f"has another owner, run `git config --global --add safe.directory {folder}`. "
                "Otherwise save your edits and run `lake build`, or require it by `path`."
            )


def _read(file: Path) -> _Manifest | None:
    try:
        return _Manifest.model_validate_json(file.read_bytes())
    except FileNotFoundError:
        return None
    except (OSError, ValidationError):
        raise ProjectError(f"{file} cannot be read as Lake's list of packages.") from None


def _folder_name(package: _Package) -> str:
    return package.name.replace("«", "").replace("»", "")


def _fault(toolchain: Toolchain, folder: Path, package: _Package) -> str | None:
    asked = ["git", "rev-parse", "--verify", "--end-of-options", "HEAD"]
    try:
        head = run(asked, folder, toolchain.variables).strip()
    except SetupError as error:
        return f"git cannot read it. {error}"
    if head == package.rev:
        return None
    if not (folder / ".git").exists():  # git has answered for a repository around it
        return "git cannot read it, since it has no .git."
    return f"it is at the commit {head}, and not at {package.rev}."
