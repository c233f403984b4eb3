"""`/tactic`, and the same at the paths of the model servers that editors know."""

import re
from collections import deque
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import replace
from typing import Annotated, Any

from cachetools import TTLCache
from fastapi import APIRouter, Body, Request
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from bestfirst.core.contracts.suggestions import Suggestion, Suggestions, TacticRequest
from bestfirst.core.contracts.verifier import Source
from bestfirst.core.runtime.access import owner_of
from bestfirst.core.runtime.http import while_connected
from bestfirst.tactic.editors import dialects
from bestfirst.tactic.editors.prompts import EditorQuery, clean_state
from bestfirst.tactic.editors.suggest import Suggester

_PATHS: dict[str, type[dialects.Dialect]] = {
    "/api/generate": dialects.Ollama,
    "/v1/chat/completions": dialects.Chat,
    "/v1/completions": dialects.Completions,
    "/v1/messages": dialects.Anthropic,
    "/v1/responses": dialects.Responses,
    "/generate": dialects.LeanCopilot,
}
_SERIES_GAP_SECONDS = 2
_MOST_SERIES = 1024
_SEQUENCE = re.compile(r"\n|(?<!<);")


class Series:
    """Identical requests in quick succession take turns through one list of suggestions."""

    def __init__(self) -> None:
        self._open: TTLCache[Hashable, deque[Suggestion]] = TTLCache(
            _MOST_SERIES, _SERIES_GAP_SECONDS
        )

    async def next(
        self, key: Hashable, make: Callable[[], Awaitable[list[Suggestion]]]
    ) -> list[Suggestion]:
        turns = self._open.get(key) or deque(await make())
        self._open[key] = turns
        turns.rotate(-1)
        return [turns[-1]] if turns else []


def as_one_tactic(text: str) -> str:
    """Editors parse a step as a single tactic, so a sequence needs parentheses."""
    text = re.sub(r"(with|\?_)\n\| ", r"\1 | ", text)
    return "(" + text.replace("\n", "\n ") + ")" if _SEQUENCE.search(text) else text


def editor_routes(suggester: Suggester) -> APIRouter:
    router = APIRouter(tags=["editors"])
    series = Series()

    async def written(asked: EditorQuery, blank: Source) -> list[Suggestion]:
        found = []
        for each in (await suggester.suggest(asked, blank)).tactics:
            text = each.tactic if asked.whole else as_one_tactic(each.tactic)
            if text.startswith(asked.prefix):
                text = text.removeprefix(asked.prefix) if asked.prefix_kept else text
                found.append(each.model_copy(update={"tactic": text}))
        return found

    async def answer(body: dialects.Dialect, request: Request) -> dict[str, Any]:
        asked, blank = body.asked(), _blank(request)
        if body.serial:
            work = series.next((asked, blank), lambda: written(asked, blank))
        else:
            work = written(asked, blank)
        return body.reply(await while_connected(request, work))

    @router.post("/tactic", responses={200: {"model": Suggestions}})
    async def tactic(body: Annotated[dict[str, Any], Body()], request: Request) -> dict[str, Any]:
        """`{state, n?, prefix?, context?, environment?}`, or the request of a known editor."""
        try:
            parsed = (TacticRequest if "state" in body else dialects.recognise(body))(**body)
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None
        if isinstance(parsed, dialects.Dialect):
            return await answer(parsed, request)
        asked = EditorQuery(
            clean_state(parsed.state), parsed.context, parsed.prefix, count=parsed.n
        )
        blank = _blank(request)
        blank = replace(blank, environment=parsed.environment or blank.environment)
        return (await while_connected(request, suggester.suggest(asked, blank))).model_dump()

    def add(path: str, dialect: Any) -> None:
        async def handle(body: dialect, request: Request) -> dict[str, Any]:
            return await answer(body, request)

        router.add_api_route(path, handle, methods=["POST"], name=dialect.__name__)

    for path, dialect in _PATHS.items():
        add(path, dialect)

    @router.get("/v1/models")
    async def models() -> dict[str, Any]:
        model = {"id": dialects.MODEL, "object": "model", "created": 0, "owned_by": "bestfirst"}
        return {"object": "list", "data": [model]}

    return router


def _blank(request: Request) -> Source:
    """Editors cannot add a field to their bodies, but they use their endpoint's URL as it is."""
    environment = request.query_params.get("environment")
    return Source("", environment, owner=owner_of(request), urgent=True)
