"""Sets up the environments that a service offers, and notices when one is built again."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from rich.console import Console

from bestfirst.core.contracts.errors import BadRequestError, ProjectError, SetupError
from bestfirst.core.contracts.verifier import Source
from bestfirst.core.runtime.projects import is_project
from bestfirst.core.settings import Settings
from bestfirst.verifier.environments.first_use import FirstBuild, at_once
from bestfirst.verifier.environments.programs import on_toolchain
from bestfirst.verifier.environments.repositories import traced_environment
from bestfirst.verifier.project.environment import Environment
from bestfirst.verifier.project.setup import in_project
from bestfirst.verifier.toolchain.find import (
    ensure_toolchain,
    project_toolchain,
)

log = logging.getLogger(__name__)

# None is the service's own, and a pair is a repository at a commit.
Key = str | tuple[str, str] | None


class Environments:
    def __init__(
        self,
        default: Environment,
        others: Mapping[Key, Environment] = {},
        failures: Mapping[Key, SetupError] = {},
        settings: Settings | None = None,  # with which the interpreted ones were made
    ) -> None:
        self._settings = settings
        self._all: dict[Key, Environment] = {None: default, **others}
        self._failures = failures

    @property
    def default(self) -> Environment:
        return self._all[None]

    @property
    def names(self) -> list[str]:
        return sorted(key for key in {*self._all, *self._failures} if isinstance(key, str))

    def of(self, source: Source) -> Environment:
        if error := self._failures.get(_key(source)):
            kind = ProjectError if isinstance(error, ProjectError) else SetupError
            raise kind(f"The environment could not be set up. Mend it and restart. {error}")
        if found := self._all.get(_key(source)):
            return found
        if source.theorem:
            raise BadRequestError("That repository and commit are not listed (repositories).")
        raise BadRequestError(f"There is no environment named `{source.environment}`.")

    @property
    def build_progress(self) -> float | None:
        """The share that is done of the workers that are still being compiled, if any is."""
        shares = (build.progress for _, build in self._first_builds())
        return min((share for share in shares if share is not None), default=None)

    async def adopt_builds(self) -> list[Environment]:
        """Moves to the native workers that are ready. Returns the environments they replace."""
        replaced = []
        for key, build in self._first_builds():
            if build.progress is None and (early := self._all[key]).is_interpreted:
                self._all[key] = await build.finished(early)
                replaced.append(early)
        return replaced

    def _first_builds(self) -> list[tuple[Key, FirstBuild]]:
        return [
            (key, FirstBuild(each.toolchain, self._settings))
            for key, each in self._all.items()
            if each.is_interpreted and self._settings
        ]

    async def refresh(self, source: Source) -> Environment | None:
        """Returns the environment that has gone out of date, if the source's has."""
        old = self.of(source)
        if not old.lean_path or old.traced:
            return None
        new = self._all[_key(source)] = await asyncio.to_thread(old.as_built_now)
        return old if new != old else None


def _key(source: Source) -> Key:
    theorem = source.theorem
    return (_address(theorem.url), theorem.commit) if theorem else source.environment


def _address(url: str) -> str:
    return url.rstrip("/").removesuffix(".git")


def prepare_environments(
    settings: Settings, console: Console, *, require_all: bool = True, early: bool = False
) -> Environments:
    """Installs, builds and traces whatever they lack.

    Without `require_all`, one good environment is enough. The others refuse their requests.
    With `early`, a worker that has not been compiled yet is interpreted in the meantime.
    """
    prepare = partial(prepare_environment, settings, console, early=early)
    recipes: dict[Key, Callable[[], Environment]] = {
        None: partial(prepare, settings.project, settings.header)
    }
    for name, named in settings.environments.items():
        recipes[name] = partial(prepare, named.project, named.header)
    for repository in settings.repositories:
        for commit in repository.commits:
            trace = partial(traced_environment, repository.url, commit, settings, console)
            recipes[_address(repository.url), commit] = trace
    good: dict[Key, Environment] = {}
    failures: dict[Key, SetupError] = {}
    for key, recipe in recipes.items():
        try:
            good[key] = recipe()
        except SetupError as error:
            if require_all or len(failures) + 1 == len(recipes):
                raise
            log.error("The environment %s could not be set up: %s", key or "default", error)
            failures[key] = error
    return Environments(next(iter(good.values())), good, failures, settings)


def prepare_environment(
    settings: Settings,
    console: Console,
    project: Path | None = None,
    header: str = "",
    file: Path | None = None,
    *,
    early: bool = False,
) -> Environment:
    bare = replace(bare_environment(settings, console, project, early=early), header=header)
    return in_project(bare, project.resolve(), file) if project else bare


def bare_environment(
    settings: Settings, console: Console, project: Path | None, *, early: bool = False
) -> Environment:
    """On the project's toolchain, without its libraries."""
    if project and not is_project(project):
        raise ProjectError(f"{project} is no Lake project: it has no lakefile.")
    toolchain = (
        project_toolchain(project, settings, console)
        if project
        else ensure_toolchain(settings, console)
    )
    return (at_once if early else on_toolchain)(toolchain, settings, console)
