"""The tactics of `tests/cases/steps.jsonl`: about 100 for each of 20 theorems, mostly wrong."""

import http.client
import itertools
import json
from urllib.parse import urlsplit

from support import cases

THEOREMS = cases("steps")
_numbers = itertools.count()


def renamed(theorem):
    """Under a name that no cache has seen."""
    name = theorem["name"]
    return theorem["statement"].replace(name, f"{name}_{next(_numbers)}", 1) + " := by sorry"


def outcomes(prover, theorem):
    """Of every candidate at each state on the way of the known proof."""
    state, seen = prover.open(renamed(theorem)), []
    for step in theorem["steps"]:
        results = prover.run(state, step["tactics"])
        seen += [outcome for outcome, _ in results]
        state = results[step["gold"]][1]
    return seen


class Sessions:
    """The client shares its cores with the service, so it is the lightest that there is."""

    def __init__(self, url, errors=False):
        self.errors = errors
        self.connection = http.client.HTTPConnection(urlsplit(url).netloc)
        self.path = None

    def call(self, method, path, **body):
        self.connection.request(
            method, path, json.dumps(body), {"Content-Type": "application/json"}
        )
        return json.loads(self.connection.getresponse().read() or "null")

    def open(self, source):
        if self.path:
            self.call("DELETE", self.path)
        session = self.call("POST", "/sessions", source=source)
        self.path = f"/sessions/{session['id']}"
        return session["holes"][0]["state"]

    def run(self, state, tactics):
        body = {"state": state, "tactics": tactics, "errors": self.errors}
        reply = self.call("POST", f"{self.path}/run", **body)
        return [(result["outcome"], result["state"]) for result in reply["results"]]
