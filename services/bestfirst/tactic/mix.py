"""A model's tactics and the built-in policy's in one ranking, for an editor."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import replace

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.policy import Policy, PolicyProfile, Proposal, Query
from bestfirst.core.settings.model import ModelSettings
from bestfirst.tactic.models.cleaning import ranked
from bestfirst.tactic.models.sampler import RefusedError

log = logging.getLogger(__name__)


class MixedPolicy:
    """While the model is out, nobody waits for it: it is tried again in the background."""

    def __init__(self, model: Policy, builtin: Policy, settings: ModelSettings) -> None:
        self._model = model
        self._builtin = builtin
        self._settings = settings
        self._outage: str | None = None
        self._next_probe = 0.0
        self._probe: asyncio.Task[None] | None = None

    @property
    def profile(self) -> PolicyProfile:
        model, builtin = self._model.profile, self._builtin.profile
        changes = {"name": f"{model.name}+{builtin.name}", "reads_outline": True}
        return model.model_copy(update=changes)

    async def propose(self, query: Query) -> Proposal:
        own = self._builtin.profile
        rules = await self._builtin.propose(
            replace(query, width=max(own.width, query.width), temperature=own.temperature)
        )
        if query.premises is not None:
            return rules
        if self._outage:
            self._probe_if_due(query)
            return _alone(rules, self._outage)
        try:
            sampled = await self._ask(query)
        except UnavailableError as error:
            return _alone(rules, str(error))
        return replace(sampled, candidates=ranked([*sampled.candidates, *rules.candidates]))

    async def aclose(self) -> None:
        if self._probe:
            self._probe.cancel()
            await asyncio.wait([self._probe])

    async def _ask(self, query: Query) -> Proposal:
        seconds = self._settings.mix_wait_seconds
        try:
            async with asyncio.timeout(seconds):
                return await self._model.propose(query)
        except RefusedError:  # quick, and perhaps about this goal only
            raise
        except TimeoutError:
            cause = f"The model did not answer within {seconds:g} s (mix_wait_seconds)."
        except UnavailableError as error:
            cause = str(error)
        if not self._outage:
            log.warning("Falling back to the built-in policy. %s", cause)
        # The first cause stays, so that a job reports one outage once.
        self._outage = self._outage or cause
        self._next_probe = time.monotonic() + self._settings.model_pause_seconds
        raise UnavailableError(self._outage)

    def _probe_if_due(self, query: Query) -> None:
        if time.monotonic() >= self._next_probe and (not self._probe or self._probe.done()):
            self._probe = asyncio.create_task(self._try_again(query))

    async def _try_again(self, query: Query) -> None:
        self._next_probe = time.monotonic() + self._settings.model_pause_seconds
        with suppress(UnavailableError):
            await self._ask(replace(query, width=1))
            self._outage = None
            log.warning("The model answers again.")


def _alone(rules: Proposal, cause: str) -> Proposal:
    return replace(rules, warning=f"Some goals got the built-in policy's tactics only. {cause}")
