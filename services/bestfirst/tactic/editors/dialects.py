"""The bodies that editors send, and the replies that they expect.

Unknown fields are ignored, since these formats belong to others and keep growing.
"""

import math
import time
import uuid
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, Field

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.suggestions import MOST_SUGGESTIONS, Suggestion
from bestfirst.core.contracts.wire import Text
from bestfirst.tactic.editors.prompts import EditorQuery, clean_state, read_prompt

MODEL = "bestfirst"
_SERIES = 32  # suggestions to keep for a client that asks for them one by one
Stops = list[Text] | Text | None


class Dialect(BaseModel):
    # It takes one suggestion a request, and repeats the request for more.
    serial: ClassVar[bool] = False

    @abstractmethod
    def asked(self) -> EditorQuery: ...

    @abstractmethod
    def reply(self, found: list[Suggestion]) -> dict[str, Any]: ...


class _Part(BaseModel):
    text: Text = ""


class _Message(BaseModel):
    role: str = "user"
    content: Text | list[_Part] | None = None


def _last_prompt(messages: list[_Message]) -> str:
    content = next((m.content for m in reversed(messages) if m.role == "user"), None) or ""
    return content if isinstance(content, str) else "\n".join(part.text for part in content)


def _wish(prompt: str, stops: Stops, count: int) -> EditorQuery:
    return replace(read_prompt(prompt, whole="[/PROOF]" in (stops or "")), count=count)


def _first(found: list[Suggestion]) -> str:
    return found[0].tactic if found else ""


def _head(kind: str) -> dict[str, Any]:
    return {"id": uuid.uuid4().hex, "object": kind, "created": int(time.time()), "model": MODEL}


class _OllamaOptions(BaseModel):
    stop: Stops = None


class Ollama(Dialect):
    """Its reply is also a valid stream, of one line."""

    serial = True
    prompt: Text
    options: _OllamaOptions | None = None

    def asked(self) -> EditorQuery:
        return _wish(self.prompt, self.options.stop if self.options else None, _SERIES)

    def reply(self, found: list[Suggestion]) -> dict[str, Any]:
        return {"model": MODEL, "response": _first(found), "done": True, "done_reason": "stop"}


class _OpenAi(Dialect):
    n: int | None = Field(1, ge=1)
    stop: Stops = None
    stream: Literal[False] | None = False

    @property
    def count(self) -> int:
        return min(self.n or 1, MOST_SUGGESTIONS)


class Chat(_OpenAi):
    messages: list[_Message]

    def asked(self) -> EditorQuery:
        return _wish(_last_prompt(self.messages), self.stop, self.count)

    def reply(self, found: list[Suggestion]) -> dict[str, Any]:
        choices = [
            {
                "index": index,
                "message": {"role": "assistant", "content": text},
                "finish_reason": "stop",
            }
            for index, text in enumerate([each.tactic for each in found] or [""])
        ]
        return {**_head("chat.completion"), "choices": choices}


class Completions(_OpenAi):
    prompt: Text

    def asked(self) -> EditorQuery:
        return _wish(self.prompt, self.stop, self.count)

    def reply(self, found: list[Suggestion]) -> dict[str, Any]:
        choices = [
            {"index": index, "text": text, "finish_reason": "stop"}
            for index, text in enumerate([each.tactic for each in found] or [""])
        ]
        return {**_head("text_completion"), "choices": choices}


class Anthropic(Dialect):
    serial = True
    messages: list[_Message]
    stop_sequences: Stops = None
    stream: Literal[False] | None = False

    def asked(self) -> EditorQuery:
        return _wish(_last_prompt(self.messages), self.stop_sequences, _SERIES)

    def reply(self, found: list[Suggestion]) -> dict[str, Any]:
        content = [{"type": "text", "text": _first(found)}]
        return {**_head("message"), "type": "message", "role": "assistant", "content": content}


class Responses(Dialect):
    serial = True
    input: Text | list[_Message]
    instructions: Text | None = None
    stream: Literal[False] | None = False

    def asked(self) -> EditorQuery:
        prompt = self.input if isinstance(self.input, str) else _last_prompt(self.input)
        whole = "Complete all current goals" in (self.instructions or "")
        return replace(read_prompt(prompt, whole=whole), count=_SERIES)

    def reply(self, found: list[Suggestion]) -> dict[str, Any]:
        content = [{"type": "output_text", "text": _first(found), "annotations": []}]
        message = {"type": "message", "role": "assistant", "content": content}
        return {**_head("response"), "status": "completed", "output": [message]}


class LeanCopilot(Dialect):
    input: Text
    prefix: Text | None = None

    def asked(self) -> EditorQuery:
        return EditorQuery(clean_state(self.input), prefix=self.prefix or "")

    def reply(self, found: list[Suggestion]) -> dict[str, Any]:
        return {"outputs": [{"output": s.tactic, "score": math.exp(s.logprob)} for s in found]}


class Llmstep(Dialect):
    tactic_state: Text
    prefix: Text = ""
    context: Text = ""

    def asked(self) -> EditorQuery:
        return EditorQuery(clean_state(self.tactic_state), self.context, self.prefix)

    def reply(self, found: list[Suggestion]) -> dict[str, Any]:
        return {"suggestions": [each.tactic for each in found]}


def recognise(body: Mapping[str, Any]) -> type[Dialect]:
    if "tactic_state" in body:
        return Llmstep
    if "messages" in body:
        return Anthropic if "stop_sequences" in body else Chat
    if "prompt" in body:
        return Ollama if "options" in body or "raw" in body else Completions
    if "input" in body:
        return LeanCopilot if "name" in body else Responses
    raise BadRequestError('Send {"state": "..."} with a goal, or an editor\'s own request.')
