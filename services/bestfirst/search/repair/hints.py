"""A broken proof's or a draft's steps, and a user's lemmas, as candidates of the searches."""

import re
from collections import defaultdict

from bestfirst.core.contracts.outline import Premises
from bestfirst.core.contracts.policy import Candidate
from bestfirst.core.contracts.probe import Span
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node
from bestfirst.search.repair.script import Script, Step

_POLICY = "repair"
# Scores, on the scale of the built-in policy.
_REMAINING, _VARIANT, _SINGLE, _EACH_LATER = 0.0, -0.1, -0.7, -0.05
_NAMED = -0.3
_USES = ("apply {}", "rw [{}]", "rw [← {}]")
_MOST_REMAINING, _MOST_SINGLES, _MOST_VARIANTS = 3, 24, 12
_TAKES_LEMMAS = re.compile(r"((?:simp|simpa|simp_all|grind)\b(?: only)?)(?: \[(.*)\])?(.*)", re.S)
_UNFIT = re.compile(r"\b(sorry|admit|stop)\b|^(·|case\b|next\b|rename_i\b)")


class Hints:
    def __init__(self, context: HoleContext) -> None:
        self._everywhere: dict[str, float] = {}
        # The failed step at a gap, with the steps after it and its unknown name.
        self._failed: defaultdict[Node, list[tuple[str, str, str | None]]] = defaultdict(list)
        self._written: set[str] = set()
        # Polishing leaves a user's own steps as they are. A neighbour's and a model's are tidied.
        self.kept = self._written if context.broken else set()
        if lemmas := context.parameters.lemmas:
            listed = ", ".join(lemmas)
            texts = [f"{word} [{listed}]" for word in ("simp", "simp_all", "grind")]
            texts += [form.format(name) for name in lemmas for form in _USES]
            self._everywhere = dict.fromkeys(texts, _NAMED)

    def add_steps(self, script: Script) -> None:
        texts = [script.tactics(span) for block in script.probe.blocks for span in block.steps]
        fit = [text for text in dict.fromkeys(texts) if not _UNFIT.search(text)]
        for text in sorted(fit, key=lambda text: text.count("\n"))[:_MOST_SINGLES]:
            self._add(text, _SINGLE)

    def add_remaining(self, script: Script, step: Step, last: int) -> None:
        """These steps are cut out. They are tried on each goal that a search finds."""
        steps = step.block.steps
        for first in range(step.index, min(last + 1, step.index + _MOST_REMAINING)):
            text = script.tactics(Span(steps[first].start, steps[last].stop))
            if not re.search(r"\b(sorry|admit|stop)\b", text):
                self._add(text, _REMAINING)

    def add_failed(self, node: Node, step: str, rest: str, unknown: str | None) -> None:
        self._failed[node].append((step, rest, unknown))

    def at(self, node: Node, premises: Premises | None) -> list[Candidate]:
        """With `premises`, the step that failed at this node, given each lemma that fits."""
        if premises is None:
            return [Candidate(text, score, _POLICY) for text, score in self._everywhere.items()]
        names = [found.name for found in (*premises.steps[:_MOST_VARIANTS], *premises.related)]
        candidates = []
        for step, rest, unknown in self._failed.get(node, ()):
            for position, name in enumerate(list(dict.fromkeys(names))[: 2 * _MOST_VARIANTS]):
                if variant := _with_lemma(step, name, unknown):
                    self._written.add(text := f"{variant}\n{rest}".rstrip())
                    score = _VARIANT + _EACH_LATER * position
                    candidates.append(Candidate(text, score, _POLICY, leaves_goals=_SINGLE))
        return candidates

    def _add(self, text: str, score: float) -> None:
        self._everywhere[text] = max(score, self._everywhere.get(text, score))
        self._written.add(text)


def _with_lemma(step: str, name: str, unknown: str | None) -> str | None:
    if unknown:
        return step.replace(unknown, name, 1) if unknown in step else None
    if found := _TAKES_LEMMAS.fullmatch(step):
        return f"{found[1]} [{', '.join(filter(None, [found[2], name]))}]{found[3]}"
    return None
