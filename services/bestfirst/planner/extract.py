"""Finds where the steps of a model's reply begin. Lean's parser finds where each one ends."""

import json
import re
from contextlib import suppress

_MOST_STEPS = 100
_FENCE = re.compile(r"^[ \t]*```[^\n]*\n(.*?)(?:^[ \t]*```|\Z)", re.MULTILINE | re.DOTALL)
_STEP = re.compile(r"([\s>*·+-]*+(?:\d+[.)]\s*+)?)have\b")
_QUOTED = re.compile(r'`(have\b[^`]*+)`|("have\b(?:[^"\\]|\\.)*+")')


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
