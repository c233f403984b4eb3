"""Proving on a new toolchain, in the minutes that its worker takes to compile.

Lean interprets the required parts as soon as they are elaborated, so the final check is the same.
The native build runs in a process of its own, which goes on if the command that began it ends.
"""

import asyncio
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from rich.console import Console

from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.runtime import conda, pruning
from bestfirst.core.settings import Settings
from bestfirst.verifier.environments import programs
from bestfirst.verifier.environments.parts import PARTS, run_self_tests
from bestfirst.verifier.processes.process import give_way
from bestfirst.verifier.project.environment import Environment
from bestfirst.verifier.toolchain.find import Toolchain, run

# The module of each program, and what a script adds to it.
_PROGRAMS = {
    "worker": ("Bestfirst.Worker", "def main := Worker.main []"),
    "checker": ("Checker", ""),
}
_IMPORT = re.compile(r"^import (\S+)$", re.MULTILINE)
_WARNING = "The worker is still being compiled for this Lean, so only its basic steps are on."


class FirstBuild:
    """The native build that runs behind an interpreted worker."""

    def __init__(self, toolchain: Toolchain, settings: Settings) -> None:
        self._toolchain, self._settings = toolchain, settings
        self._builder = _builder(toolchain, settings.cache_dir)

    @property
    def progress(self) -> float | None:
        """The share that is done, or None once the build has ended."""
        if self._builder.poll() is not None:
            return None
        return programs.share_built(programs.package_folder(self._toolchain, self._settings))

    async def finished(self, early: Environment) -> Environment:
        """The same environment, with what the build has made."""
        quiet = Console(quiet=True)
        built = await asyncio.to_thread(
            programs.on_toolchain, self._toolchain, self._settings, quiet
        )
        return replace(
            early,
            programs=built.programs,
            indexes=built.indexes,
            parts_off=built.parts_off,
            questions_off=built.questions_off,
            warnings=(*built.warnings, *(each for each in early.warnings if each != _WARNING)),
            is_interpreted=False,
        )


def at_once(toolchain: Toolchain, settings: Settings, console: Console) -> Environment:
    """An interpreted worker if there is no native one yet, and else what `on_toolchain` gives."""
    native = programs.programs_folder(toolchain, settings)
    if not programs.wants_worker(toolchain, settings) or conda.is_complete(native):
        return programs.on_toolchain(toolchain, settings, console)
    pruning.mark_used(folder := Path(f"{native}-interpreted"))
    early = replace(
        programs.without_worker(toolchain, settings),
        programs=folder,
        parts_off=tuple(PARTS),
        questions_off=tuple(question for part in PARTS.values() for question in part.questions),
        warnings=(_WARNING,),
        is_interpreted=True,
    )

    def make() -> None:
        console.print(f"Setting up for Lean {toolchain.version}: under a minute, once.")
        with console.status("Elaborating the worker"), ThreadPoolExecutor() as threads:
            list(threads.map(partial(_write_program, toolchain, folder), _PROGRAMS))
        with console.status("Testing the worker"):
            tests = run_self_tests(early, ())
        if tests.failed or tests.unfinished:
            raise SetupError("The interpreted worker fails its self-test.")

    try:
        conda.make_once(folder, console, make)
    except SetupError:  # the native build says what is wrong, if anything is
        return programs.on_toolchain(toolchain, settings, console)
    _builder(toolchain, settings.cache_dir)
    return early


def _write_program(toolchain: Toolchain, folder: Path, name: str) -> None:
    """Its modules become one, since importing Lean again for each would double the time."""
    (module, main), lean, whole = _PROGRAMS[name], toolchain.prefix / "bin/lean", f"Whole{name}"
    sections = (f"section\n{_IMPORT.sub('', text)}\nend" for text in _sources(module).values())
    (folder / f"{whole}.lean").write_text("\n".join(["import Lean", *sections, main]), "utf-8")
    run([lean, "-o", f"{whole}.olean", f"{whole}.lean"], folder, toolchain.variables)
    (script := folder / f"{name}.lean").write_text(f"import {whole}\n", "utf-8")
    command = shlex.join(map(str, [lean, "--run", script]))
    lines = ["#!/bin/sh", f"export OWN_LEAN_PATH={shlex.quote(str(folder))}"]
    lines += [f'LEAN_PATH="$OWN_LEAN_PATH${{LEAN_PATH:+:}}$LEAN_PATH" exec {command} "$@"', ""]
    (folder / name).write_text("\n".join(lines), "utf-8")
    (folder / name).chmod(0o755)


def _sources(module: str) -> dict[str, str]:
    """The text of the module, after those of our own that it imports."""
    text = programs.SOURCES.joinpath(*module.split(".")).with_suffix(".lean").read_text("utf-8")
    own = [name for name in _IMPORT.findall(text) if name.startswith("Bestfirst.")]
    return {key: each for name in own for key, each in _sources(name).items()} | {module: text}


@cache
def _builder(toolchain: Toolchain, cache_dir: Path) -> "subprocess.Popen[bytes]":
    builder = subprocess.Popen(
        [sys.executable, "-m", __name__, toolchain.prefix, cache_dir.absolute()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=os.sep,
        start_new_session=True,
    )
    give_way(builder.pid)
    return builder


if __name__ == "__main__":
    own = Settings.model_construct(cache_dir=Path(sys.argv[2]), lean_backend="worker")
    programs.on_toolchain(Toolchain.at(Path(sys.argv[1])), own, Console(quiet=True))
