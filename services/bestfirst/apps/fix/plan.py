"""What a command asks of a run."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from bestfirst.apps.provers import Where
from bestfirst.core.contracts.jobs import ProveRequest


@dataclass(frozen=True)
class Plan:
    template: ProveRequest
    where: Where | str
    write: bool
    build: bool  # Lake builds the project, and says which files need work
    keep: bool | None = None  # a first Ctrl-C keeps the proofs that have been found
    named: Collection[Path] = ()  # files that are reported even if they have no hole
    declarations: Collection[str] = ()  # the only ones to work on, in whichever file they are
    tokens: int | None = None  # for reasoning models, over the whole run
    remembers: bool = False  # a failure is not searched again while nothing has changed
