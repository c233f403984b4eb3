"""OpenAI's Chat Completions, which most servers speak."""

import asyncio
from typing import Any

import httpx2
import openai
from pydantic import BaseModel, Field, ValidationError

from bestfirst.core.contracts.planner import Exchange, Tokens, ToolCall
from bestfirst.core.settings.planner import PlannerSettings
from bestfirst.planner.apis.reply import Reply, Request


class _Function(BaseModel):
    name: str | None = None
    arguments: str | None = None


class _Call(BaseModel):
    index: int | None = None
    id: str | None = None
    function: _Function = _Function()
    extra_content: Any = None  # Gemini signs its calls here, and wants that back


class _Message(BaseModel):
    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(BaseModel):
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None


class _Details(BaseModel):
    cached_tokens: int | None = Field(None, ge=0)


class _Usage(BaseModel):
    total_tokens: int = Field(0, ge=0)
    prompt_tokens: int = Field(0, ge=0)
    prompt_tokens_details: _Details | None = None

    @property
    def tokens(self) -> Tokens:
        """Some servers count hidden reasoning in the total alone."""
        cached = (self.prompt_tokens_details and self.prompt_tokens_details.cached_tokens) or 0
        output = max(self.total_tokens - self.prompt_tokens, 0)
        return Tokens(
            input=self.prompt_tokens, cached=min(cached, self.prompt_tokens), output=output
        )


class _Chunk(BaseModel):
    """Of a stream, or the whole reply of a server that does not stream."""

    choices: list[_Choice] = []
    usage: _Usage | None = None
    error: Any = None


class OpenAiChat:
    def __init__(
        self,
        settings: PlannerSettings,
        url: str,
        model: str,
        key: str,
        options: dict[str, Any],
        azure_version: str | None,
    ) -> None:
        self._seconds = settings.planner_seconds
        self._model = model
        self._options = options
        common: dict[str, Any] = {
            "api_key": key or "none",  # given none, the SDK would send the one in OPENAI_API_KEY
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

    async def receive(self, request: Request, reply: Reply, most: int, tokens: int) -> bool:
        """Closing the stream stops a server that ignores the limit."""
        messages: list[Any] = [*request.messages]
        messages += [message for each in request.exchanges for message in _messages(each)]
        tools: list[Any] = [{"type": "function", "function": t.model_dump()} for t in request.tools]
        try:
            async with self._client.chat.completions.with_streaming_response.create(
                model=self._model,
                messages=messages,
                tools=tools or openai.omit,
                stream=True,
                stream_options={"include_usage": True},
                max_completion_tokens=openai.omit if "max_tokens" in self._options else most,
                extra_body=self._options,
            ) as response:
                if "event-stream" not in response.headers.get("content-type", ""):
                    _add(reply, _Chunk.model_validate_json(await response.read()))
                    if not (reply.ended or reply.error):
                        reply.error = "Its server sent no chat completion."
                    return False
                async with asyncio.timeout(self._seconds):
                    async for chunk in await response.parse():
                        _add(reply, _Chunk.model_validate(chunk.to_dict(warnings=False)))
                        if reply.is_over(most, tokens):
                            return False
        except (httpx2.HTTPError, TimeoutError):
            pass
        except openai.OpenAIError as error:
            reply.error = f"Its server failed: {error}"
            reply.refused = isinstance(error, openai.APIStatusError) and error.status_code in (
                400,
                404,
                422,
            )
            return bool(reply.pieces)
        except (ValidationError, ValueError):
            reply.error = "Its server sent no chat completion."
            return False
        if not reply.ended:
            reply.error = reply.error or "Its reply broke off."
        return reply.error is not None


def _add(reply: Reply, chunk: _Chunk) -> None:
    if chunk.error:
        reply.error = f"Its server failed: {chunk.error}"
    for choice in chunk.choices[:1]:
        piece = choice.delta or choice.message or _Message()
        thinking = piece.reasoning or piece.reasoning_content
        reply.content += (piece.content or "").replace("\0", "")
        reply.thinking += thinking or ""
        reply.pieces += bool(piece.content or thinking or piece.tool_calls)
        for part in piece.tool_calls or ():
            _add_call(reply, part)
        reply.ended |= bool(choice.finish_reason or choice.message)
        if choice.finish_reason == "error":
            reply.error = reply.error or "Its server failed in the middle of a reply."
        if piece.reasoning_content:  # DeepSeek refuses a call that comes back without it
            reply.native[:1] = [
                {**next(iter(reply.native), {}), "reasoning_content": reply.thinking}
            ]
    if chunk.usage and chunk.usage.total_tokens:
        reply.reported = chunk.usage.tokens


def _add_call(reply: Reply, part: _Call) -> None:
    at = len(reply.calls) if part.index is None else part.index
    call = reply.calls.setdefault(at, ToolCall(id=f"call_{at}"))
    call.id, call.name = part.id or call.id, part.function.name or call.name
    call.arguments += part.function.arguments or ""
    call.native |= {"extra_content": part.extra_content} if part.extra_content else {}


def _messages(exchange: Exchange) -> list[dict[str, Any]]:
    calls = [
        {"id": call.id, "type": "function", **call.native}
        | {"function": {"name": call.name, "arguments": call.valid_arguments}}
        for call in exchange.calls
    ]
    own: dict[str, Any] = {
        "role": "assistant",
        "content": exchange.text,
        **next(iter(exchange.native), {}),
    }
    results = [
        {"role": "tool", "tool_call_id": call.id, "content": result}
        for call, result in zip(exchange.calls, exchange.results, strict=True)
    ]
    note = [{"role": "user", "content": exchange.note}] if exchange.note else []
    return [own | ({"tool_calls": calls} if calls else {}), *results, *note]


async def _final(response: Any) -> None:
    """An empty account is a 429 too, and no retry mends it."""
    if response.status_code == 429 and b"insufficient_quota" in await response.aread():
        response.headers["x-should-retry"] = "false"
