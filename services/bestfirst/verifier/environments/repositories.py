"""Clones and traces a repository that the operator lists, once for each commit."""

import hashlib
import shutil
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from rich.console import Console

from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.runtime import conda
from bestfirst.core.settings import Settings
from bestfirst.verifier.environments.programs import on_toolchain
from bestfirst.verifier.project.environment import Environment
from bestfirst.verifier.project.setup import in_project, with_libraries
from bestfirst.verifier.toolchain.find import project_toolchain, run

_TRACER = Path(__file__).parents[1] / "backends/dojo/tracer.py"


def traced_environment(url: str, commit: str, settings: Settings, console: Console) -> Environment:
    if find_spec("lean_dojo") is None:
        raise SetupError("`repositories` needs the extra: pip install '.[dojo]'")
    identity = hashlib.sha256(_TRACER.read_bytes() + url.encode()).hexdigest()[:16]
    folder = settings.cache_dir / "dojo" / f"{commit}-{identity}"
    clone, traced = folder / "clone/repository", folder / "repository"

    def trace() -> None:
        console.print(f"Tracing {url} at {commit} with LeanDojo, once. It builds the project.")
        run(["git", "clone", "--no-checkout", "--", url, clone])
        run(["git", "checkout", "-B", "traced", commit], clone)
        variables = project_toolchain(clone, settings, console).variables
        run([sys.executable, "-I", _TRACER, clone], folder, variables)
        shutil.rmtree(clone.parent)

    conda.make_once(folder, console, trace)
    toolchain = project_toolchain(traced, settings, console)
    bare = replace(on_toolchain(toolchain, settings, console), traced=traced)
    return in_project(bare, traced) if bare.programs else with_libraries(bare, traced)
