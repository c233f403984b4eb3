"""One run, from its recipe to its report."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock, Timeout
from rich.console import Console
from rich.progress import Progress

from bestfirst.core.contracts.errors import BadRequestError, SetupError
from bestfirst.core.contracts.verifier import Verifier
from bestfirst.core.runtime.progress import progress_bars
from bestfirst.core.store.checkpoints import Registry
from bestfirst.core.store.jobs import JobStore
from bestfirst.trainer.corpus import Splits, extract
from bestfirst.trainer.folder import RunFolder, write_whole
from bestfirst.trainer.models import Models
from bestfirst.trainer.recipe import Recipe
from bestfirst.trainer.report import report, summary
from bestfirst.trainer.rollouts import Rollouts
from bestfirst.trainer.rounds import Rounds


def require_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise BadRequestError("A run's name has up to 64 letters, digits, dots and dashes.")


@dataclass(frozen=True)
class Trainer:
    data_dir: Path
    library: Path  # the toolchain's sources, for a recipe that names no root
    store: JobStore
    verifier: Verifier
    console: Console

    async def extract(self, name: str, recipe: Recipe) -> None:
        async with self._opened(name, recipe) as (folder, splits, _):
            self.console.print(f"Pairs: {folder.dataset('pairs', splits.cold_start)}")

    async def train(self, name: str, recipe: Recipe) -> None:
        if not all(map(find_spec, ("trl", "peft"))):
            raise SetupError("Training needs the extra: pip install '.[train]'")
        async with self._opened(name, recipe) as (folder, splits, progress):
            models = Models(name, recipe, folder, Registry(self.store.database))
            rollouts = Rollouts(self.store, recipe.corpus.environment, progress)
            history = []
            async for done in Rounds(models, rollouts, splits).run():
                history.append(done)
                write_whole(folder.path / "report.html", report(name, recipe, history).encode())
                self.console.print(summary(done))
            self.console.print(f"Report: {folder.path / 'report.html'}")

    @asynccontextmanager
    async def _opened(
        self, name: str, recipe: Recipe
    ) -> AsyncIterator[tuple[RunFolder, Splits, Progress]]:
        require_name(name)
        folder = RunFolder(self.data_dir / "training" / name)
        try:
            held = FileLock(folder.path / "lock").acquire(blocking=False)
        except Timeout:
            raise BadRequestError(f"The run `{name}` is under way in another process.") from None
        with held, progress_bars(self.console) as progress:
            await self._require_same(name, recipe, folder)
            corpus, root = recipe.corpus, recipe.corpus.root or self.library
            splits = await extract(corpus, root, recipe.seed, self.verifier, folder, progress)
            self.console.print(
                f"{len(splits.cold_start)} pairs to start from, {len(splits.practice)} theorems "
                f"to practise on, and {len(splits.held_out)} held out"
            )
            yield folder, splits, progress

    async def _require_same(self, name: str, recipe: Recipe, folder: RunFolder) -> None:
        """Before its first checkpoint, a run has only extracted modules, which fit any recipe."""
        for first in (await Registry(self.store.database).all(name))[:1]:
            then = Recipe.model_validate(first.settings, extra="ignore")
            growing = {"rounds": {"count"}}
            if then.model_dump(exclude=growing) != recipe.model_dump(exclude=growing):
                raise BadRequestError(f"The run `{name}` has another recipe. Choose a new --name.")
            if not (folder.path / "modules").exists():
                raise BadRequestError(f"The files of `{name}` are gone. Choose a new --name.")
