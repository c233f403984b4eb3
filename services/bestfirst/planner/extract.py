"""Finds the proof in a model's reply, or where its steps begin. Lean's parser reads them."""

import json
import re
import textwrap
from contextlib import suppress

_MOST_STEPS = 100
_FENCE = re.compile(r"^[ \t]*```[^\n]*\n(.*?)(?:^[ \t]*```|\Z)", re.MULTILINE | re.DOTALL)
_STEP = re.compile(r"([\s>*·+-]*+(?:\d+[.)]\s*+)?)have\b")
_QUOTED = re.compile(r'`(have\b[^`]*+)`|("have\b(?:[^"\\]|\\.)*+")')
_COMMAND = re.compile(
    r"^(?:@\[[^\]]*\]\s*)?(?:private |protected |noncomputable )*"
    r"(theorem|lemma|example|def|abbrev|instance|axiom|opaque|import|namespace|section|end|#\w+"
    r"|(?:open|set_option)(?!.* in\b)|/--)(?!\w)",
    re.MULTILINE,
)
_NAMED = re.compile(r"\s*([^\s(\[{⦃:]*)")


def answer_in(content: str) -> str:
    """Without its thinking."""
    return content.replace("\r\n", "\n").rpartition("</think>")[2].partition("<think>")[0].strip()


def proof_in(content: str, known: str) -> str | None:
    """The tactics in the last code block. None for a plan, which is `have` steps and no more.

    Of a whole theorem only the proof is taken, so the statement stays the user's. Lemmas above it
    become `have`s, unless the `known` text has them.
    """
    blocks = [textwrap.dedent(block) for block in _FENCE.findall(answer_in(content))]
    if not (code := next((block.strip("\n") for block in reversed(blocks) if block.strip()), "")):
        return None
    commands = list(_COMMAND.finditer(code))
    stops = [found.start() for found in commands[1:]] + [len(code)]
    theorems = [
        code[found.end() : stop].rstrip()
        for found, stop in zip(commands, stops, strict=False)
        if found[1] in ("theorem", "lemma", "example")
    ]
    if not theorems:
        lines = [
            line for line in code.split("\n") if line[:1].strip() and not line.startswith("--")
        ]
        is_plan = code.startswith(("[", "{")) or all(_STEP.match(line) for line in lines)
        return None if is_plan else _block(code) if re.match(r"by\s", code) else code.rstrip()
    *lemmas, main = theorems
    if (value := _value(main)) is None:
        return None
    named = [(found[1], text) for text in lemmas if (found := _NAMED.match(text)) and found[1]]
    new = [t for name, t in named if not re.search(rf"(theorem|lemma) {re.escape(name)}\s", known)]
    return "\n".join([*(f"have{text}" for text in new), _block(value)])


def _value(declaration: str) -> str | None:
    """What follows its first `:=` outside brackets and `let`s."""
    depth = lets = 0
    for found in re.finditer(r"[(\[{⟨⦃]|[)\]}⟩⦄]|:=|\b(?:let|have)\b", declaration):
        depth += (found[0] in "([{⟨⦃") - (found[0] in ")]}⟩⦄")
        lets += 0 if depth else (found[0] in ("let", "have")) - (found[0] == ":=")
        if lets < 0:
            column = found.end() - declaration.rfind("\n", 0, found.end()) - 1
            return " " * column + declaration[found.end() :]
    return None


def _block(term: str) -> str:
    if not (found := re.match(r"(\s*)by(?=\s)", term)):
        return "exact " + term.strip().replace("\n", "\n  ")
    first, _, rest = term[found.end() :].partition("\n")
    return "\n".join(filter(None, [first.strip(), textwrap.dedent(rest).strip("\n")]))


def steps_in(content: str, reasoning: str = "") -> list[str]:
    """Thinking counts only when the answer has no steps, and then with its last draft."""
    before, _, answer = content.replace("\r\n", "\n").rpartition("</think>")
    answer, _, unfinished = answer.partition("<think>")
    fenced = [step for block in _FENCE.findall(answer) for step in _scan(block)]
    thinking = f"{reasoning}\n{before}\n{unfinished}".replace("<think>", "")
    drafts = [steps for block in _FENCE.findall(thinking) if (steps := _scan(block))]
    return (fenced or _scan(answer) or (drafts[-1] if drafts else _scan(thinking)))[:_MOST_STEPS]


def _scan(text: str) -> list[str]:
    """A step runs on through the lines below it that are indented further."""
    steps: list[list[str]] = []
    column = None
    for line in text.split("\n"):
        indentation = len(line) - len(line.lstrip())
        if column is not None and indentation > column:
            steps[-1].append(line[column:])
        elif found := _STEP.match(line):
            steps.append([line[found.end(1) :]])
            column = indentation
        else:
            column = None
            for code, string in _QUOTED.findall(line):
                with suppress(ValueError):
                    steps.append([code or json.loads(string)])
    return [step for lines in steps if ":" in (step := "\n".join(lines).rstrip())]
