"""What a Lean process is started with."""

from dataclasses import dataclass
from typing import Any

from bestfirst.core.contracts.wire import Theorem
from bestfirst.verifier.project.environment import Environment, Program


class ImportFailedError(Exception):
    """The header names something that the environment does not have."""


@dataclass(frozen=True)
class Imports:
    environment: Environment
    header: str
    program: Program = "worker"
    owner: str = ""
    theorem: Theorem | None = None  # a LeanDojo process serves only one

    @property
    def request(self) -> dict[str, Any]:
        """The first request to the process."""
        environment = self.environment
        request: dict[str, Any] = {
            "op": "load",
            "header": self.header,
            "module": environment.module,
            "file_name": str(environment.file or "<input>"),
            "options": environment.options,
            "dynlibs": [str(path) for path in environment.dynlibs],
            "plugins": [str(path) for path in environment.plugins],
        }
        if self.theorem:
            request |= {"traced": str(environment.traced), **self.theorem.model_dump()}
        return request
