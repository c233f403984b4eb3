"""Asks Lake what a project's files are compiled with."""

import json
import re
import tempfile
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from bestfirst.core.contracts.errors import ProjectError, SetupError
from bestfirst.core.lean_text.commands import imported_modules
from bestfirst.verifier.project.artifacts import with_artifacts
from bestfirst.verifier.project.builds import Build
from bestfirst.verifier.project.environment import Environment
from bestfirst.verifier.project.lake import lake, setup_file, unbuilt
from bestfirst.verifier.toolchain.find import Toolchain

# Before this release, `lean -D` takes only the options that Lean itself declares.
_ANY_OPTION = (4, 12)
_BUILT_IN = ("pp.", "autoImplicit", "relaxedAutoImplicit", "max", "synthInstance.")
_OLEAN_HEADER_BYTES = 80


def _either(name: str, *before_4_22: str) -> AliasChoices:
    return AliasChoices(name, AliasPath(*before_4_22))


class _Plugin(BaseModel):
    path: Path


class _Setup(BaseModel):
    name: str = "_stdin"
    options: dict[str, bool | int | str] = Field(
        {}, validation_alias=_either("options", "setupOptions")
    )
    dynlibs: list[Path] = Field([], validation_alias=_either("dynlibs", "paths", "loadDynlibPaths"))
    plugins: list[_Plugin | Path] = Field(
        [], validation_alias=_either("plugins", "paths", "pluginPaths")
    )
    modules: dict[str, Any] = Field({}, validation_alias="importArts")


def with_libraries(bare: Environment, project: Path) -> Environment:
    toolchain = bare.toolchain
    listed = lake(toolchain, project, "env", "printenv", "LEAN_PATH")
    folders = [project / part for part in listed.strip().split(":")]
    own = [path.resolve() for path in folders if not path.is_relative_to(toolchain.prefix)]
    return replace(bare, project=project, lean_path=tuple(own))


def in_project(bare: Environment, project: Path, file: Path | None = None) -> Environment:
    """For one of the project's files, or else for any text with the environment's header."""
    environment, toolchain = with_libraries(bare, project).as_built_now(), bare.toolchain
    try:
        setup = _ask(toolchain, project, file or bare.header)
    except SetupError as error:
        cause = _other_build(environment) or unbuilt(project)
        raise ProjectError(f"{cause}\n\n{error}") from None
    if file is None and (member := _library_member(environment, project)):
        with suppress(SetupError):  # a library that is out of date need not keep others from work
            setup.options = _ask(toolchain, project, member).options
    if file is None and (cached := environment.build.cached):
        with suppress(SetupError):
            setup.modules |= _ask(
                toolchain, project, "".join(f"import {m}\n" for m in cached)
            ).modules
    options = {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in setup.options.items()
        if toolchain.release >= _ANY_OPTION or name.startswith(_BUILT_IN)
    }
    dynlibs = tuple(project / path for path in setup.dynlibs)
    plugins = tuple(
        project / (each if isinstance(each, Path) else each.path) for each in setup.plugins
    )
    environment = replace(
        environment,
        module=setup.name,
        file=file and file.absolute(),
        options=tuple(options.items()),
        dynlibs=dynlibs,
        plugins=plugins,
        build=Build() if dynlibs or plugins else environment.build,
        ask_lake=partial(in_project, bare, project, file),
    ).as_built_now()
    return with_artifacts(environment, setup.modules) if environment.build.cached else environment


def _ask(toolchain: Toolchain, project: Path, subject: Path | str) -> _Setup:
    """About a file, or about a header that is in no file of the project."""
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(file := subject, str):
            (file := Path(scratch, "Header.lean")).write_text(str(subject), encoding="utf-8")
        return _Setup.model_validate_json(setup_file(toolchain, project, file, "--no-build"))


def _own_folders(environment: Environment, project: Path) -> list[Path]:
    return [
        folder for folder in environment.lean_path if folder.is_relative_to(project / ".lake/build")
    ]


def _library_member(environment: Environment, project: Path) -> Path | None:
    """A source of the `lean_lib` whose options a text gets: one that the header imports, if any."""
    names = imported_modules(environment.header)
    paths = [Path(*name.split(".")) for name in names]
    for folder in _own_folders(environment, project):
        traces = sorted(folder.glob("*.trace")) or sorted(folder.glob("*/*.trace"))
        paths += [trace.relative_to(folder) for trace in traces]
    sources = (project / path.with_suffix(".lean") for path in paths)
    return next((source for source in sources if source.is_file()), None)


def _other_build(environment: Environment) -> str | None:
    """An `.olean` file begins with the version and the commit of the Lean that wrote it."""
    toolchain = environment.toolchain
    ours = re.search(r"commit (\w+)", toolchain.commit)
    for folder in environment.lean_path if ours else ():
        if module := next(folder.rglob("*.olean"), None):
            with module.open("rb") as opened:
                header = opened.read(_OLEAN_HEADER_BYTES).decode("ascii", "replace")
            theirs = re.search(r"[0-9a-f]{40}", header)
            if ours and theirs and f"{toolchain.version}\0" in header and ours[1] not in theirs[0]:
                return (
                    f"{folder} was built by another build of Lean {toolchain.version}: commit "
                    f"{theirs[0][:12]}, while {toolchain.prefix} is {ours[1][:12]}. Set "
                    "BESTFIRST_LEAN to the `lean` that built it, or build it with this one."
                )
    return None
