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
    """`auto` is the project's own if it has any, and else the setting's."""
    if name == "auto" and opened.has_scores:
        return _of_project(await questions.project_scores(verifier, State(source, 0)))
    if (name := settings.scores if name == "auto" else name) == "off":
        return None
    file = DEFAULT if name == "default" else run_file(settings.data_dir, name)
    if not await asyncio.to_thread(file.is_file):
        raise BadRequestError(f"There are no scores named `{name}`.")
    return read_scores(await asyncio.to_thread(read_text, file))


def project_or_default(project: Path, settings: Settings) -> Scores:
    """What `auto` means in this project."""
    if (project / PROJECT_FILE).is_file():
        return _of_project(read_text(project / PROJECT_FILE))
    return Scores() if settings.scores == "off" else read_scores(read_text(DEFAULT))


def _of_project(text: str) -> Scores:
    try:
        return read_scores(text)
    except ValidationError:
        raise BadRequestError(f"{PROJECT_FILE} is damaged. Delete it, and adapt again.") from None
