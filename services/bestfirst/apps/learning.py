"""`bestfirst adapt` and `bestfirst train scores`."""

import asyncio
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.runtime.progress import progress_bars
from bestfirst.core.runtime.projects import project_around
from bestfirst.core.scores import PROJECT_FILE, Scores
from bestfirst.core.settings import Settings
from bestfirst.core.settings.secrets import sha256
from bestfirst.search.scoring import project_or_default
from bestfirst.trainer.corpus import Problem
from bestfirst.trainer.folder import write_whole
from bestfirst.trainer.problems import UNSEEN, problems_in
from bestfirst.trainer.rollouts import Rollouts
from bestfirst.verifier.environments.registry import prepare_environments
from bestfirst.wiring.stored import open_stored

if TYPE_CHECKING:
    from bestfirst.trainer.scores.rounds import Result


def adapt(
    root: Path, context_chars: int, plan: Mapping[str, float], settings: Settings, console: Console
) -> None:
    problems, start = problems_in(root, None, context_chars), project_or_default(root, settings)
    result = _learn(problems, start, plan, settings, console)
    if result.gained:
        write_whole(root / PROJECT_FILE, result.scores.model_dump_json().encode())
        console.print(f"Wrote {root / PROJECT_FILE}.")
    else:
        console.print("No gain beyond chance, so nothing changes.")


def problems_of(sources: list[str], context_chars: int) -> tuple[list[Problem], dict[str, object]]:
    """The problems to learn from, and the `environments` setting that they need."""
    problems = []
    projects: dict[str, object] = {}
    for source in sources:
        path, _, named = source.partition("@")
        project = Path(named).resolve() if named else project_around(Path(path))
        name = str(project) if project else None
        projects |= {name: {"project": project}} if name else {}
        problems += problems_in(Path(path), name, context_chars)
    unseen = {module for modules in UNSEEN.values() for module in modules}
    return [problem for problem in problems if problem.module not in unseen], projects


def learn_from_nothing(
    out: Path,
    problems: list[Problem],
    plan: Mapping[str, float],
    settings: Settings,
    console: Console,
) -> None:
    result = _learn(problems, Scores(), plan, settings, console)
    write_whole(out, result.scores.model_dump_json().encode())


def _learn(
    problems: list[Problem],
    start: Scores,
    given: Mapping[str, float],
    settings: Settings,
    console: Console,
) -> "Result":
    if not find_spec("sklearn"):
        raise SetupError("Learning scores needs the extra: pip install '.[learn]'")
    from bestfirst.trainer.scores.rounds import Plan, ScoreRounds

    plan, environments = Plan.model_validate(given), prepare_environments(settings, console)
    # The same input resumes the same run.
    facts = [plan.theorems, plan.seconds, start, *((p.id, sha256(p.source)) for p in problems)]
    name = f"scores-{sha256(repr(facts))[:12]}"

    async def work() -> "Result":
        with progress_bars(console) as progress:
            async with open_stored(settings, environments) as prover:
                rollouts = Rollouts(prover.store, None, progress)
                rounds = ScoreRounds(name, plan, settings.data_dir, rollouts, console)
                return await rounds.run(problems, start)

    result = asyncio.run(work())
    console.print(f"Held out: {result.after} of {result.of} proved, and {result.before} before.")
    return result
