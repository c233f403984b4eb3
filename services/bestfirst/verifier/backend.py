"""What the verifier needs of a way to talk to Lean. `Verifier` says what each method does."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from bestfirst.core.contracts.verifier import (
    BrokenProof,
    Checked,
    Extracted,
    Lean,
    Opened,
    Refutation,
    Source,
    Verification,
)


class Backend(Lean, Protocol):
    async def warm_up(self, source: Source) -> None: ...

    async def open(self, source: Source, only: Sequence[int | str]) -> Opened: ...

    async def extract(self, source: Source) -> list[Extracted]: ...

    async def check(
        self,
        source: Source,
        proofs: Mapping[int, str],
        masked: Mapping[int, BrokenProof],
        *,
        partial: bool = False,
    ) -> Checked: ...

    async def refute(self, source: Source, hole: int, cases: int) -> Refutation | None: ...

    async def verify(self, source: Source, proof: str | None) -> Verification: ...
