"""The texts that the portable check cannot judge, and therefore refuses.

The patterns run over comments and strings too, since a file can redefine where those end.
"""

import re

from bestfirst.core.lean_text.commands import RESERVED, header_lines
from bestfirst.core.lean_text.tokens import is_balanced, tokens_of

_RUNS_CODE = re.compile(
    r"\b(?:run_(?:cmd|elab|meta|tac|conv)|by_elab|elab(?:_rules)?|d?simproc\w*|initialize|"
    r"unsafe\w*|term_elab|skipKernelTC)\b|@\[[^\]]{0,255}\btactic\b"
)
_EVALUATES = re.compile(r"#eval|#guard\b(?!_)|native")
_REACHES_OUT = re.compile(r"\b(?:IO|Elab|MetaM|CoreM|\w+ElabM|addDecl\w*|implemented_by|extern)\b")
_EXTENDS_COMMANDS = re.compile(
    r":\s*command\b|command_(?:elab|parser)|Parser\.Command|`\(\s*(?:#|command\s*\||set_option\b)"
)


def why_no_proof(text: str) -> str | None:
    """Why a text cannot stand in the place of a `sorry`."""
    tokens = tokens_of(text)
    if not is_balanced(tokens) or tokens_of(f"{text}\n.")[-1:] == tokens[-1:]:
        return "its brackets or comments do not match"
    if any(t.text in RESERVED or t.text in ("#eval", "#exit", "#print") for t in tokens):
        return "the proof contains a command"
    if found := _RUNS_CODE.search(text):
        return f"the portable check refuses `{found[0]}` in a proof"
    return None


def why_unjudgeable(text: str, *, trusts_code: bool) -> str | None:
    """Code in a file can switch the kernel off, and add declarations that have no text."""
    found = _EXTENDS_COMMANDS.search(text)
    if not trusts_code:
        found = (
            found
            or _RUNS_CODE.search(text)
            or (_EVALUATES.search(text) and _REACHES_OUT.search(text))
        )
    if found:
        line = text.count("\n", 0, found.start()) + 1
        return f"the portable check cannot judge a file with `{found[0]}` (line {line})"
    if any(line[0].text == "prelude" for line in header_lines(tokens_of(text))):
        return "the portable check cannot judge a `prelude` file"
    return None
