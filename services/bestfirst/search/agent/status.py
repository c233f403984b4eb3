"""Tells the model what has changed in its working file. Nothing is said twice."""

import re
import textwrap

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.probe import Message
from bestfirst.core.contracts.verifier import Lean, State
from bestfirst.core.tools import wording
from bestfirst.search.agent.workspace import Part, Workspace
from bestfirst.search.repair import deprecations
from bestfirst.search.repair.names import unknown_name, without_projections

_MOST_ERRORS, _MOST_GAPS, _MOST_NAMES = 3, 4, 4


async def news(lean: Lean, workspace: Workspace) -> str:
    parts, told = [*workspace.parts, workspace.main], []
    for part in parts:
        if part.is_news:
            told.append(await _about(lean, workspace, part))
            part.is_news = False
    left = [part.added.name for part in (*workspace.needed, workspace.main) if not part.is_closed]
    running = [part.added.name for part in parts if part.search]
    told += [f"Still open: {', '.join(left)}."] * bool(left)
    if running:
        told.append(f"The prover goes on with: {', '.join(running)}. You need not wait for it.")
    return "\n\n".join(told)


def working_file(workspace: Workspace) -> str:
    texts = [
        part.added.text + ("" if part.is_closed else "  -- not accepted yet")
        for part in workspace.parts
    ]
    return "\n\n".join([*texts, f"-- The proof of the goal:\n{workspace.proof}"])


async def _about(lean: Lean, workspace: Workspace, part: Part) -> str:
    name, proof = part.added.name, part.added.proof or ""
    if part.fault:
        return f"{name}: Lean rejects it, so it is left out until you mend it.\n{part.fault}"
    if part.is_closed and part is workspace.main and not workspace.is_finished:
        return f"{name}: it follows from your lemmas, once they are proved."
    if part.is_closed:
        return f"{name}: the prover has finished it." if part.by_prover else f"{name}: accepted."
    if (values := part.false.get(-1)) is not None:
        return f"{name}: FALSE, for {values}. It is left out until you change its statement."
    lines, state = [f"{name}: open."], workspace.place(part).state
    probe = part.probe
    if probe and not (probe.parsed or probe.errors):
        lines.append("Its proof takes too long.")
    for error in probe.errors[:_MOST_ERRORS] if probe and not _was_told(part) else ():
        lines.append(await _error(lean, state, proof, error))
    is_bare = re.fullmatch(r"(by\s+)?sorry", proof)
    for at, gap in enumerate(probe.gaps[:_MOST_GAPS] if probe and not is_bare else ()):
        if at in part.false:
            lines.append(
                f"This `sorry` is FALSE, for {part.false[at]}:\n{_block(wording.goal(gap.goal))}"
            )
        elif not _was_told(part):
            lines.append(f"A `sorry` stands for:\n{_block(wording.goal(gap.goal))}")
    if part.refusal:
        lines.append(f"The proof does not count: {wording.message(part.refusal)}")
    if stuck := part.stuck:
        lines.append("The prover found no proof.")
        for goal, steps in list(zip(stuck.open_goals, stuck.open_steps, strict=False))[:1]:
            if steps:
                lines.append(
                    f"After `{'; '.join(steps)}` it was left with:\n{_block(wording.goal(goal))}"
                )
            elif not is_bare:
                lines.append(f"The first goal that it left is:\n{_block(wording.goal(goal))}")
    part.told = proof
    return "\n".join(lines)


def _was_told(part: Part) -> bool:
    return part.told == part.added.proof


async def _error(lean: Lean, state: State, proof: str, error: Message) -> str:
    start = proof.rfind("\n", 0, error.span.start) + 1
    line = proof[start:].partition("\n")[0].strip()
    text = f"Error at `{line}`:\n{_block(wording.message(error.message))}"
    if name := unknown_name(error.message):
        name = without_projections(name)
        found = []
        for wanted in (*deprecations.successors(name)[:1], name):
            found += (await questions.similar_names(lean, state, wanted))[:_MOST_NAMES]
        statements = list(dict.fromkeys(each.statement for each in found))[: _MOST_NAMES + 1]
        text += f"\nThese names exist:\n{_block(chr(10).join(statements))}" * bool(statements)
    return text


def _block(text: str) -> str:
    return textwrap.indent(text, "  ")
