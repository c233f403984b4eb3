"""Drafts from a model that was trained to write whole proofs, several samples at once.

The prompts in `formats/` are the ones that each model's makers trained it on.
"""

import re
from pathlib import Path
from string import Template

from bestfirst.core.contracts.planner import Draft, Plan, PlannerProfile, PlanQuery, Tokens
from bestfirst.core.runtime.tasks import each_of
from bestfirst.core.settings.planner import PlannerSettings
from bestfirst.planner.apis.reply import Messages, Request
from bestfirst.planner.chat import Chat
from bestfirst.planner.extract import answer_in, proof_in
from bestfirst.planner.feedback import marked_errors

_FORMATS = Path(__file__).with_name("formats")
_FIRST_TURN = {"goedel": "deepseek.txt", "deepseek": "deepseek.txt", "kimina": "kimina.txt"}
_KIMINA_SYSTEM = "You are an expert in mathematics and Lean 4."
_THEOREM = re.compile(r"^(?:@\[.*\] *)?(?:private |protected )?(?:theorem|lemma|example)\b", re.M)


class WholeProofModel:
    def __init__(self, settings: PlannerSettings) -> None:
        name = str(settings.drafter_model)
        self._format = settings.drafter_format
        self._samples = settings.drafter_samples
        self._chat = Chat(
            settings,
            str(settings.drafter_url),
            name,
            settings.drafter_api_key,
            settings.drafter_options,
        )
        self.profile = PlannerProfile(
            name=name,
            rounds=settings.drafter_rounds,
            conjectures=False,
            plans=False,
            drafts=True,
            depth=1 if settings.planner_depth is None else settings.planner_depth,
        )

    async def aclose(self) -> None:
        await self._chat.aclose()

    async def plan(self, query: PlanQuery) -> Plan:
        messages, each = self._messages(query), query.tokens_left // self._samples
        replies = await each_of(
            lambda _: self._chat.reply(Request(messages), each), range(self._samples), self._samples
        )
        drafts = [
            Draft(reply=answer_in(reply.content), proof=proof)
            for reply in replies
            if not reply.error and (proof := proof_in(reply.content, messages[-1]["content"]))
        ]
        error = replies[0].error if all(reply.error for reply in replies) else None
        return Plan(
            drafts=drafts, used=sum((reply.used for reply in replies), Tokens()), error=error
        )

    def _messages(self, query: PlanQuery) -> Messages:
        """Only Goedel-Prover has learnt to correct itself. The others start afresh."""
        first = _template(_FIRST_TURN[self._format]).substitute(file=_file(query))
        messages = [{"role": "user", "content": first}]
        if self._format == "kimina":
            messages.insert(0, {"role": "system", "content": _KIMINA_SYSTEM})
        for number, turn in enumerate(query.turns if self._format == "goedel" else ()):
            text = _template("goedel_again.txt").substitute(
                round=number, errors=marked_errors(turn)
            )
            messages.append({"role": "assistant", "content": turn.reply})
            messages.append({"role": "user", "content": text})
        return messages


def _template(name: str) -> Template:
    return Template((_FORMATS / name).read_text(encoding="utf-8").rstrip("\n"))


def _file(query: PlanQuery) -> str:
    """What stands before the hole's declaration, and then the goal as a theorem."""
    starts = [found.start() for found in _THEOREM.finditer(query.context)]
    before = query.context[: starts[-1] if starts else 0].rstrip()
    lines = before.split("\n")
    imports = [line for line in lines if line.startswith("import ")]
    rest = "\n".join(line for line in lines if line not in imports).strip()
    parts = ["\n".join(imports), *reversed(query.background.definitions), rest]
    return "\n\n".join([*filter(None, parts), _as_theorem(query.goal)])


def _as_theorem(goal: str) -> str:
    """A variable that has no usable name gets one, since other parts may mention it."""
    taken = set(re.findall(r"[\w']+(?![\w']*✝)", goal))
    for hidden in sorted(set(re.findall(r"(?!inst✝)\b[\w']+✝[⁰¹²³⁴⁵⁶⁷⁸⁹]*", goal)), reverse=True):
        name = hidden.partition("✝")[0]
        while name in taken:
            name += "'"
        taken.add(name)
        goal = re.sub(rf"(?<![\w']){re.escape(hidden)}", name, goal)
    context, _, target = goal.rpartition("⊢ ")
    binders = []
    for entry in re.split(r"\n(?=\S)", context.strip()) if context.strip() else ():
        names, _, kind = " ".join(entry.split()).partition(" : ")
        binders.append(f"[{kind}]" if names.startswith("inst✝") else f"({names} : {kind})")
    return " ".join(["theorem goal", *binders, ":", target.strip(), ":= by\n  sorry"])
