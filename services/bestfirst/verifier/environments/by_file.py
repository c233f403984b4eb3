"""The environments of a prover for one project: one for each file, made when it is first named."""

import asyncio
from collections import defaultdict
from pathlib import Path

from rich.console import Console

from bestfirst.core.contracts.errors import BadRequestError, ProjectError
from bestfirst.core.contracts.verifier import Source
from bestfirst.core.runtime.files import lean_files
from bestfirst.core.runtime.projects import project_around
from bestfirst.core.settings import Settings
from bestfirst.verifier.environments.registry import Environments, bare_environment
from bestfirst.verifier.project.environment import Environment
from bestfirst.verifier.project.setup import in_project


class FileEnvironments(Environments):
    """A name is the path of a file, or of the project for a text that is none of its files."""

    def __init__(self, settings: Settings, console: Console, project: Path | None) -> None:
        super().__init__(
            bare_environment(settings, console, project, early=True), settings=settings
        )
        self._project = project
        self._edits: dict[str, object] = {}  # of the other files, when Lake was last asked
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def refresh(self, source: Source) -> Environment | None:
        """An editor goes on with the imports that it has. Others learn that theirs are stale."""
        name, project = source.environment, self._project
        if not (name and project and Path(name).is_relative_to(project)):
            return await super().refresh(source)
        project = project_around(Path(name)) or project  # a scratch copy lies inside the project
        async with self._turns[name]:
            old = self._all.get(name)
            edits = None if source.urgent else await asyncio.to_thread(_edits, project, Path(name))
            if old and edits in (None, self._edits[name]):
                return await super().refresh(source)
            new = self._all[name] = await asyncio.to_thread(self._make, project, Path(name))
            self._edits[name] = edits
            return old if old != new else None

    def _make(self, project: Path, file: Path) -> Environment:
        try:
            return in_project(self.default, project, file if file.is_file() else None)
        except ProjectError as error:
            raise BadRequestError(str(error)) from None


def _edits(project: Path, apart_from: Path) -> object:
    return [(file, file.stat().st_mtime_ns) for file in lean_files(project) if file != apart_from]
