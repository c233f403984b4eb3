"""Ollama's `/api/generate`: its only route with log-probabilities, one sample a request."""

from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel, model_validator

from bestfirst.tactic.models.replicas import Replicas
from bestfirst.tactic.models.sampler import LogProbability, Request, Sample, all_samples


class _Token(BaseModel):
    logprob: LogProbability


class _Generation(BaseModel):
    response: str
    done_reason: str = ""  # absent when Ollama breaks off a sample that repeats itself
    logprobs: list[_Token] = []

    @model_validator(mode="after")
    def _scored(self) -> Self:
        if self.response and not self.logprobs:
            raise ValueError("no log-probabilities")
        return self


@dataclass(frozen=True)
class OllamaSampler:
    replicas: Replicas
    name: str

    async def sample(self, request: Request) -> list[Sample]:
        return await all_samples(self._one(request, seed) for seed in request.seeds())

    async def _one(self, request: Request, seed: int) -> Sample:
        body = {
            "model": self.name,
            "prompt": request.prompt,
            "raw": True,
            "stream": False,
            "logprobs": True,
            # Otherwise an over-long prompt is cut without a word.
            "truncate": False,
            "shift": False,
            "options": {
                "temperature": request.temperature,
                "seed": seed,
                "num_predict": request.max_tokens,
                "stop": request.stop,
                "top_p": 1,
                "top_k": 0,
                "min_p": 0,
                "repeat_penalty": 1,
            },
        }
        reply = await self.replicas.post("/api/generate", body, _Generation, request.urgent)
        logprobs = [token.logprob for token in reply.logprobs]
        return Sample(reply.response, logprobs, reply.done_reason == "stop")
