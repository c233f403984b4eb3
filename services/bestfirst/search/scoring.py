"""Finds the learned scores that a job asks for."""

import asyncio
from pathlib import Path

from pydantic import ValidationError

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.verifier import Opened, Source, State, Verifier
from bestfirst.core.runtime.files import read_text
from bestfirst.core.scores import PROJECT_FILE, Scores, read_scores, run_file
from bestfirst.core.settings import Settings

DEFAULT = Path(__file__).with_name("scores.json")


async def chosen_scores(
    name: str, settings: Settings, verifier: Verifier, source: Source, opened: Opened
) -> Scores | None:
    """`auto` follows the setting. Unless that is `off`, a project's own scores come first."""
    if name == "auto":
        name = settings.scores
        if name != "off" and opened.has_scores:
            return _of_project(await questions.project_scores(verifier, State(source, 0)))
    if name in ("auto", "off"):
        return None
    file = DEFAULT if name == "default" else run_file(settings.data_dir, name)
    if not await asyncio.to_thread(file.is_file):
        raise BadRequestError(f"There are no scores named `{name}`.")
    return read_scores(await asyncio.to_thread(read_text, file))


def project_or_default(project: Path, settings: Settings) -> Scores:
    """The scores that new ones must beat before they replace the project's file."""
    if (project / PROJECT_FILE).is_file():
        return _of_project(read_text(project / PROJECT_FILE))
    return read_scores(read_text(DEFAULT)) if settings.scores == "default" else Scores()


def _of_project(text: str) -> Scores:
    try:
        return read_scores(text)
    except ValidationError:
        raise BadRequestError(f"{PROJECT_FILE} is damaged. Delete it, and adapt again.") from None
