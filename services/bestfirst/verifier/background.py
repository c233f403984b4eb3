"""Gives the declarations that a goal depends on their source text, where that is at hand."""

import asyncio
from typing import Any

from bestfirst.core.contracts.verifier import State
from bestfirst.verifier.document import BOM, Document
from bestfirst.verifier.environment import Environment
from bestfirst.verifier.sources import source_of


async def with_sources(
    reply: dict[str, Any], state: State, document: Document, environment: Environment
) -> dict[str, Any]:
    """A similar theorem is of use only with its proof, so one without a source is left out."""
    lines = state.source.text.removeprefix(BOM).split("\n")
    own = {name: command for command in document.commands for name in command.names}

    async def source(row: dict[str, Any]) -> str | None:
        if row["module"] is None and (command := own.get(row["name"])):
            return "\n".join(lines[command.first_line - 1 : command.last_line])
        if row["module"] and row["lines"]:
            return await asyncio.to_thread(_read, environment, row["module"], *row["lines"])
        return None

    definitions = [await source(row) or row["text"] for row in reply["definitions"]]
    similar = [text for row in reply["similar"] if (text := await source(row))]
    return reply | {"definitions": list(dict.fromkeys(definitions)), "similar": similar}


def _read(environment: Environment, module: list[str], first: int, last: int) -> str | None:
    if file := source_of(environment, module):
        lines = file.read_text(encoding="utf-8-sig", errors="replace").split("\n")
        return "\n".join(lines[first - 1 : last])
    return None
