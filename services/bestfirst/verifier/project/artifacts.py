"""Gives the modules in Lake's artifact cache the paths at which Lean looks for them."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from bestfirst.core.runtime import conda, pruning
from bestfirst.verifier.project.environment import Environment

Files = str | list["Files"] | None  # their nesting differs between versions of Lake


def with_artifacts(environment: Environment, modules: Mapping[str, Files]) -> Environment:
    """With a folder of links first on its path.

    Lean takes a library from the first folder that has any of it, so the rest is linked there too.
    """
    assert environment.links
    links = {
        Path(*name.replace("«", "").replace("»", "").split(".")).with_suffix(
            "".join(file.suffixes)
        ): file
        for name, files in modules.items()
        for file in _flattened(files)
        if not any(file.is_relative_to(folder) for folder in environment.lean_path)
    }
    if not links:
        return environment
    artifacts = tuple({file.parent: None for file in links.values()})
    roots = {path.parts[0].partition(".")[0] for path in links}
    for folder in environment.lean_path:
        for root in roots:
            built = (*folder.glob(f"{root}.*"), *(folder / root).rglob("*.*"))
            links = {file.relative_to(folder): file for file in built} | links
    farm = environment.links / hashlib.sha256(repr(sorted(links.items())).encode()).hexdigest()[:16]

    def link() -> None:
        for path, file in links.items():
            (farm / path).parent.mkdir(parents=True, exist_ok=True)
            (farm / path).symlink_to(file)

    pruning.mark_used(farm)
    conda.make_once(farm, Console(quiet=True), link)
    pruning.prune(environment.links)
    return replace(environment, lean_path=(farm, *environment.lean_path), artifacts=artifacts)


def _flattened(files: Files) -> Iterator[Path]:
    if isinstance(files, str):
        yield Path(files)
    else:
        yield from (file for part in files or () for file in _flattened(part))
