"""What the searches of one job share."""

from dataclasses import dataclass, field

from bestfirst.core.contracts.jobs import Usage
from bestfirst.core.contracts.policy import Policy
from bestfirst.core.contracts.verifier import Verifier


@dataclass(frozen=True)
class Parameters:
    width: int
    temperature: float
    alpha: float
    agents: int
    seed: int
    passes: int | None
    expansions: int


@dataclass
class Context:
    verifier: Verifier
    policy: Policy
    parameters: Parameters
    usage: Usage
    warnings: list[str] = field(default_factory=list)

    def warn(self, warning: str | None) -> None:
        if warning and warning not in self.warnings:
            self.warnings.append(warning)
