"""Rewrites of a proof's first step, as text. Each yields proofs that may do as well.

None is trusted: `Polisher` has Lean run them.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from bestfirst.search.graph.proof import LEMMA, PENDING, Proof

Edit = Callable[[Proof], Iterator[Proof]]

LEMMA_LIST = re.compile(r"\b((?:simp|simp_all|simpa|grind)(?: [+-]\w+)*(?: only)?) \[([^\[\]]*)\]")
_NAME = r"[^\W\d][\w']*"
_BINDERS = re.compile(r"(have \S+) : ∀ ((?:\([^():]+ : [^,]+?\) ?)+), (.*)", re.S)
_NAMELESS = re.compile(rf"\| \S+ {re.escape(PENDING)}")
_MANY_CASES = 3
_LONGEST_TERM = 80


def mentions(text: str, name: str) -> int:
    return len(re.findall(rf"(?<![\w'.]){re.escape(name)}(?![\w'])", text))


def lemmas_of(listed: re.Match[str]) -> list[str]:
    return re.split(r",\s+", listed[2])


def with_lemmas(head: str, lemmas: list[str], tail: str) -> str:
    return f"{head} [{', '.join(lemmas)}]{tail}" if lemmas else head + tail


def _only_part(proof: Proof) -> Proof | None:
    return proof.parts[0] if len(proof.parts) == 1 and "\n" not in proof.tactic else None


def _term(proof: Proof) -> str | None:
    """The term that a proof of one line amounts to."""
    if proof.parts or "\n" in proof.tactic or "<;>" in proof.tactic:
        return None
    if proof.tactic in ("rfl", "trivial"):
        return proof.tactic
    return proof.tactic[6:] if proof.tactic.startswith("exact ") else None


def _argument(term: str) -> str:
    return f"({term})" if " " in term and not re.fullmatch(r"⟨[^⟨⟩]*⟩", term) else term


def drop_step(proof: Proof) -> Iterator[Proof]:
    if proof.is_lemma:
        name = proof.tactic.split()[1]
        if mentions(_term(proof.parts[0]) or "", name):
            yield proof.parts[1]  # the lemma was the goal
    elif proof.parts and proof.parts[-1].goals == proof.goals:
        yield proof.parts[-1]


def inline_have(proof: Proof) -> Iterator[Proof]:
    """A term that is named, and then used once in the next step."""
    found, rest = re.fullmatch(rf"have ({_NAME}) := (.+)", proof.tactic), _only_part(proof)
    if found and rest and mentions(rest.text, found[1]) == 1 == mentions(rest.tactic, found[1]):
        alone = re.search(rf"(^exact |\[|, |⟨){found[1]}($|\]|,|⟩)", rest.tactic)
        term = found[2] if alone else _argument(found[2])
        tactic = re.sub(rf"(?<![\w'.]){found[1]}(?![\w'])", lambda _: term, rest.tactic)
        yield replace(rest, tactic=tactic)


def one_term(proof: Proof) -> Iterator[Proof]:
    """A step whose goals are all closed by terms becomes one `exact`."""
    terms = [term for part in proof.parts if (term := _term(part))]
    if not terms or len(terms) < len(proof.parts) or len(" ".join(terms)) > _LONGEST_TERM:
        return
    word, _, rest = proof.tactic.partition(" ")
    arguments = " ".join(map(_argument, terms))
    if "\n" in rest or "<;>" in rest:
        return
    if word == "refine" and rest.count("?_") == len(terms):
        for term in terms:
            rest = rest.replace("?_", term if rest.startswith("⟨") else _argument(term), 1)
        yield Proof(f"exact {rest}")
    elif word == "constructor":
        yield Proof(f"exact ⟨{', '.join(terms)}⟩")
    elif word in ("left", "right"):
        yield Proof(f"exact .in{word[0]} {arguments}")
    elif word == "apply":
        yield from (Proof(f"exact {rest} {'_ ' * count}{arguments}") for count in range(3))
    elif word == "simp" and " at " not in rest and terms[0] not in ("rfl", "trivial"):
        yield Proof(f"simpa{proof.tactic[4:]} using {terms[0]}")


def share_closer(proof: Proof) -> Iterator[Proof]:
    """Many cases that are each closed by one tactic may all be closed by the same."""
    distinct = Counter(proof.parts)
    if len(proof.parts) < _MANY_CASES or len(distinct) == 1 or any(p.parts for p in distinct):
        return
    closers = [closer for closer, _ in distinct.most_common(2)]
    lists = [LEMMA_LIST.search(p.tactic) for p in distinct if p.tactic.startswith("grind")]
    if lists:
        lemmas = [lemma for found in lists if found for lemma in lemmas_of(found)]
        closers.append(Proof(with_lemmas("grind", list(dict.fromkeys(lemmas)), "")))
    for closer in dict.fromkeys(closers):
        yield replace(proof, parts=(closer,) * len(proof.parts))


def lemma_binders(proof: Proof) -> Iterator[Proof]:
    """`have h (a : T) : p`, for `have h : ∀ (a : T), p` whose proof starts with `intro a`."""
    if not (proof.is_lemma and (found := _BINDERS.fullmatch(proof.tactic.removesuffix(LEMMA)))):
        return
    names = " ".join(re.findall(r"\(([^():]+) : ", found[2])).split()
    rest, own = proof.parts
    word, *given = own.tactic.split()
    if word == "intro" and given[: len(names)] == names and own.parts:
        more = given[len(names) :]
        own = replace(own, tactic=" ".join([word, *more])) if more else own.parts[0]
        yield replace(proof, tactic=f"{found[1]} {found[2]} : {found[3]}{LEMMA}", parts=(rest, own))


def merge_steps(proof: Proof) -> Iterator[Proof]:
    """Two `rw`s or `intro`s become one, and so does an `intro` with the `obtain` after it."""
    if not (rest := _only_part(proof)) or "\n" in rest.tactic:
        return
    pair = f"{proof.tactic}\n{rest.tactic}"
    if found := re.fullmatch(r"rw \[(.*)\]( at \S+|)\n(rwa?) \[(.*)\]\2", pair):
        yield replace(rest, tactic=f"{found[3]} [{found[1]}, {found[4]}]{found[2]}")
    elif found := re.fullmatch(r"intro (.*)\n(r?intro) (.*)", pair):
        yield replace(rest, tactic=f"{found[2]} {found[1]} {found[3]}")
    elif found := re.fullmatch(r"intro (.* |)(\S+)\nobtain (.*) := \2", pair):
        word = "rintro" if "|" in found[3] or mentions(found[3], "rfl") else "intro"
        pattern = f"({found[3]})" if "|" in found[3] else found[3]
        yield replace(rest, tactic=f"{word} {found[1]}{pattern}")


def drop_done(proof: Proof) -> Iterator[Proof]:
    """A `done` only made the search refuse a tactic that leaves goals."""
    if proof.tactic.endswith("\ndone"):
        yield Proof(proof.tactic.removesuffix("\ndone"))


def drop_names(proof: Proof) -> Iterator[Proof]:
    """A name that nothing refers to becomes `_`, or goes."""
    texts = [part.text for part in proof.parts]
    if not texts or any("rename_i" in text for text in texts):  # that counts the unnamed
        return

    def blanked(pattern: str, used: str) -> str:
        return re.sub(_NAME, lambda m: m[0] if mentions(f"rfl {used}", m[0]) else "_", pattern)

    lines, remaining = [], iter(texts)
    for line in proof.tactic.split("\n"):
        if found := re.fullmatch(rf"(\| \S+)(.*) {re.escape(PENDING)}", line):
            names = re.sub(r"( _)+$", "", blanked(found[2], next(remaining, "")))
            lines.append(f"{found[1]}{names} {PENDING}")
        elif found := re.fullmatch(r"(r?intro |obtain )([^:]+)( := .*|)", line):
            later = proof.tactic.partition(line)[2]
            lines.append(found[1] + blanked(found[2], " ".join([later, *texts])) + found[3])
        else:
            lines.append(line)
    if (tactic := "\n".join(lines)) != proof.tactic:
        yield replace(proof, tactic=tactic)


def join_cases(proof: Proof) -> Iterator[Proof]:
    """Cases that name nothing and have the same proof are written once."""
    head, found, rest = proof.tactic.partition(" with\n")
    cases = list(zip(rest.split("\n"), proof.parts, strict=False))
    if not found or len(cases) != rest.count(PENDING) or any(p.goals > 1 for p in proof.parts):
        return
    nameless = [(line, part) for line, part in cases if _NAMELESS.fullmatch(line)]
    if not nameless:
        return
    common, count = Counter(part for _, part in nameless).most_common(1)[0]
    if count == len(cases) == 1:
        yield replace(proof, tactic=head)
    elif count == len(cases) and "\n" not in common.text and ":=" not in head:
        yield Proof(f"{head} <;> {common.text}")
    elif count > 1:
        kept = [case for case in cases if case not in nameless or case[1] != common]
        lines = [f"{head} with", *(line for line, _ in kept), f"| _ {PENDING}"]
        yield replace(proof, tactic="\n".join(lines), parts=(*(part for _, part in kept), common))


def name_cases(proof: Proof, goals: list[str]) -> Iterator[Proof]:
    """`with` and the cases' names in place of bullets. `goals` are those that the step leaves."""
    last = proof.tactic.rpartition("\n")[2]
    splits = re.match(r"(fun_)?(cases|induction) ", last) and "<;>" not in last
    tags = [found[1] for goal in goals if (found := re.match(r"case (?:\S+\.)?(\w+)\n", goal))]
    if not splits or len(tags) != len(proof.parts) or len(set(proof.parts)) < 2:
        return
    lines, parts = [], []
    for tag, goal, part in zip(tags, goals, proof.parts, strict=True):
        names: list[str] = []
        first, _, rest = part.tactic.partition("\n")
        if first.startswith("rename_i ") and rest and last.startswith("fun_"):
            unnamed = sum(found.count("✝") for found in re.findall(r"^(\S[^:\n]*) :", goal, re.M))
            names = first.split()[1:]
            names = ["_"] * (unnamed - len(names)) + names
        lines.append(" ".join(["|", tag, *names, PENDING]))
        parts.append(replace(part, tactic=rest) if names else part)
    yield replace(proof, tactic="\n".join([f"{proof.tactic} with", *lines]), parts=tuple(parts))


def everywhere(proof: Proof, edits: tuple[Edit, ...]) -> Proof:
    """Each edit's first proposal at every step, from the leaves up."""
    proof = replace(proof, parts=tuple(everywhere(part, edits) for part in proof.parts))
    for edit in edits:
        proof = next(edit(proof), proof)
    return proof
