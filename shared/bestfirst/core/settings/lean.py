"""The settings that say what Lean may import. `docs/projects.md` gives each one's effect."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from bestfirst.core.contracts.wire import Body


class NamedProject(Body):
    project: Path
    header: str = ""


class Repository(Body):
    url: str
    commits: list[Annotated[str, Field(pattern="^[0-9a-f]{40}$")]]


class LeanSettings(BaseModel):
    lean: str | None = None
    lean_backend: Literal["auto", "worker", "portable"] = "auto"
    header: str = ""
    project: Path | None = None
    environments: dict[str, NamedProject] = {}
    repositories: list[Repository] = []
