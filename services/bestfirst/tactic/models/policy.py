"""BFS-Prover's policy: sample continuations of `<state>:::`, and score them per token."""

from dataclasses import replace
from functools import partial
from statistics import fmean

from bestfirst.core.contracts.policy import (
    SEPARATOR,
    Candidate,
    PolicyProfile,
    Proposal,
    Query,
    model_profile,
)
from bestfirst.core.contracts.verifier import as_searched
from bestfirst.core.runtime import metrics
from bestfirst.core.settings.model import ModelSettings
from bestfirst.tactic.models.backends import concurrency_of
from bestfirst.tactic.models.cleaning import is_banned, ranked, tactic_in
from bestfirst.tactic.models.sampler import PromptTooLongError, Request, Sample, Sampler
from bestfirst.tactic.models.sharing import SharedWork
from bestfirst.tactic.models.shortening import shorten

_SHORTEST_STATE_CHARS = 64


class ModelPolicy:
    def __init__(self, sampler: Sampler, settings: ModelSettings, *, is_ours: bool = False) -> None:
        """Our own checkpoints are trained on states without `case` lines."""
        self._is_ours = is_ours
        self._sampler = sampler
        self._settings = settings
        self._shared: SharedWork[list[Sample]] = SharedWork()

    @property
    def profile(self) -> PolicyProfile:
        return model_profile(self._sampler.name, concurrency_of(self._settings))

    async def propose(self, query: Query) -> Proposal:
        sampler = self._sampler
        query = replace(query, goal=as_searched(query.goal)) if self._is_ours else query
        with metrics.MODEL_SECONDS.labels("step").time():
            state, samples = await self._sample_fitted(query)
        candidates = [
            Candidate(tactic, min(fmean(sample.logprobs), 0.0), sampler.name)
            for sample in samples
            if sample.complete
            and sample.logprobs
            and (tactic := tactic_in(sample.text, state, query.prefix))
            and not is_banned(tactic, self._settings.banned_tactics)
        ]
        tokens = sum(len(sample.logprobs) for sample in samples)
        shortened = "Some goals were shortened for the model (model_state_chars, or its context)."
        return Proposal(ranked(candidates), 1, tokens, None if state == query.goal else shortened)

    async def aclose(self) -> None:
        await self._shared.aclose()

    async def _sample_fitted(self, query: Query) -> tuple[str, list[Sample]]:
        """Only the model knows how many tokens a state has, so its refusal halves the state."""
        limit = self._settings.model_state_chars
        while True:
            state = shorten(query.goal, limit)
            request = self._request(state, query)
            try:
                work = partial(self._sampler.sample, request)
                return state, await self._shared.get(request, work)
            except PromptTooLongError:
                limit = len(state) // 2
                if limit < _SHORTEST_STATE_CHARS:
                    raise

    def _request(self, state: str, query: Query) -> Request:
        greedy = query.temperature == 0  # then every sample, and every seed, gives the same
        return Request(
            prompt=state + SEPARATOR + query.prefix,
            count=1 if greedy else query.width,
            temperature=query.temperature,
            seed=0 if greedy else query.seed,
            max_tokens=self._settings.model_max_tokens,
            stop=tuple(self._settings.model_stop),
            urgent=query.urgent,
        )
