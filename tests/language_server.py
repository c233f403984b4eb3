"""Just enough of an editor to drive Lean's language server on one file."""

import itertools
import json
import shutil
from contextlib import contextmanager

from lake_project import committed, write
from support import ROOT
from warm import LAKEFILE


def project_with_tactic(machine, folder, text):
    """It requires the package by a git URL, as the README says."""
    shutil.copytree(ROOT / "lean", folder / "origin/lean", ignore=shutil.ignore_patterns(".lake"))
    committed(folder / "origin")
    require = f'git = "{(folder / "origin").as_uri()}"\nrev = "main"\n'
    lakefile = f'{LAKEFILE}[[require]]\nname = "bestfirst"\n{require}subDir = "lean"\n'
    project = write(folder / "demo", {"lakefile.toml": lakefile, "Demo.lean": text})
    built = machine.run(project, "lake", "build", "Bestfirst")
    assert built.returncode == 0, built.stdout + built.stderr
    return project


class Editor:
    def __init__(self, process, file):
        self._process, self._uri = process, file.as_uri()
        self._ids, self._version = itertools.count(1), 0
        self.text, self.diagnostics = "", []
        self._request("initialize", rootUri=file.parent.as_uri(), capabilities={})
        self._send(method="initialized", params={})

    def type(self, text):
        """The file on disk stays as it is."""
        self.text, self._version = text, self._version + 1
        document = {"uri": self._uri, "version": self._version}
        if self._version == 1:
            params = {"textDocument": document | {"languageId": "lean4", "text": text}}
            self._send(method="textDocument/didOpen", params=params)
        else:
            params = {"textDocument": document, "contentChanges": [{"text": text}]}
            self._send(method="textDocument/didChange", params=params)

    def messages(self):
        self._request("textDocument/waitForDiagnostics", uri=self._uri, version=self._version)
        return self.diagnostics

    def accept(self, diagnostic):
        """Gives the text with its suggestion applied. Only for text in one UTF-16 unit a letter."""
        about = {"textDocument": {"uri": self._uri}, "range": diagnostic["range"]}
        actions = self._request("textDocument/codeAction", **about, context={"diagnostics": []})
        (edit,) = actions[0]["edit"]["documentChanges"][0]["edits"]
        starts = [0, *itertools.accumulate(len(line) + 1 for line in self.text.split("\n"))]
        places = (edit["range"][end] for end in ("start", "end"))
        start, stop = (starts[place["line"]] + place["character"] for place in places)
        return self.text[:start] + edit["newText"] + self.text[stop:]

    def close(self):
        self._request("shutdown")
        self._send(method="exit")

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def _request(self, method, **params):
        self._send(id=(number := next(self._ids)), method=method, params=params)
        while True:
            head = self._process.stdout.readline() + self._process.stdout.readline()
            assert head, self._process.stderr.read()
            message = json.loads(self._process.stdout.read(int(head.split()[1])))
            if message.get("method") == "textDocument/publishDiagnostics":
                self.diagnostics = message["params"]["diagnostics"]
            elif message.get("id") == number and "method" not in message:
                return message.get("result")


@contextmanager
def editing(machine, file, **variables):
    with machine.start(file.parent, "lake", "serve", **variables) as process:
        editor = Editor(process, file)
        try:
            yield editor
        finally:
            editor.close()
