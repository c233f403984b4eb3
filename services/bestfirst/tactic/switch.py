"""Serves the registry's checkpoints: one that a job names, and the one that a run has promoted."""

import asyncio
import logging
from functools import partial

from cachetools import LRUCache

from bestfirst.core.contracts.errors import BestfirstError, SetupError, UnavailableError
from bestfirst.core.contracts.policy import Policy, PolicyProfile, Proposal, Query
from bestfirst.core.settings import Settings
from bestfirst.core.store.checkpoints import Checkpoint, Registry
from bestfirst.tactic.builtin.policy import BuiltinPolicy
from bestfirst.tactic.mix import MixedPolicy
from bestfirst.tactic.models.backends import concurrency_of, load_locally
from bestfirst.tactic.models.policy import ModelPolicy
from bestfirst.tactic.models.sampler import Sampler
from bestfirst.tactic.models.sharing import SharedWork
from bestfirst.tactic.models.vllm import AdapterSampler, VllmSampler

log = logging.getLogger(__name__)

_FOLLOW_SECONDS = 1
_RETRY_SECONDS = 30
_KEPT = 2
_TRIAL = Query("⊢ True", width=1)


class SwitchingPolicy:
    """A call ends on the model that it began with. A model is freed with its last reference."""

    def __init__(
        self,
        configured: Policy | None,
        sampler: Sampler | None,
        registry: Registry | None,
        settings: Settings,
    ) -> None:
        """`configured` is the model of the settings, if they have one."""
        self._configured = configured
        self._rules = BuiltinPolicy()
        self._vllm = sampler if isinstance(sampler, VllmSampler) else None
        self._registry = registry
        self._settings = settings
        self._served: str | None = None
        self._loaded: LRUCache[str, Policy] = LRUCache(_KEPT)
        self._loading: SharedWork[Policy] = SharedWork()
        self._in_vllm: set[str] = set()
        self._serve(configured)

    @property
    def profile(self) -> PolicyProfile:
        model, concurrency = self._model and self._model.profile, concurrency_of(self._settings)
        parts = {"rules": self._rules.profile, "model": model, "concurrency": concurrency}
        return self._merged.profile.model_copy(update=parts)

    async def propose(self, query: Query) -> Proposal:
        if query.checkpoint:
            return await (await self._named(query.checkpoint)).propose(query)
        policy = {"rules": self._rules, "model": self._model, None: self._merged}[query.part]
        if policy is None:
            raise UnavailableError("No step model is served any more.")
        return await policy.propose(query)

    async def aclose(self) -> None:
        if isinstance(self._merged, MixedPolicy):
            await self._merged.aclose()

    def _serve(self, model: Policy | None) -> None:
        self._model = model
        self._merged: Policy = model or self._rules
        if model and self._settings.mix:
            self._merged = MixedPolicy(model, self._rules, self._settings)

    async def follow(self, run: str) -> None:
        while True:
            level = await self.catch_up(run)
            await asyncio.sleep(_FOLLOW_SECONDS if level else _RETRY_SECONDS)

    async def catch_up(self, run: str) -> bool:
        """A checkpoint is switched to only once it has answered."""
        assert self._registry
        try:
            served = await self._registry.served(run)
            if (name := served.name if served else None) != self._served:
                policy = self._configured
                if name:
                    await (policy := await self._named(name)).propose(_TRIAL)
                self._served = name
                self._serve(policy)
                log.info("Now serving %s", self.profile.name)
        except BestfirstError as error:
            log.error("Still serving %s. %s", self.profile.name, error)
            return False
        return True

    async def _named(self, name: str) -> Policy:
        policy = self._loaded.get(name)
        policy = policy or await self._loading.get(name, partial(self._load, name))
        self._loaded[name] = policy
        if self._vllm:
            evicted = self._in_vllm - {*self._loaded, self._served}
            self._in_vllm = (self._in_vllm | {name}) - evicted
            await asyncio.gather(*map(self._vllm.unload, evicted))
        return policy

    async def _load(self, name: str) -> Policy:
        if self._registry is None:
            raise SetupError("The tactic service needs the registry's database (database_url).")
        checkpoint = await self._registry.get(name)
        settings = self._settings.model_copy(update={"model_max_tokens": checkpoint.tactic_tokens})
        return ModelPolicy(await self._sampler(checkpoint), settings, is_ours=True)

    async def _sampler(self, checkpoint: Checkpoint) -> Sampler:
        if self._vllm is None:
            return await load_locally(checkpoint.name, checkpoint.path, self._settings)
        if checkpoint.adapter:
            return AdapterSampler(self._vllm.replicas, checkpoint.name, checkpoint.path)
        if checkpoint.path != self._vllm.name:
            raise SetupError(f"vLLM takes full weights only when it starts: {checkpoint.path}")
        return self._vllm
