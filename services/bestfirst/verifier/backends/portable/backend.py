"""The backend for any Lean: its language server runs the tactics, and its `lean` the check."""

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.verifier import Extracted, Question, Source, Verification
from bestfirst.core.settings import Settings
from bestfirst.verifier.backends.files import FileBackend
from bestfirst.verifier.backends.loader import EnvironmentOf, RejectedError
from bestfirst.verifier.backends.portable.check import PortableCheck
from bestfirst.verifier.backends.portable.loader import PortableLoader
from bestfirst.verifier.backends.portable.process import PortableProcess
from bestfirst.verifier.document.auto_bound import number_set_problem, typo_warnings
from bestfirst.verifier.processes.pool import Pool

_QUESTIONS = ("outline", "probe", "read_steps")


class PortableBackend(FileBackend):
    loader: PortableLoader

    def __init__(self, pool: Pool, settings: Settings, environment_of: EnvironmentOf) -> None:
        super().__init__(pool, settings, PortableLoader(pool, settings, environment_of))
        pool.kinds[self.loader.program] = PortableProcess

    def answers(self, source: Source, question: Question) -> bool:
        return question in _QUESTIONS and not source.theorem

    async def warm_up(self, source: Source) -> None:
        """Each of its checks starts its own processes."""

    async def extract(self, source: Source) -> list[Extracted]:
        raise BadRequestError("The portable backend cannot extract steps (lean_backend).")

    async def final_check(self, source: Source, *, partial: bool = False) -> PortableCheck:
        return PortableCheck(self._pool, self._settings, await self.loader.imports(source), source)

    async def verify(self, source: Source, proof: str | None) -> Verification:
        """Only a second reading shows which names `autoImplicit` has bound."""
        found = await super().verify(source, proof)
        if found.valid:
            try:
                async with self.loader.reading(source):
                    bound = await self.loader.auto_bound(source, found.diagnostics)
            except RejectedError as error:
                found.reason = str(error)
            else:
                found.reason = number_set_problem(bound)
                found.warnings += typo_warnings(bound)
            found.valid = found.reason is None
        return found
