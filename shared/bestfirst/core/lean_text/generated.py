"""Refuses generated code by its text, as `Core/Code.lean` does by its syntax where it can."""

import re

# It runs over comments and strings too, since a string can have a term in it.
_RUNS_CODE = re.compile(
    r"(?<![\w'])(?:run_(?:cmd|elab|meta|tac|conv)|by_elab|include_str|bv_check|idbg|polyrith|"
    r"unsafe(?:IO|EIO|BaseIO|Cast)|sat\.solver|trace\.profiler\.output)(?![\w'])|"
    r"eval%|#(?:eval|guard\b|leansearch|loogle|search|statesearch)"
)


def code_refusal(proof: str, replaced: str = "") -> str | None:
    """A line that the user's `replaced` proof has is the user's own."""
    own = {line.strip() for line in replaced.splitlines()}
    for line in proof.splitlines():
        if line.strip() not in own and (found := _RUNS_CODE.search(line)):
            return f"`{found[0]}` runs code, which a generated proof may not do"
    return None
