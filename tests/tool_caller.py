"""A loopback server that plays a model with tools, on OpenAI's API or on Anthropic's."""

import asyncio
import json

from starlette.applications import Starlette
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

HANG = object()


def call(name, arguments=None, /, **fields):
    """A reply with one call. `arguments` are given as they are, so they may be malformed."""
    return [(name, json.dumps(fields) if arguments is None else arguments)]


class ToolCaller:
    """Gives its replies in turn: a list of calls, a text, a response, or none ever."""

    def __init__(self, *replies, output=50):
        self.replies, self.bodies, self.url = list(replies), [], None
        self.asked, self.left = asyncio.Event(), asyncio.Event()
        self._output = output
        self.app = Starlette(routes=[Route("/{path:path}", self._answer, methods=["POST"])])

    @property
    def results(self):
        """What the model was told of its calls, in the last request."""
        found = []
        for message in self.bodies[-1]["messages"]:
            blocks = message["content"] if isinstance(message["content"], list) else []
            found += [message["content"]] if message["role"] == "tool" else []
            found += [block["content"] for block in blocks if block["type"] == "tool_result"]
        return found

    async def _answer(self, request):
        self.bodies.append(await request.json())
        reply = self.replies.pop(0) if self.replies else "I give up."
        if isinstance(reply, Response):
            return reply
        events = self._anthropic if request.url.path == "/v1/messages" else self._openai
        stream = self._hang() if reply is HANG else events(reply)
        return StreamingResponse(stream, media_type="text/event-stream")

    async def _hang(self):
        try:
            self.asked.set()
            while True:
                yield ": waiting\n\n"
                await asyncio.sleep(0.05)
        finally:
            self.left.set()

    async def _openai(self, reply):
        deltas = [{"content": reply}] if isinstance(reply, str) else []
        for at, (name, arguments) in enumerate([] if deltas else reply):
            first = {"index": at, "id": f"c{len(self.bodies)}", "function": {"name": name}}
            deltas.append({"tool_calls": [first]})
            for piece in (arguments[:7], arguments[7:]):
                deltas.append({"tool_calls": [{"index": at, "function": {"arguments": piece}}]})
        usage = {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 600}}
        chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
        chunks.append({"choices": [{"delta": {}, "finish_reason": "stop"}]})
        chunks.append({"choices": [], "usage": usage | {"total_tokens": 1000 + self._output}})
        for chunk in chunks:
            yield f"data: {json.dumps(chunk)}\n\n"
        yield "data: [DONE]\n\n"

    async def _anthropic(self, reply):
        thought = [{"type": "thinking_delta", "thinking": "Hm."}]
        thought.append({"type": "signature_delta", "signature": "signed"})
        blocks = [({"type": "thinking", "thinking": "", "signature": ""}, thought)]
        if isinstance(reply, str):
            blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": reply}]))
        for name, arguments in [] if isinstance(reply, str) else reply:
            start = {"type": "tool_use", "id": f"c{len(self.bodies)}", "name": name, "input": {}}
            pieces = (arguments[:7], arguments[7:])
            blocks.append(
                (start, [{"type": "input_json_delta", "partial_json": p} for p in pieces])
            )
        usage = {"input_tokens": 400, "cache_read_input_tokens": 600, "output_tokens": 1}
        events = [{"type": "message_start", "message": {"role": "assistant", "usage": usage}}]
        for at, (start, deltas) in enumerate(blocks):
            events.append({"type": "content_block_start", "index": at, "content_block": start})
            events += [{"type": "content_block_delta", "index": at, "delta": d} for d in deltas]
            events.append({"type": "content_block_stop", "index": at})
        end = {"delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": self._output}}
        for event in [*events, {"type": "message_delta", **end}, {"type": "message_stop"}]:
            yield f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"
