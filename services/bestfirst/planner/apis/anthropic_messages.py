"""Anthropic's Messages API, with prompt caching."""

import asyncio
import json
from typing import Any

import anthropic
import httpx2

from bestfirst.core.contracts.planner import Exchange, Tokens, ToolCall
from bestfirst.core.settings.planner import PlannerSettings
from bestfirst.planner.apis.reply import Reply, Request

_CACHED = {"cache_control": {"type": "ephemeral"}}


class AnthropicMessages:
    def __init__(
        self, settings: PlannerSettings, url: str, model: str, key: str, options: dict[str, Any]
    ) -> None:
        self._seconds = settings.planner_seconds
        self._model = model
        self._options = options
        self._client = anthropic.AsyncAnthropic(
            api_key=key or "none",  # given none, the SDK would look for the user's own
            base_url=url.rstrip("/").removesuffix("/v1"),
            timeout=settings.planner_seconds,
            max_retries=settings.planner_retries,
        )

    async def aclose(self) -> None:
        await self._client.close()

    async def receive(self, request: Request, reply: Reply, most: int, tokens: int) -> bool:
        """`max_tokens` bounds the thinking too. The prompt and the last turn are cached."""
        messages: list[Any] = [
            {"role": each["role"], "content": [_text(each["content"] or "(nothing)")]}
            for each in request.messages
        ]
        messages += [message for each in request.exchanges for message in _messages(each)]
        for message in (messages[0], messages[-1]):
            message["content"][-1] |= _CACHED
        tools: list[Any] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
        blocks: dict[int, dict[str, Any]] = {}
        try:
            stream = await self._client.messages.create(
                model=self._model,
                messages=messages,
                tools=tools or anthropic.omit,
                max_tokens=most,
                stream=True,
                extra_body=self._options,
            )
            async with stream, asyncio.timeout(self._seconds):
                async for event in stream:
                    _add(reply, blocks, event.to_dict(warnings=False))
                    if reply.is_over(most, tokens):
                        return False
        except (httpx2.HTTPError, TimeoutError):
            pass
        except anthropic.AnthropicError as error:
            reply.error = f"Its server failed: {error}"
            reply.refused = isinstance(error, anthropic.BadRequestError)
            return bool(reply.pieces)
        except (KeyError, TypeError, ValueError):
            reply.error = "Its server sent no message."
            return False
        reply.native = [each for each in blocks.values() if "thinking" in each["type"]]
        if not reply.ended:
            reply.error = "Its reply broke off."
        return not reply.ended


def _add(reply: Reply, blocks: dict[int, dict[str, Any]], event: dict[str, Any]) -> None:
    match event["type"]:
        case "message_start":
            usage = event["message"]["usage"]
            cached = usage.get("cache_read_input_tokens") or 0
            fresh = usage["input_tokens"] + (usage.get("cache_creation_input_tokens") or 0)
            reply.prompt = Tokens(input=fresh + cached, cached=cached)
        case "content_block_start":
            block = blocks[event["index"]] = dict(event["content_block"])
            if block["type"] == "tool_use":
                reply.calls[event["index"]] = ToolCall(id=block["id"], name=block["name"])
        case "content_block_delta":
            delta, block = event["delta"], blocks[event["index"]]
            reply.pieces += 1
            reply.content += delta.get("text", "").replace("\0", "")
            reply.thinking += delta.get("thinking", "")
            for name in delta.keys() & {"thinking", "signature"}:
                block[name] = block.get(name, "") + delta[name]
            if "partial_json" in delta:
                reply.calls[event["index"]].arguments += delta["partial_json"]
        case "message_delta":
            reply.ended |= bool(event["delta"].get("stop_reason"))
            output = event["usage"]["output_tokens"]
            reply.reported = reply.used.model_copy(update={"output": output})


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _messages(exchange: Exchange) -> list[dict[str, Any]]:
    """Thinking goes back as it came, with its signature."""
    calls = [
        {"type": "tool_use", "id": c.id, "name": c.name, "input": json.loads(c.valid_arguments)}
        for c in exchange.calls
    ]
    said = (
        [_text(exchange.text)] if exchange.text.strip() else [] if calls else [_text("(nothing)")]
    )
    results = [
        {"type": "tool_result", "tool_use_id": call.id, "content": result}
        for call, result in zip(exchange.calls, exchange.results, strict=True)
    ]
    return [
        {"role": "assistant", "content": [*exchange.native, *said, *calls]},
        {"role": "user", "content": [*results, *([_text(exchange.note)] if exchange.note else [])]},
    ]
