"""One streamed reply from an OpenAI-compatible API, cut off at a number of tokens."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any, cast

import httpx2
import openai
from openai.types.chat import ChatCompletionMessageParam
from pydantic import BaseModel, Field, SecretStr, ValidationError

from bestfirst.core.runtime import metrics
from bestfirst.core.settings.planner import PlannerSettings

Messages = list[dict[str, str]]

_CHARS_PER_TOKEN = 3  # until a server reports its usage
_LONGEST_CAUSE = 300


class _Message(BaseModel):
    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class _Choice(BaseModel):
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None


class _Usage(BaseModel):
    total_tokens: int = Field(0, ge=0)


class _Chunk(BaseModel):
    """Of a stream, or the whole reply of a server that does not stream."""

    choices: list[_Choice] = []
    usage: _Usage | None = None
    error: Any = None


@dataclass
class Reply:
    prompt_chars: int
    content: str = ""
    thinking: str = ""
    pieces: int = 0  # a streamed piece has at least one token
    reported: int = 0
    ended: bool = False
    error: str | None = None

    @property
    def written(self) -> int:
        return max(len(self.content + self.thinking) // _CHARS_PER_TOKEN, self.pieces)

    @property
    def tokens(self) -> int:
        return self.reported or self.prompt_chars // _CHARS_PER_TOKEN + self.written

    def add(self, chunk: _Chunk) -> None:
        if chunk.error:
            self.error = f"Its server failed: {chunk.error}"
        for choice in chunk.choices[:1]:
            piece = choice.delta or choice.message or _Message()
            thinking = piece.reasoning or piece.reasoning_content
            self.content += (piece.content or "").replace("\0", "")
            self.thinking += thinking or ""
            self.pieces += bool(piece.content or thinking)
            self.ended |= bool(choice.finish_reason or choice.message)
            if choice.finish_reason == "error":
                self.error = self.error or "Its server failed in the middle of a reply."
        self.reported = (chunk.usage and chunk.usage.total_tokens) or self.reported


class Chat:
    def __init__(
        self,
        settings: PlannerSettings,
        url: str,
        model: str,
        key: SecretStr | None,
        options: dict[str, Any],
        azure_version: str | None = None,
    ) -> None:
        self._settings = settings
        self._model = model
        self._options = options
        # Given no key, the SDK would send this server the one in OPENAI_API_KEY.
        self._key = key.get_secret_value() if key else ""
        common: dict[str, Any] = {
            "api_key": self._key or "none",
            "timeout": settings.planner_seconds,
            "max_retries": settings.planner_retries,
            "http_client": openai.DefaultAsyncHttpxClient(event_hooks={"response": [_final]}),
        }
        self._client = (
            openai.AsyncAzureOpenAI(azure_endpoint=url, api_version=azure_version, **common)
            if azure_version
            else openai.AsyncOpenAI(base_url=url, **common)
        )

    async def aclose(self) -> None:
        await self._client.close()

    async def reply(self, messages: Messages, tokens: int) -> Reply:
        """Its tokens include those of streams that broke, and were asked for again."""
        spent, start = 0, time.monotonic()
        for _ in range(self._settings.planner_retries + 1):
            reply = Reply(sum(len(message["content"]) for message in messages))
            broke = await self._receive(reply, messages, tokens - spent)
            spent += reply.tokens if reply.ended or reply.pieces else 0
            if not broke or spent + reply.prompt_chars // _CHARS_PER_TOKEN >= tokens:
                break
        metrics.MODEL_SECONDS.labels("planner").observe(time.monotonic() - start)
        reply.reported = spent
        if reply.error:
            hidden = reply.error.replace(self._key, "***") if self._key else reply.error
            reply.error = hidden[:_LONGEST_CAUSE]
        return reply

    async def _receive(self, reply: Reply, messages: Messages, tokens: int) -> bool:
        """True if the stream broke. Closing it stops a server that ignores the limit."""
        limit = self._settings.planner_reply_tokens
        most = min(limit or tokens, tokens)
        try:
            async with self._client.chat.completions.with_streaming_response.create(
                model=self._model,
                messages=cast(list[ChatCompletionMessageParam], messages),
                stream=True,
                stream_options={"include_usage": True},
                max_completion_tokens=most if limit else openai.omit,
                extra_body=self._options,
            ) as response:
                if "event-stream" not in response.headers.get("content-type", ""):
                    reply.add(_Chunk.model_validate_json(await response.read()))
                    if not (reply.ended or reply.error):
                        reply.error = "Its server sent no chat completion."
                    return False
                async with asyncio.timeout(self._settings.planner_seconds):
                    async for chunk in await response.parse():
                        reply.add(_Chunk.model_validate(chunk.to_dict(warnings=False)))
                        if reply.written > most or (reply.tokens > tokens and not reply.ended):
                            return False
        except (httpx2.HTTPError, TimeoutError):
            pass
        except openai.OpenAIError as error:
            reply.error = f"Its server failed: {error}"
            return bool(reply.pieces)
        except (ValidationError, ValueError):
            reply.error = "Its server sent no chat completion."
            return False
        if not reply.ended:
            reply.error = reply.error or "Its reply broke off."
        return reply.error is not None


async def _final(response: Any) -> None:
    """An empty account is a 429 too, and no retry mends it."""
    if response.status_code == 429 and b"insufficient_quota" in await response.aread():
        response.headers["x-should-retry"] = "false"
