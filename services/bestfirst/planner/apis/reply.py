"""What is asked of a provider and what it answers, whichever API it speaks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from bestfirst.core.contracts.planner import Exchange, Tokens, ToolCall, ToolSpec

CHARS_PER_TOKEN = 3  # until a server reports its usage

Messages = list[dict[str, str]]


@dataclass(frozen=True)
class Request:
    messages: Messages
    tools: Sequence[ToolSpec] = ()
    exchanges: Sequence[Exchange] = ()  # they follow the messages

    @property
    def chars(self) -> int:
        texts = [each.model_dump_json(exclude={"native"}) for each in self.exchanges]
        texts += [tool.model_dump_json() for tool in self.tools]
        return sum(map(len, [*texts, *(message["content"] for message in self.messages)]))


@dataclass
class Reply:
    prompt_chars: int
    content: str = ""
    thinking: str = ""
    calls: dict[int, ToolCall] = field(default_factory=dict)
    native: list[dict[str, Any]] = field(default_factory=list)  # what has to be sent back as it is
    pieces: int = 0  # a streamed piece has at least one token
    prompt: Tokens | None = None  # if the server counts it before it answers
    reported: Tokens | None = None
    ended: bool = False
    error: str | None = None
    refused: bool = False  # the server finds fault with the request itself

    @property
    def written(self) -> int:
        texts = [self.content, self.thinking, *(call.arguments for call in self.calls.values())]
        return max(sum(map(len, texts)) // CHARS_PER_TOKEN, self.pieces)

    @property
    def used(self) -> Tokens:
        prompt = self.prompt or Tokens(input=self.prompt_chars // CHARS_PER_TOKEN)
        return self.reported or prompt + Tokens(output=self.written)

    def is_over(self, most: int, tokens: int) -> bool:
        """Whether it has passed the limit on a reply, or that on the whole request."""
        return self.written > most or (self.used.counted > tokens and not self.ended)


class Api(Protocol):
    async def receive(self, request: Request, reply: Reply, most: int, tokens: int) -> bool:
        """Fills in the reply, of `most` tokens at most. True if its stream broke."""

    async def aclose(self) -> None: ...
