"""Gives the declarations that a goal depends on their source text, where that is at hand."""

import asyncio
from functools import partial
from typing import Any

from bestfirst.core.contracts.verifier import State
from bestfirst.verifier.document.document import BOM, Document
from bestfirst.verifier.project.environment import Environment
from bestfirst.verifier.project.sources import source_of

_LONGEST = 3000


async def with_sources(
    reply: dict[str, Any], state: State, document: Document, environment: Environment
) -> dict[str, Any]:
    """A similar theorem is of use only with its proof, so one without a source is left out."""
    source = partial(_source, state, document, environment)
    texts = {row["name"]: await source(row) or row["text"] for row in reply["definitions"]}
    # The source of a `let rec` helper lacks the arguments that it takes from its parent.
    definitions = [
        row["text"] if texts[name] in texts.get(name.rpartition(".")[0], "") else texts[name]
        for row in reply["definitions"]
        if (name := row["name"])
    ]
    similar = [text for row in reply["similar"] if (text := await source(row))]
    return reply | {"definitions": list(dict.fromkeys(definitions)), "similar": similar}


async def with_source(
    row: dict[str, Any], state: State, document: Document, environment: Environment
) -> str:
    """What is known of one declaration. Its source has its doc comment."""
    source = await _source(state, document, environment, row)
    origin = f"-- in {'.'.join(row['module'])}" if row["module"] else ""
    doc = f"/-- {row['doc'].strip()} -/" if row["doc"] and not source else ""
    return "\n".join(filter(None, [origin, doc[:_LONGEST], row["text"], (source or "")[:_LONGEST]]))


async def _source(
    state: State, document: Document, environment: Environment, row: dict[str, Any]
) -> str | None:
    own = [each for each in document.commands if row["name"] in each.names]
    if row["module"] is None and own:
        lines = state.source.text.removeprefix(BOM).split("\n")
        return "\n".join(lines[own[-1].first_line - 1 : own[-1].last_line])
    if row["module"] and row["lines"]:
        return await asyncio.to_thread(_read, environment, row["module"], *row["lines"])
    return None


def _read(environment: Environment, module: list[str], first: int, last: int) -> str | None:
    if file := source_of(environment, module):
        lines = file.read_text(encoding="utf-8-sig", errors="replace").split("\n")
        return "\n".join(lines[first - 1 : last])
    return None
