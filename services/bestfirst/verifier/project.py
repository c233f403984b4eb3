"""Asks Lake what a project's files are compiled with."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from bestfirst.core.contracts.errors import ProjectError, SetupError
from bestfirst.verifier.environment import Environment
from bestfirst.verifier.lake import lake, unbuilt

_LAKEFILES = ("lakefile.lean", "lakefile.toml")


class _Plugin(BaseModel):
    path: Path


class _Setup(BaseModel):
    name: str
    options: dict[str, bool | int | str] = {}
    dynlibs: list[Path] = []
    plugins: list[_Plugin | Path] = []


def project_of(file: Path) -> Path | None:
    return next((folder for folder in file.resolve().parents if is_project(folder)), None)


def is_project(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _LAKEFILES)


def with_libraries(bare: Environment, project: Path) -> Environment:
    toolchain = bare.toolchain
    listed = lake(toolchain, project, "env", "printenv", "LEAN_PATH")
    folders = [project / part for part in listed.strip().split(":")]
    own = [path.resolve() for path in folders if not path.is_relative_to(toolchain.prefix)]
    return replace(bare, lean_path=tuple(own))


def in_project(bare: Environment, project: Path, file: Path | None = None) -> Environment:
    """For one of the project's files, or else for any text with the environment's header."""
    environment, toolchain = with_libraries(bare, project), bare.toolchain
    with tempfile.TemporaryDirectory() as scratch:
        if file is None:
            (file := Path(scratch, "Header.lean")).write_text(bare.header, encoding="utf-8")
        try:
            reply = lake(toolchain, project, "setup-file", str(file), "--no-build", "--no-cache")
            setup = _Setup.model_validate_json(reply)
        except SetupError as error:
            raise ProjectError(f"{unbuilt(project)}\n\n{error}") from None
    options = {
        name: v if isinstance(v, str) else json.dumps(v) for name, v in setup.options.items()
    }
    return replace(
        environment,
        module=setup.name,
        options=tuple(options.items()),
        dynlibs=tuple(setup.dynlibs),
        plugins=tuple(each if isinstance(each, Path) else each.path for each in setup.plugins),
    ).as_built_now()
