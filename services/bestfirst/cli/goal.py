"""`bestfirst goal`, which the tactic in `lean/` runs. It reads a line of JSON, and prints one."""

import http.client
import json
import os
import re
import socket
import sys
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

from bestfirst.cli.warm.place import Place, project_around
from bestfirst.core.contracts.errors import BestfirstError, UnavailableError

_CALL = re.compile(r"(?<![\w.'])bestfirst(?![\w.'])( *\(seconds *:= *\d+\))?( *\[[^\]\n]*\])?")
_IMPORT = re.compile(r"^(?:public |meta )*import +Bestfirst *$", re.MULTILINE)
_TRIES = 3  # for a request whose warm service dies


def answer_tactic() -> int:
    call = json.loads(sys.stdin.buffer.readline())
    file = Path(call["file"]).resolve()
    try:
        reply = _post(_request(call), file, project_around(file.parent))
    except (BestfirstError, OSError) as error:
        print(error, file=sys.stderr)
        return 3
    print(json.dumps(reply if reply["proof"] else {"message": _message(reply)}))
    return 0


def _request(call: dict[str, Any]) -> dict[str, Any]:
    """Each call becomes a `sorry` and our import goes, so the proof holds without that."""
    text = call["text"].encode()
    before, after = text[: call["start"]].decode(), text[call["stop"] :].decode()
    own = re.sub(r"[^\n]", " ", text[call["start"] : call["stop"]].decode())

    def blanked(part: str) -> str:
        return _CALL.sub(lambda found: "sorry".ljust(len(found[0])), _IMPORT.sub("", part))

    source = blanked(before) + "sorry" + own[len("sorry") :] + blanked(after)
    place = {"line": before.count("\n") + 1, "column": len(before.rpartition("\n")[2])}
    return {"source": source, **place, **{key: call[key] for key in ("goal", "lemmas", "seconds")}}


def _post(body: dict[str, Any], file: Path, project: Path | None) -> dict[str, Any]:
    if os.environ.get("BESTFIRST_URL") or os.environ.get("BESTFIRST_CONFIG"):
        from bestfirst.cli.warm.connection import Connection
        from bestfirst.core.settings import load_settings

        if (settings := load_settings()).url:
            with Connection(settings, project).client() as client:
                return client.goal(**body, environment=settings.environment).model_dump()
    place = Place(project)
    for _ in range(_TRIES):
        place.ensure()
        with suppress(ConnectionError, FileNotFoundError, http.client.HTTPException):
            return _post_warm(place, body | {"environment": project and str(file)})
    raise UnavailableError(f"The service keeps ending. Its log is {place.log}.")


def _post_warm(place: Place, body: dict[str, Any]) -> dict[str, Any]:
    connection = http.client.HTTPConnection("localhost")
    with socket.socket(socket.AF_UNIX) as connection.sock:
        connection.sock.connect(str(place.socket))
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
    parts = [f"No proof was found. {reply['reason']}"]
    if reply["open_goals"]:
        goals = "\n\n".join(reply["open_goals"])
        parts.append(f"The closest goals:\n{textwrap.indent(goals, '  ')}")
    if reply["partial_proof"]:
        parts.append(f"Proven on the way:\n{textwrap.indent(reply['partial_proof'], '  ')}")
    parts.append("Try `bestfirst (seconds := 120)`, or name lemmas: `bestfirst [foo, bar]`.")
    return "\n\n".join(parts)
