"""`bestfirst goal`, which the tactic in `lean/` runs. It reads a line of JSON, and prints one."""

import http.client
import json
import os
import re
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from bestfirst.apps import report
from bestfirst.apps.warm.place import Place
from bestfirst.core.contracts.errors import BestfirstError, UnavailableError
from bestfirst.core.runtime.projects import locate

_TRIES = 3  # for a request whose warm service dies
_ADVICE = "Try `bestfirst (seconds := 120)`, or name lemmas: `bestfirst [foo, bar]`."


def answer_tactic() -> int:
    call = json.loads(sys.stdin.buffer.readline())
    try:
        reply = _post(_request(call), *locate(Path(call["file"])))
    except (BestfirstError, OSError) as error:
        print(error, file=sys.stderr)
        return 3
    print(json.dumps(reply if reply["proof"] else reply | {"message": _message(reply)}))
    return 0


def _request(call: dict[str, Any]) -> dict[str, Any]:
    """Each call becomes a `sorry` and our import goes, so the proof holds without that.

    The tactic gives the byte ranges of both, as Lean's parser has found them.
    """
    text = call["text"].encode()
    words = dict.fromkeys(map(tuple, call.get("imports", [])), "")
    words |= dict.fromkeys(map(tuple, call.get("calls", [])), "sorry")
    words[call["start"], call["stop"]] = "sorry"
    source, done = "", 0
    for (start, stop), word in sorted(words.items()):
        blank = re.sub(r"[^\n]", " ", text[start:stop].decode())
        source, done = source + text[done:start].decode() + word + blank[len(word) :], stop
    before = text[: call["start"]].decode()
    place = {"line": before.count("\n") + 1, "column": len(before.rpartition("\n")[2])}
    asked = {key: call[key] for key in ("goal", "lemmas", "seconds")}
    return {"source": source + text[done:].decode(), **place, **asked}


def _post(body: dict[str, Any], project: Path | None, file: Path) -> dict[str, Any]:
    if os.environ.get("BESTFIRST_URL") or os.environ.get("BESTFIRST_CONFIG"):
        from bestfirst.apps.provers import Remote
        from bestfirst.core.settings import load_settings

        if (settings := load_settings()).url:
            with Remote.warm(settings, project).client() as client:
                return client.goal(**body, environment=settings.environment).model_dump()
    place = Place.of(project)
    for _ in range(_TRIES):
        place.ensure()
        with suppress(ConnectionError, FileNotFoundError, http.client.HTTPException):
            return _post_warm(place, body | {"environment": project and str(file)})
    raise UnavailableError(f"The service keeps ending. Its log is {place.log}.")


def _post_warm(place: Place, body: dict[str, Any]) -> dict[str, Any]:
    connection = http.client.HTTPConnection("localhost")
    with socket.socket(socket.AF_UNIX) as connection.sock:
        connection.sock.connect(str(place.address))
        connection.request("POST", "/goal", json.dumps(body), {"Content-Type": "application/json"})
        response = connection.getresponse()
        data = response.read()
    if response.status == http.client.INTERNAL_SERVER_ERROR:
        raise UnavailableError(f"An internal error. The log is {place.log}.")
    reply: dict[str, Any] = json.loads(data)
    if response.status != http.client.OK:
        raise UnavailableError(reply["detail"])
    return reply


def _message(reply: dict[str, Any]) -> str:
    if reply["counterexample"]:
        return f"The goal is false. Counterexample: {reply['counterexample']}"
    stuck = report.dead_end(
        reply["open_goals"], reply["partial_proof"], reply.get("open_steps", ())
    )
    return "\n\n".join(filter(None, [f"No proof was found. {reply['reason']}", stuck, _ADVICE]))
