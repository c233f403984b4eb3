"""Plans from a reasoning model behind an OpenAI-compatible API."""

import time
from typing import Any

import openai
from pydantic import BaseModel, Field, ValidationError

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.planner import Plan, PlannerProfile, PlanQuery
from bestfirst.core.runtime import metrics
from bestfirst.core.settings.planner import PlannerSettings
from bestfirst.planner.extract import steps_in
from bestfirst.planner.prompts import Prompts

_CHARS_PER_TOKEN = 3  # for a server that reports no usage


class _Message(BaseModel):
    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class _Choice(BaseModel):
    message: _Message


class _Usage(BaseModel):
    total_tokens: int = Field(0, ge=0)


class _Reply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class ModelPlanner:
    def __init__(self, settings: PlannerSettings) -> None:
        self._settings = settings
        self._prompts = Prompts(settings.planner_prompts)
        # Given no key, the SDK would send this server the one in OPENAI_API_KEY.
        self._key = settings.planner_api_key.get_secret_value() if settings.planner_api_key else ""
        options: dict[str, Any] = {
            "api_key": self._key or "none",
            "timeout": settings.planner_seconds,
            "max_retries": settings.planner_retries,
            "http_client": openai.DefaultAsyncHttpxClient(event_hooks={"response": [_final]}),
        }
        url, version = str(settings.planner_url), settings.planner_azure_version
        self._client = (
            openai.AsyncAzureOpenAI(azure_endpoint=url, api_version=version, **options)
            if version
            else openai.AsyncOpenAI(base_url=url, **options)
        )
        self.profile = PlannerProfile(
            name=str(settings.planner_model),
            rounds=settings.planner_rounds,
            conjectures=False,
        )

    async def aclose(self) -> None:
        await self._client.close()

    async def plan(self, query: PlanQuery) -> Plan:
        prompt, limit = self._prompts.write(query), self._settings.planner_reply_tokens
        start = time.monotonic()
        try:
            raw = await self._client.chat.completions.with_raw_response.create(
                model=self.profile.name,
                messages=[{"role": "user", "content": prompt}],
                max_completion_tokens=min(limit, query.tokens_left) if limit else openai.omit,
                extra_body=self._settings.planner_options,
            )
            reply = _Reply.model_validate_json(raw.content)
        except openai.OpenAIError as error:
            cause = str(error).replace(self._key, "***") if self._key else str(error)
            raise UnavailableError(f"Its server failed: {cause[:300]}") from None
        except ValidationError:
            raise UnavailableError("Its server sent no chat completion.") from None
        metrics.MODEL_SECONDS.labels("planner").observe(time.monotonic() - start)
        message = reply.choices[0].message
        content, thinking = message.content or "", message.reasoning or message.reasoning_content
        estimate = len(prompt + content + (thinking or "")) // _CHARS_PER_TOKEN
        tokens = (reply.usage and reply.usage.total_tokens) or estimate
        return Plan(steps=steps_in(content.replace("\0", ""), thinking or ""), tokens=tokens)


async def _final(response: Any) -> None:
    """An empty account is a 429 too, and no retry mends it."""
    if response.status_code == 429 and b"insufficient_quota" in await response.aread():
        response.headers["x-should-retry"] = "false"
