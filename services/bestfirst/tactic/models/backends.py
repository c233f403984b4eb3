"""Opens the sampler that the settings ask for."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass

from pydantic import SecretStr

from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.settings.model import ModelSettings
from bestfirst.tactic.models.launcher import launched_vllm
from bestfirst.tactic.models.llamacpp import LlamaCppSampler
from bestfirst.tactic.models.local import Decoder, LocalSampler
from bestfirst.tactic.models.ollama import OllamaSampler
from bestfirst.tactic.models.replicas import Replicas
from bestfirst.tactic.models.sampler import Sampler
from bestfirst.tactic.models.vllm import VllmSampler

DEFAULT_MODEL = "ByteDance-Seed/BFS-Prover-V2-7B"
_BATCH_ROWS = 32
_USUAL_WIDTH = 3


@dataclass(frozen=True)
class _Kind:
    """A kind of server, with its defaults."""

    sampler: Callable[[Replicas, str], Sampler]
    model: str
    urls: list[str]
    concurrency: int  # time in a server's own queue counts against `model_seconds`


_SERVERS = {
    "vllm": _Kind(VllmSampler, DEFAULT_MODEL, [], 128),
    "ollama": _Kind(
        OllamaSampler, "zeyu-zheng/BFS-Prover-V2-7B:q8_0", ["http://127.0.0.1:11434"], 4
    ),
    # It serves whatever it was started with, so results must not claim that to be BFS-Prover.
    "llamacpp": _Kind(LlamaCppSampler, "llamacpp", ["http://127.0.0.1:8080"], 4),
}


def concurrency_of(settings: ModelSettings) -> int:
    """The requests that the model's servers take at once, or that fill a batch in this process."""
    if kind := _SERVERS.get(settings.chosen_backend):
        return (settings.model_concurrency or kind.concurrency) * max(len(settings.model_url), 1)
    return max((settings.model_concurrency or _BATCH_ROWS) // _USUAL_WIDTH, 1)


@asynccontextmanager
async def open_sampler(settings: ModelSettings) -> AsyncIterator[Sampler]:
    async with AsyncExitStack() as stack:
        if settings.chosen_backend == "transformers":
            name = settings.model or DEFAULT_MODEL
            yield await stack.enter_async_context(
                aclosing(await load_locally(name, name, settings))
            )
        else:
            yield await _remote(settings, stack)


async def _remote(settings: ModelSettings, stack: AsyncExitStack) -> Sampler:
    kind = _SERVERS[settings.chosen_backend]
    name, key = settings.model or kind.model, settings.model_api_key
    urls = [str(url) for url in settings.model_url] or kind.urls
    if settings.vllm_launch:
        key = key or SecretStr(secrets.token_urlsafe())
        urls = [await stack.enter_async_context(launched_vllm(name, key, settings))]
    replicas = Replicas(urls, key, settings.model_concurrency or kind.concurrency, settings)
    return kind.sampler(await stack.enter_async_context(aclosing(replicas)), name)


async def load_locally(name: str, path: str, settings: ModelSettings) -> LocalSampler:
    decoder = await asyncio.to_thread(_load, path, settings.model_device)
    rows = settings.model_concurrency or _BATCH_ROWS
    return LocalSampler(decoder, name, rows, settings.model_seconds)


def _load(name: str, device: str | None) -> Decoder:
    try:
        from bestfirst.tactic.models.checkpoint import Checkpoint
    except ImportError as error:
        advice = "Install the extra: pip install '.[transformers]'"
        raise SetupError(f"The transformers backend cannot start: {error}. {advice}") from error
    try:
        return Checkpoint(name, device)
    except Exception as error:  # those of torch, transformers and the hub have no common base
        raise SetupError(f"Cannot load {name} (model, model_device): {error}") from error
