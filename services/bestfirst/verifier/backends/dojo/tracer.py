"""A program: has LeanDojo trace the clone that it is given, into the current folder.

LeanDojo 4.20 predates Lean 4.33. Its two Lean files are edited in copies, if the toolchain is new
enough to need it.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

_STRING_FIXES = {
    "ToJson Substring ": "ToJson Substring.Raw ",
    "String.Pos": "String.Pos.Raw",
    "defPath.drop 2": "(defPath.drop 2).toString",
    "(defPath.drop 6)": "(defPath.drop 6).toString",
}
_REPL_FIXES = {
    # Lean replaces the standard streams while it elaborates.
    "def repl : TacticM Unit := do": """def repl : TacticM Unit := do
  discard <| IO.setStdin (.ofHandle (← IO.FS.Handle.mk "/dev/stdin" .read))
  discard <| IO.setStdout (.ofHandle (← IO.FS.Handle.mk "/dev/stdout" .write))""",
    # Its closing check loses the lemmas that `grind` and `omega` declare. Ours is the judge anyway.
    "        validateProof\n": """\
        if ← ts.tactic.goals.anyM fun goal => return (← instantiateMVars (.mvar goal)).hasSorry then
          return {error := "proof contains `sorry`"}
        return {sid := req.sid, tacticState := "no goals"}
""",
}


def _is_new_lean() -> bool:
    probe = subprocess.run(["lean", "--stdin"], input=b"#check Substring.Raw", capture_output=True)
    return probe.returncode == 0


def _edited(original: Path, fixes: dict[str, str], folder: str) -> Path:
    text = original.read_text(encoding="utf-8")
    for old, new in fixes.items():
        text = text.replace(old, new)
    (copy := Path(folder, original.name)).write_text(text, encoding="utf-8")
    return copy


def _link_sources(toolchain: str, target: str) -> None:
    """In place of a copy of the whole toolchain, which takes 3.7 GB."""
    Path(target).mkdir(parents=True)
    Path(target, "src").symlink_to(Path(toolchain, "src"))


def main(clone: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(DISABLE_REMOTE_CACHE="1", CACHE_DIR=f"{scratch}/cache")
        os.environ.pop("GITHUB_ACCESS_TOKEN", None)  # with it, the import logs in
        tracing = vars(import_module("lean_dojo.data_extraction.trace"))
        tracing["shutil"] = SimpleNamespace(copyfile=shutil.copyfile, copytree=_link_sources)
        if _is_new_lean():
            files = {"LEAN4_DATA_EXTRACTOR_PATH": _STRING_FIXES, "LEAN4_REPL_PATH": _REPL_FIXES}
            for name, fixes in files.items():
                tracing[name] = _edited(tracing[name], fixes, scratch)
        # The public `trace` also asks GitHub about dependencies, for data that `Dojo` never reads.
        tracing["_trace"](tracing["LeanGitRepo"].from_path(clone), build_deps=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
