"""What a second use of the `bestfirst` tactic adds to its search, in Lean's language server.

Each round renames the theorem, which is an edit above the call, and waits for the messages. The
language server's own time for an edit is measured with the proof written out, and taken off. So is
the search, as the service reports it for the same request.
"""

import json
import statistics
import tempfile
import time
from pathlib import Path

from rich.console import Console

from bestfirst.core.settings import Settings
from bestfirst.verifier.toolchain.find import ensure_toolchain
from language_server import editing, project_with_tactic
from warm import machine

HEAD = """\
import Bestfirst
def size : List α → Nat
  | [] => 0
  | _ :: r => size r + 1
theorem t{} (a b : List α) : size (a ++ b) = size b + size a := by
  """
ROUNDS = 15


def edit_seconds(editor, text):
    start = time.perf_counter()
    editor.type(text)
    assert all(each["severity"] != 1 for each in editor.messages()), editor.diagnostics
    return time.perf_counter() - start


def search_seconds(here, file, number):
    head = HEAD.format(number)
    start = len(head.encode())
    call = {"file": str(file), "text": head + "bestfirst\n", "start": start, "stop": start + 9}
    line = json.dumps(call | {"goal": None, "lemmas": [], "seconds": None}).encode()
    return json.loads(here.start(file.parent, "bestfirst", "goal").communicate(line)[0])["seconds"]


def main():
    toolchain = ensure_toolchain(Settings(), Console(stderr=True))
    with tempfile.TemporaryDirectory() as folder, machine(toolchain) as here:
        file = project_with_tactic(here, Path(folder), "import Bestfirst\n") / "Demo.lean"
        with editing(here, file) as editor:
            print(f"First use: {edit_seconds(editor, HEAD.format(0) + 'bestfirst'):.2f} s")
            proof = editor.accept(editor.diagnostics[0]).removeprefix(HEAD.format(0))
            numbers = range(1, ROUNDS + 1)
            whole = [edit_seconds(editor, HEAD.format(n) + "bestfirst") for n in numbers]
            plain = [edit_seconds(editor, HEAD.format(n) + proof) for n in numbers]
            search = [search_seconds(here, file, ROUNDS + n) for n in numbers]
    whole, plain, search = map(statistics.median, (whole, plain, search))
    print(f"Medians: {whole:.2f} s in all, {plain:.2f} s with the proof, {search:.2f} s of search")
    print(f"The tactic adds {whole - plain - search:.2f} s")


if __name__ == "__main__":
    main()
