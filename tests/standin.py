"""A loopback server that answers like vLLM, Ollama and llama.cpp, and fails on demand.

Run as a program it takes the arguments of `vllm serve`.
"""

import argparse
import asyncio
import os
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, nullcontext

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

HANG = "hang"


def error(status, message="no", **headers):
    body = {"error": {"message": message, "type": "Error", "param": None, "code": status}}
    return JSONResponse(body, status, headers)


def says(*texts):
    """A model whose samples take turns through the texts, each scored below the one before."""
    turn = iter(range(sys.maxsize))

    def sample(prompt, seed):
        at = next(turn) % len(texts)
        return texts[at], [-0.25 * (at + 1), -0.75 * (at + 1)], True

    return sample


class StandIn:
    """`sample(prompt, seed)` gives a text, its log-probabilities and whether it ended."""

    def __init__(self, sample, *, seconds=0, context=10**9, key=None):
        self.sample, self.seconds, self.context, self.key = sample, seconds, context, key
        self.faults = []  # each answers one request: a response, or HANG
        self.requests = []
        self.hang_ups = 0
        self.gate = asyncio.Event()
        self.gate.set()
        self.url = None
        dialects = {"/v1/completions": vllm, "/api/generate": ollama, "/completion": llamacpp}
        routes = [Route(path, self._route(how), methods=["POST"]) for path, how in dialects.items()]
        self.app = Starlette(routes=[*routes, Route("/health", lambda _: Response())])

    def _route(self, dialect):
        async def answer(request):
            try:
                body = await request.json()
            except ClientDisconnect:
                return Response()
            self.requests.append(body)
            given = request.headers.get("authorization")
            if self.key and given != f"Bearer {self.key}":
                return error(401, f"Refused {given}")
            if self.faults:
                if (fault := self.faults.pop(0)) is not HANG:
                    return fault
                await request.receive()
                self.hang_ups += 1
                return Response()
            if len(body["prompt"]) > self.context:
                return error(400, f"This model's maximum context length is {self.context} tokens.")
            await self.gate.wait()
            await asyncio.sleep(self.seconds)
            return dialect(body, self.sample)

        return answer


def vllm(body, sample):
    if body["n"] > 1 and body["temperature"] == 0:
        return error(400, "n must be 1 when using greedy sampling")
    choices = []
    for index in range(body["n"]):
        text, logprobs, ended = sample(body["prompt"], body["seed"] + index)
        scored = {
            "text_offset": list(range(len(logprobs))),
            "token_logprobs": logprobs,
            "tokens": ["t"] * len(logprobs),
            "top_logprobs": [{"t": logprob} for logprob in logprobs],
        }
        reason = "stop" if ended else "length"
        choices.append({"index": index, "text": text, "logprobs": scored, "finish_reason": reason})
    tokens = sum(len(choice["logprobs"]["tokens"]) for choice in choices)
    usage = {"prompt_tokens": 1, "completion_tokens": tokens, "total_tokens": tokens + 1}
    head = {"id": "cmpl-0", "object": "text_completion", "created": 0, "model": body["model"]}
    return JSONResponse({**head, "choices": choices, "usage": usage})


def ollama(body, sample):
    text, logprobs, ended = sample(body["prompt"], body["options"]["seed"])
    scored = [{"token": "t", "logprob": logprob} for logprob in logprobs]
    reason = "stop" if ended else "length"
    return JSONResponse({"response": text, "done": True, "done_reason": reason, "logprobs": scored})


def llamacpp(body, sample):
    text, logprobs, ended = sample(body["prompt"], body["seed"])
    scored = [{"token": "t", "logprob": logprob} for logprob in logprobs]
    reason = "eos" if ended else "limit"
    return JSONResponse({"content": text, "stop_type": reason, "completion_probabilities": scored})


@asynccontextmanager
async def serving(standin):
    config = uvicorn.Config(
        standin.app, log_config=None, lifespan="off", timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(config)
    server.capture_signals = nullcontext
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        standin.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        task = asyncio.create_task(server.serve([listener]))
        try:
            yield standin
        finally:
            server.should_exit = True
            await task


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=["serve"])
    parser.add_argument("model")
    parser.add_argument("--host", required=True)
    parser.add_argument("--port", type=int, required=True)
    arguments = parser.parse_args()
    # Like vLLM's engine, this does not end by itself when its parent is killed.
    subprocess.Popen(["sleep", "600"])
    app = StandIn(says(f"exact {os.getpid()}"), key=os.environ["VLLM_API_KEY"]).app
    uvicorn.run(app, host=arguments.host, port=arguments.port, log_level="error")
