"""llama.cpp's `/completion`. One sample a request, since it refuses more than it has slots."""

from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel, model_validator

from bestfirst.tactic.models.replicas import Replicas
from bestfirst.tactic.models.sampler import LogProbability, Request, Sample, all_samples


class _Token(BaseModel):
    logprob: LogProbability


class _Completion(BaseModel):
    content: str
    stop_type: str
    completion_probabilities: list[_Token] = []

    @model_validator(mode="after")
    def _scored(self) -> Self:
        # The tokens that a stop string took are left out, and they can be all there were.
        if self.content and self.stop_type != "word" and not self.completion_probabilities:
            raise ValueError("no log-probabilities")
        return self


@dataclass(frozen=True)
class LlamaCppSampler:
    replicas: Replicas
    name: str

    async def sample(self, request: Request) -> list[Sample]:
        return await all_samples(self._one(request, seed) for seed in request.seeds())

    async def _one(self, request: Request, seed: int) -> Sample:
        body = {
            "model": self.name,
            "prompt": request.prompt,
            "temperature": request.temperature,
            "seed": seed,
            "n_predict": request.max_tokens,
            "stop": request.stop,
            "n_probs": 1,
            "post_sampling_probs": False,
            "top_p": 1,
            "top_k": 0,
            "min_p": 0,
            "repeat_penalty": 1,
        }
        reply = await self.replicas.post("/completion", body, _Completion, request.urgent)
        logprobs = [token.logprob for token in reply.completion_probabilities]
        return Sample(reply.content, logprobs, reply.stop_type in ("eos", "word"))
