"""One contract over every backend. Ollama and transformers run a real model."""

import asyncio
import tempfile
from contextlib import AsyncExitStack, aclosing
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pytest

import smollm
from bestfirst.core.contracts.errors import SetupError, UnavailableError
from bestfirst.core.contracts.policy import Query
from bestfirst.core.settings import Settings
from bestfirst.tactic.factory import open_policy
from bestfirst.tactic.models.backends import open_sampler
from bestfirst.tactic.models.policy import ModelPolicy
from bestfirst.tactic.models.sampler import Request
from standin import StandIn, serving
from support import context, rooted, search

GOAL = "a b : Nat\n⊢ a + b = b + a"
REPEATED = "⊢ True:::exact Nat.le_refl\n" * 3 + "⊢ True"  # its continuation is all but certain
REAL = ["ollama", "transformers"]
# SmolLM2 was not trained to end a tactic, so a word has to do for one.
SHORT = {"mix": False, "model_max_tokens": 8, "model_stop": [" ", "\n"], "model_seconds": 300}


def by_seed(prompt, seed):
    return f"h{seed}", [-1 - seed % 7 / 10, -0.5], True


@pytest.fixture(scope="module")
async def policies():
    smollm.loaded()
    async with AsyncExitStack() as stack:
        standin = await stack.enter_async_context(serving(StandIn(by_seed, context=1000)))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # Installing runs an event loop of its own.
        url = await asyncio.to_thread(stack.enter_context, smollm.ollama(folder))
        places = {
            "vllm": {"model_url": standin.url},
            "llamacpp": {"model_url": standin.url},
            "ollama": {"model_url": url, "model": "smollm"},
            "transformers": {"model": smollm.NAME, "model_device": "cpu"},
        }
        made = {}
        for name, place in places.items():
            settings = Settings(backend=name, **place, **SHORT)
            sampler = await stack.enter_async_context(open_sampler(settings))
            made[name] = await stack.enter_async_context(aclosing(ModelPolicy(sampler, settings)))
        yield made


@pytest.fixture(params=["vllm", "llamacpp", *REAL])
def policy(request, policies):
    return policies[request.param]


class ModelAlone:
    def __init__(self, policy):
        self.profile = policy.profile.model_copy(update={"model": policy.profile})
        self.propose = policy.propose


def tactics(proposal):
    return [candidate.tactic for candidate in proposal.candidates]


async def test_candidates_are_ranked_distinct_and_start_with_the_prefix(policy):
    proposal = await policy.propose(Query(REPEATED, 4, 0.7, prefix="exact Nat."))
    scores = [candidate.score for candidate in proposal.candidates]
    assert 1 <= len(set(tactics(proposal))) == len(scores) <= 4
    assert scores == sorted(scores, reverse=True) and scores[0] <= 0
    assert all(tactic.startswith("exact Nat.") for tactic in tactics(proposal))
    assert {candidate.policy for candidate in proposal.candidates} == {policy.profile.name}
    assert proposal.model_calls == 1 and proposal.tokens >= len(scores)
    assert proposal.warning is None


async def test_a_seed_repeats_its_samples_and_another_does_not(policy):
    query = Query(GOAL, 3, 1.3, seed=2**63 - 1)
    first, other = await asyncio.gather(
        policy.propose(query), policy.propose(replace(query, seed=0))
    )
    assert set(tactics(first)) == set(tactics(await policy.propose(query))) != set(tactics(other))


async def test_temperature_zero_gives_one_tactic_at_any_width(policy):
    proposal = await policy.propose(Query(REPEATED, 256, 0, prefix="exact Nat"))
    assert len(proposal.candidates) == 1 and proposal.tokens <= 8


@pytest.mark.parametrize("backend", REAL)
async def test_scores_agree_with_a_direct_computation(policies, backend):
    sampler, tolerance = policies[backend]._sampler, 0.03 if backend == "ollama" else 1e-3
    # Prompts of different lengths and temperatures, which end at different times, in one batch.
    requests = [
        Request(f"{GOAL}:::", 1, 0, 0, 6),
        Request(f"{REPEATED}:::exact", 2, 0.5, 1, 3),
        Request("theorem", 1, 0.3, 2, 5),
    ]
    answers = await asyncio.gather(*map(sampler.sample, requests))
    for request, samples in zip(requests, answers, strict=True):
        assert len(samples) == request.count
        for sample in samples:
            direct = smollm.logprobs_of(request.prompt, sample.text)
            assert sample.logprobs == pytest.approx(direct, abs=tolerance)
            assert not sample.complete


@pytest.mark.parametrize("backend", REAL)
async def test_a_score_is_the_mean_over_the_tokens(policies, backend):
    (found,) = (await policies[backend].propose(Query(REPEATED, 1, prefix="exact Nat"))).candidates
    assert found.tactic == "exact Nat.le_refl"
    direct = smollm.logprobs_of(f"{REPEATED}:::exact Nat", ".le_refl\n")
    # Ollama does not report the token that ends a sample.
    expected = fmean(direct[:-1] if backend == "ollama" else direct)
    assert found.score == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("backend", REAL)
async def test_a_search_runs_the_tactics_of_a_real_model(policies, backend, verifier):
    policy = policies[backend]
    graph, root = await rooted(verifier, "example (a b : Nat) : a + b = b + a := by sorry")
    shared = context(verifier, ModelAlone(policy), graph, passes=2, agents=2, expansions=2)
    await search(shared, root, 300)
    assert {edge.candidate.policy for edge in root.edges.values()} == {policy.profile.name}
    assert shared.usage.model_calls >= 2 and shared.usage.tokens > 0


@pytest.mark.parametrize("backend", ["vllm", "llamacpp", "ollama"])
async def test_a_state_beyond_the_context_is_shortened(policies, backend):
    goal = f"h : {' + '.join(map(str, range(700)))} = 0\n{GOAL}"
    proposal = await policies[backend].propose(Query(goal, 1, 0))
    assert proposal.model_calls and "shortened" in proposal.warning


async def test_a_checkpoint_ends_a_sample_at_its_end_token_and_scores_that(policies, monkeypatch):
    sampler, prompt = policies["transformers"]._sampler, f"{REPEATED}:::exact Nat"
    monkeypatch.setattr(sampler._decoder, "_ends", set(smollm.loaded()[0].encode("\n")))
    (sample,) = await sampler.sample(Request(prompt, 1, 0, 0, 8))
    assert (sample.text, sample.complete) == (".le_refl", True)
    assert sample.logprobs == pytest.approx(smollm.logprobs_of(prompt, ".le_refl\n"), abs=1e-3)


async def test_a_checkpoint_refuses_what_exceeds_its_context(policies):
    with pytest.raises(UnavailableError, match="exceed 8192 tokens"):
        await policies["transformers"]._sampler.sample(Request("1" * 9000, 1, 0, 0, 8))


async def test_a_checkpoint_batches_its_callers_and_survives_one_that_leaves(policies):
    sampler, sizes = policies["transformers"]._sampler, []
    hook = sampler._decoder._model.register_forward_hook(
        lambda model, given, output: sizes.append(len(output.logits))
    )
    requests = [Request(prompt, 2, 1.0, 5, 3) for prompt in ("a", "b c d", "e f")]
    endless = asyncio.create_task(sampler.sample(Request("1, 2, 3,", 1, 0, 0, 5000)))
    together = await asyncio.gather(*map(sampler.sample, requests))
    endless.cancel()
    hook.remove()
    assert sizes[:3] == [4, 7, 7]
    alone = await sampler.sample(requests[0])
    assert [sample.text for sample in alone] == [sample.text for sample in together[0]]


async def test_a_folder_without_a_checkpoint_is_a_setup_error(tmp_path):
    with pytest.raises(SetupError, match="Cannot load"):
        async with open_policy(Settings(backend="transformers", model=str(tmp_path))):
            pass
