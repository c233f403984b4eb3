"""The texts that the portable check cannot judge, and therefore refuses.

The patterns run over comments and strings too, since a file can redefine where those end.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from bestfirst.core.lean_text.commands import RESERVED, header_lines
from bestfirst.core.lean_text.tokens import OPENING, Token, is_balanced, tokens_of

_RUNS_CODE = re.compile(
    r"(?<![A-Za-z_])(?:run_(?:cmd|elab|meta|tac|conv)|by_elab|elab(?:_rules)?|d?simproc\w*|"
    r"initialize|unsafe(?:Base|E)?IO|unsafeCast|(?:term|command)_elab|skipKernelTC)\b|\beval%"
    r"|(?:@|\battribute\s*)\[[^\]]{0,255}\b(?:tactic|(?:app_)?delab)\b"
)
_EVALUATES = re.compile(r"#eval|#guard\b(?!_)|native")
_REACHES_OUT = re.compile(r"\b(?:IO|Elab|MetaM|CoreM|\w+ElabM|addDecl\w*|implemented_by|extern)\b")
_READS_FILES = "include_str"
_AESOP_RULES = ("add", "erase")


def why_no_proof(text: str) -> str | None:
    """Why a text cannot stand in the place of a `sorry`."""
    tokens = tokens_of(text)
    if not is_balanced(tokens) or tokens_of(f"{text}\n.")[-1:] == tokens[-1:]:
        return "its brackets or comments do not match"
    if any(t.text in RESERVED or t.text in ("#eval", "#exit", "#print") for t in tokens):
        return "the proof contains a command"
    if found := _RUNS_CODE.search(text):
        return f"the portable check refuses `{found[0]}` in a proof"
    phases = _aesop_phases(tokens)
    for token in tokens:
        if token.text == _READS_FILES or (token.text == "unsafe" and token not in phases):
            return f"the portable check refuses `{token.text}` in a proof"
    return None


def _aesop_phases(tokens: Sequence[Token]) -> set[Token]:
    """The tokens of Aesop's rule clauses that are in no term. There `unsafe` names a phase."""
    found: set[Token] = set()
    for at, head in enumerate(tokens):
        brackets: list[str] = []
        in_rules = False
        for before, token in pairwise(tokens[at:] if head.text.startswith("aesop") else ()):
            del brackets[max(token.depth - head.depth, 0) :]
            if token.depth <= head.depth and token.text not in ("(", ")"):
                break
            if before.text == "(" and before.depth == head.depth:
                in_rules = token.text in _AESOP_RULES
            if in_rules and set(brackets[1:]) <= {"["}:
                found.add(token)
            brackets += [token.text] * (token.text in OPENING)
    return found


def why_unjudgeable(text: str, *, trusts_code: bool) -> str | None:
    """Code in a file can switch the kernel off, and forge the audit. The reader finds `unsafe`."""
    found = _RUNS_CODE.search(text) or (_EVALUATES.search(text) and _REACHES_OUT.search(text))
    if found and not trusts_code:
        line = text.count("\n", 0, found.start()) + 1
        return f"the portable check cannot judge a file with `{found[0]}` (line {line})"
    if any(line[0].text == "prelude" for line in header_lines(tokens_of(text))):
        return "the portable check cannot judge a `prelude` file"
    return None
