"""`/tools`: looks at a file for an agent, and answers in short text."""

from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from bestfirst.core.contracts.verifier import Source, Verifier
from bestfirst.core.contracts.wire import Body, Text
from bestfirst.core.runtime.access import owner_of
from bestfirst.core.runtime.http import while_connected
from bestfirst.core.tools import looking, places

Tool = Literal["messages", "try_tactics", "run_code", "look_up", "outline", "find_lemmas"]


class ToolRequest(Body):
    source: Text = ""
    environment: Text | None = None
    line: int | None = Field(None, ge=1, description="The place in the source.")
    tactics: list[Text] = Field([], max_length=64)
    text: Text = Field("", description="The code to run, the name to look up, or the pattern.")


class ToolReply(BaseModel):
    text: str


def tool_routes(verifier: Verifier) -> APIRouter:
    router = APIRouter(tags=["agents"])

    @router.post("/tools/{tool}")
    async def use_tool(tool: Tool, body: ToolRequest, request: Request) -> ToolReply:
        """Look at a file. Nothing here is a verdict: `/verify` gives those."""
        source = Source(body.source, body.environment, owner=owner_of(request))
        return ToolReply(text=await while_connected(request, _use(verifier, tool, source, body)))

    return router


async def _use(verifier: Verifier, tool: Tool, source: Source, body: ToolRequest) -> str:
    match tool:
        case "messages":
            return await looking.messages(verifier, source)
        case "outline":
            return looking.outline(source.text)
        case "run_code":
            return await looking.run_code(verifier, source, body.text)
        case "try_tactics":
            place = await places.at_line(verifier, source, body.line)
            return await looking.try_tactics(verifier, place, body.tactics, by_user=True)
        case "find_lemmas" if not body.text:
            place = await places.at_line(verifier, source, body.line)
            return await looking.lemmas_for(verifier, place.state)
    state = (await places.at_end(verifier, source, body.line)).state
    look = looking.look_up if tool == "look_up" else looking.lemmas_like
    return await look(verifier, state, body.text)
