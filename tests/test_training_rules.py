"""The trainer's decisions: the filter, the plateau, promotion, and what may be learnt from."""

import random

import pytest

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.jobs import (
    JobStatus,
    ProveRequest,
    Report,
    Tree,
    TreeNode,
    TriedTactic,
)
from bestfirst.core.settings import Settings
from bestfirst.core.store.checkpoints import Checkpoint, Registry
from bestfirst.core.store.jobs import JobStore
from bestfirst.core.store.records import JobRecord
from bestfirst.core.store.runs import Runs
from bestfirst.core.store.traces import proofs_by
from bestfirst.trainer.models import preferences
from bestfirst.trainer.recipe import Reset, Tails, read_recipe
from bestfirst.trainer.rules import histogram, middle, on_plateau


def test_the_filters_exact_cuts():
    values = [5, 1, 9, None, 3, 10, 7, 2, 8, 4, 6]
    assert middle(values, Tails()) == [0, 2, 4, 6, 7, 8, 9, 10]
    assert middle(values, Tails(low=0.3, high=0)) == [0, 2, 5, 6, 8, 9, 10]
    assert middle([2.0] * 9, Tails()) == list(range(9))
    assert len(middle([2.0] * 100, Tails(low=0.29, high=0.07))) == 64


@pytest.mark.parametrize("seed", range(20))
def test_nothing_that_is_cut_lies_between_what_is_kept(seed):
    chance = random.Random(seed)
    values = [1 + chance.expovariate(0.1) for _ in range(chance.randrange(1, 200))]
    kept = middle(values, Tails(low=chance.random() / 2, high=chance.random() / 2))
    low, high = min(values[at] for at in kept), max(values[at] for at in kept)
    assert [at for at, value in enumerate(values) if low <= value <= high] == kept
    counts = histogram(values, kept)
    assert (sum(counts.kept), sum(counts.cut)) == (len(kept), len(values) - len(kept))


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([0.3], False),
        ([0.3, 0.3], False),
        ([0.3, 0.3, 0.3], True),
        ([0.3, 0.305, 0.2], True),
        ([0.3, 0.32, 0.2], False),
        ([0.3, 0.2, 0.32], False),
        ([0.4, 0.1, 0.2, 0.3], True),
    ],
)
def test_the_plateau_rule(scores, expected):
    assert on_plateau(scores, Reset(patience=2, gain=0.01)) is expected


async def test_a_worse_checkpoint_is_refused_and_a_promotion_can_be_undone(database):
    registry = Registry(database)
    for name, score, promoted in (("a", 0.2, True), ("b", 0.1, False), ("c", 0.2, True)):
        await registry.add(Checkpoint(name=name, run="r", path="p"))
        assert await registry.score(name, score) is promoted
    assert ((await registry.served("r")).name, await registry.served("other")) == ("c", None)
    assert (await registry.roll_back("r")).name == "a"
    assert await registry.roll_back("r") is None
    with pytest.raises(BadRequestError):
        await registry.roll_back("r")


async def test_only_checked_steps_are_learnt_and_only_leans_errors_lose(database):
    def tried(tactic, outcome, in_proof=False, score=-1):
        fields = {"policy": "m", "children": [], "in_proof": in_proof, "score": score}
        return TriedTactic(tactic=tactic, outcome=outcome, **fields)

    siblings = [tried(outcome, outcome) for outcome in ("timeout", "crash", "open", "error")]
    steps = [
        [*siblings, tried("won", "closed", True)],
        [tried("planned", "open", True, None)],
        [tried("aside", "closed"), tried("wrong", "error")],
    ]
    nodes = [TreeNode(id=n, hole=0, goal=f"⊢ {n}", tried=each) for n, each in enumerate(steps)]
    store = JobStore(database, Settings())
    for owner in ("listed", "other"):
        await store.submit(ProveRequest(source=""), owner)
        record = JobRecord("", {}, Tree(nodes=nodes))
        await store.claims.finish(
            await store.claims.claim(), JobStatus.PROVED, Report(), [], record
        )
    (proof,) = await proofs_by(database, ["listed"])
    assert [pair.tactic for pair in proof.pairs] == ["won"]
    assert [(t.state, t.tactic, t.rejected) for t in preferences([proof])] == [
        ("⊢ 0", "won", "error")
    ]


async def test_a_submitted_run_has_one_holder(database):
    runs = Runs(database)
    await runs.submit("r", {"seed": 1})
    assert (await runs.due(), await runs.claim("r", -1)) == (["r"], (1, {"seed": 1}))
    assert (await runs.claim("r", 60))[0] == 2
    assert (await runs.claim("r", 60), await runs.renew("r", 1, 60)) == (None, False)
    with pytest.raises(BadRequestError):
        await runs.submit("r", {})
    assert await runs.renew("r", 2, -1, "done")
    assert (await runs.due(), await runs.outcomes()) == ([], {"r": "done"})


@pytest.mark.parametrize("name", ["demo", "cpu", "qwen2.5-math-7b", "bfs-prover-v2-7b"])
def test_our_recipes_can_be_read(name):
    assert read_recipe(name).corpus.held_out
