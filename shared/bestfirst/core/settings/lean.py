"""The settings that say what Lean may import."""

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
    lean: str | None = Field(
        default=None,
        description="The path of a `lean`, or `managed` to ignore those on the machine.",
    )
    lean_backend: Literal["auto", "worker", "portable"] = Field(
        default="auto",
        description="`auto` takes the worker, and falls back to the portable backend with a "
        "warning. `worker` and `portable` insist on one.",
    )
    header: str = Field(
        default="",
        description="The imports for input that has none, and for goals from editor plug-ins.",
    )
    project: Path | None = Field(
        default=None,
        description="The Lake project of the default environment. Without one, only Lean's own "
        "libraries can be imported.",
    )
    environments: dict[str, NamedProject] = Field(
        default={}, description="Further projects by name, each with a `project` and a `header`."
    )
    repositories: list[Repository] = Field(
        default=[],
        description="The `url` and the full `commits` of each repository that a request's "
        "`theorem` may name.",
    )
