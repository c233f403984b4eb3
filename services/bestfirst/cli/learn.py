"""`bestfirst adapt` and `bestfirst train scores`."""

import asyncio
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bestfirst.cli.options import Config, DataDir, console, reported
from bestfirst.core.contracts.errors import BadRequestError, SetupError
from bestfirst.core.settings import Settings, load_settings

if TYPE_CHECKING:
    from bestfirst.core.scores import Scores
    from bestfirst.trainer.corpus import Problem
    from bestfirst.trainer.scores.rounds import Result

Rounds = Annotated[int, typer.Option(min=1, help="Of practice, fitting and scoring.")]
Theorems = Annotated[int, typer.Option(min=1, help="To practise on in a round.")]
Seconds = Annotated[float, typer.Option(min=0.1, help="Of search for a theorem, on one core.")]
Chars = Annotated[int, typer.Option(min=1, help="Leave out theorems further into their file.")]


def adapt(
    project: Annotated[Path, typer.Argument(help="A built Lake project.")] = Path(),
    rounds: Rounds = 1,
    theorems: Theorems = 300,
    seconds: Seconds = 4,
    context_chars: Chars = 50_000,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Practise on a project's theorems, and keep what is learned if it helps. It can be resumed."""
    from bestfirst.core.scores import PROJECT_FILE
    from bestfirst.search.scoring import project_or_default
    from bestfirst.trainer.folder import write_whole
    from bestfirst.trainer.problems import problems_in
    from bestfirst.verifier.project import project_of

    with reported():
        if (root := project_of(project / "lakefile")) is None:
            raise BadRequestError(f"{project.resolve()} is in no Lake project.")
        settings = load_settings(data_dir=data_dir, config=config, project=root)
        problems, start = problems_in(root, None, context_chars), project_or_default(root, settings)
        result = _learn(
            settings, problems, start, rounds=rounds, theorems=theorems, seconds=seconds
        )
        if result.gained:
            write_whole(root / PROJECT_FILE, result.scores.model_dump_json().encode())
        console.print(
            f"Wrote {root / PROJECT_FILE}." if result.gained else "No gain, so nothing changes."
        )


def scores(
    out: Annotated[Path, typer.Argument(help="The file to write.")],
    sources: Annotated[
        list[str], typer.Argument(help="Folders of Lean files, and ROWS.jsonl[@PROJECT].")
    ],
    rounds: Rounds = 1,
    theorems: Theorems = 440,
    seconds: Seconds = 3,
    context_chars: Chars = 15_000,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Learn scores from nothing, as for the default ones. It can be resumed."""
    from bestfirst.core.scores import Scores
    from bestfirst.trainer.folder import write_whole
    from bestfirst.trainer.problems import UNSEEN, problems_in
    from bestfirst.verifier.project import project_of

    with reported():
        problems = []
        projects: dict[str, object] = {}
        for source in sources:
            path, _, named = source.partition("@")
            project = Path(named).resolve() if named else project_of(Path(path, "lakefile"))
            name = str(project) if project else None
            projects |= {name: {"project": project}} if name else {}
            problems += problems_in(Path(path), name, context_chars)
        unseen = {module for modules in UNSEEN.values() for module in modules}
        problems = [problem for problem in problems if problem.module not in unseen]
        settings = load_settings(data_dir=data_dir, config=config, environments=projects)
        result = _learn(
            settings, problems, Scores(), rounds=rounds, theorems=theorems, seconds=seconds
        )
        write_whole(out, result.scores.model_dump_json().encode())


def _learn(
    settings: Settings, problems: list["Problem"], start: "Scores", **given: float
) -> "Result":
    if not find_spec("sklearn"):
        raise SetupError("Learning scores needs the extra: pip install '.[learn]'")
    from bestfirst.cli.embedded import open_prover
    from bestfirst.core.runtime.progress import progress_bars
    from bestfirst.core.settings.secrets import sha256
    from bestfirst.trainer.rollouts import Rollouts
    from bestfirst.trainer.scores.rounds import Plan, ScoreRounds
    from bestfirst.verifier.environments import prepare_environments

    plan, environments = Plan.model_validate(given), prepare_environments(settings, console)
    # The same input resumes the same run.
    facts = [plan.theorems, plan.seconds, start, *((p.id, sha256(p.source)) for p in problems)]
    name = f"scores-{sha256(repr(facts))[:12]}"

    async def work() -> "Result":
        with progress_bars(console) as progress:
            async with open_prover(settings, environments) as prover:
                rollouts = Rollouts(prover.store, None, progress)
                return await ScoreRounds(name, plan, settings.data_dir, rollouts, console).run(
                    problems, start
                )

    result = asyncio.run(work())
    console.print(f"Held out: {result.after} of {result.of} proved, and {result.before} before.")
    return result
