"""One reply from a reasoning model, within a number of tokens, whatever its server refuses."""

import re
import time
from dataclasses import replace
from typing import Any

from pydantic import SecretStr

from bestfirst.core.contracts.planner import Tokens
from bestfirst.core.runtime import metrics
from bestfirst.core.settings.planner import PlannerSettings
from bestfirst.planner.apis.reply import CHARS_PER_TOKEN, Api, Reply, Request

_LONGEST_CAUSE = 300
_USUAL_REPLY, _SHORTEST_REPLY = 64_000, 1000  # tokens
_TOO_LONG = re.compile(r"max_(completion_|output_|new_)?tokens|context length", re.IGNORECASE)
_NO_TOOLS = re.compile(r"tool|function", re.IGNORECASE)


class Chat:
    def __init__(
        self,
        settings: PlannerSettings,
        url: str,
        model: str,
        key: SecretStr | None,
        options: dict[str, Any],
        *,
        is_planner: bool = False,
    ) -> None:
        self._retries = settings.planner_retries
        self._key = key.get_secret_value() if key else ""
        self._most = settings.planner_reply_tokens or _USUAL_REPLY  # that the server allows
        self._takes_tools = True
        self._api: Api
        # Each SDK is slow to import.
        if is_planner and settings.planner_api == "anthropic":
            from bestfirst.planner.apis.anthropic_messages import AnthropicMessages

            self._api = AnthropicMessages(settings, url, model, self._key, options)
        else:
            from bestfirst.planner.apis.openai_chat import OpenAiChat

            azure = settings.planner_azure_version if is_planner else None
            self._api = OpenAiChat(settings, url, model, self._key, options, azure)

    async def aclose(self) -> None:
        await self._api.aclose()

    async def reply(self, request: Request, tokens: int) -> Reply:
        """Its tokens include those of streams that broke, and were asked for again."""
        spent, start = Tokens(), time.monotonic()
        for _ in range(self._retries + 1):
            reply, broke = await self._accepted(request, tokens - spent.counted)
            spent += reply.used if reply.ended or reply.pieces else Tokens()
            if not broke or spent.counted + request.chars // CHARS_PER_TOKEN >= tokens:
                break
        metrics.MODEL_SECONDS.labels("planner").observe(time.monotonic() - start)
        reply.reported = spent
        if reply.error:
            hidden = reply.error.replace(self._key, "***") if self._key else reply.error
            reply.error = hidden[:_LONGEST_CAUSE]
        return reply

    async def _accepted(self, request: Request, tokens: int) -> tuple[Reply, bool]:
        """The server is always told the limit, since only it can bound hidden reasoning.

        A limit beyond its model's own is halved. A model that takes no tools gets none.
        """
        allowed = self._most
        while True:
            request = request if self._takes_tools else replace(request, tools=())
            reply = Reply(request.chars)
            most = min(allowed, max(tokens - request.chars // CHARS_PER_TOKEN, tokens // 2, 1))
            broke = await self._api.receive(request, reply, most, tokens)
            said = (reply.refused and reply.error) or ""
            if _TOO_LONG.search(said) and most >= 2 * _SHORTEST_REPLY:
                allowed = most // 2
            elif _NO_TOOLS.search(said) and request.tools and not request.exchanges:
                self._takes_tools = False
            else:
                self._most = self._most if reply.refused else allowed
                return reply, broke
