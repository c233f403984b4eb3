"""Model servers that work, and ones that are down, slow, refuse or talk nonsense."""

import asyncio
import logging
import socket
from dataclasses import replace

import pytest
from starlette.responses import JSONResponse, Response

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.policy import Query
from bestfirst.core.settings import Settings
from bestfirst.tactic.factory import open_policy
from standin import HANG, StandIn, error, says, serving
from support import ENDLESS, context, rooted, running, search

QUERY = Query("⊢ True", 1, 1.3)
EASY = "theorem t (a b : Nat) (h : a < b) : a ≠ b := by sorry"
SERVERS = ["vllm", "ollama", "llamacpp"]
CHOICE = '{"choices": [{"text": "rfl", "finish_reason": "stop", "logprobs": %s}]}'
FAULTS = {
    "429": (error(429, **{"retry-after": "0"}), "answered 429"),
    "500": (error(500), "answered 500"),
    "html": (Response("<html>"), "no completion"),
    "bytes": (Response(b"\xff\xfe"), "no completion"),
    "no choices": (JSONResponse({"choices": []}), "no completion"),
    "no scores": (Response(CHOICE % "null"), "no completion"),
    "nan": (Response(CHOICE % '{"token_logprobs": [NaN]}'), "no completion"),
    "aborted": (Response(CHOICE.replace("stop", "abort") % '{"token_logprobs": [-1]}'), "no comp"),
    "positive": (Response(CHOICE % '{"token_logprobs": [3]}'), "no completion"),
}


@pytest.fixture
async def standin():
    async with serving(StandIn(says("trivial"))) as standin:
        yield standin


@pytest.fixture
def down():
    """A port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def alone(*urls, **settings):
    return open_policy(Settings(model_url=list(urls), mix=False, **settings))


async def eventually(condition):
    for _ in range(6000):
        if condition():
            return
        await asyncio.sleep(0.01)
    pytest.fail("waited in vain")


async def test_the_defaults_are_the_papers(standin):
    async with alone(f"{standin.url}/v1/") as policy:
        profile = policy.profile
        await policy.propose(Query("⊢ p", profile.width, profile.temperature, prefix="rw"))
    assert (profile.alpha, profile.reads_outline) == (2, False)
    (sent,) = standin.requests
    assert (sent["prompt"], sent["n"], sent["temperature"]) == ("⊢ p:::rw", 3, 1.3)
    assert sent["model"] == profile.name == "ByteDance-Seed/BFS-Prover-V2-7B"


@pytest.mark.parametrize("backend", SERVERS)
async def test_useless_samples_are_removed(standin, backend):
    samples = [
        ("rfl", [-3, -1], True),
        (" rfl\n", [-1, -2], True),
        ("⊢ True:::trivial", [-1], True),
        ("simp [", [-0.1], False),
        ("exact sorry", [-0.1], True),
        ("", [-0.1], True),
    ]
    standin.sample = lambda prompt, seed: samples.pop()
    async with alone(standin.url, backend=backend) as policy:
        proposal = await policy.propose(replace(QUERY, width=6))
    assert [(c.tactic, c.score) for c in proposal.candidates] == [("trivial", -1), ("rfl", -1.5)]
    assert proposal.tokens == 8


async def test_only_identical_requests_share_work_and_a_caller_may_leave(standin):
    standin.sample = lambda prompt, seed: (f"exact h{seed}", [-1], True)
    standin.gate.clear()
    async with alone(standin.url) as policy:
        queries = [QUERY, QUERY, QUERY, replace(QUERY, seed=1)]
        first, *others = [asyncio.create_task(policy.propose(query)) for query in queries]
        await eventually(lambda: len(standin.requests) >= 2)
        first.cancel()
        await asyncio.wait([first])
        standin.gate.set()
        second, third, reseeded = await asyncio.gather(*others)
    assert second.candidates == third.candidates != reseeded.candidates
    assert len(standin.requests) == 2


async def test_the_last_caller_to_leave_hangs_up(standin):
    standin.faults = [HANG]
    async with alone(standin.url) as policy:
        call = asyncio.create_task(policy.propose(QUERY))
        await eventually(lambda: standin.requests)
        call.cancel()
        await eventually(lambda: standin.hang_ups)
        assert (await policy.propose(QUERY)).candidates


@pytest.mark.parametrize("name", FAULTS)
async def test_a_fault_is_retried_a_bounded_number_of_times(standin, name):
    fault, cause = FAULTS[name]
    standin.faults = [fault] * 3
    async with alone(standin.url, model_retries=1) as policy:
        with pytest.raises(UnavailableError, match=cause):
            await policy.propose(QUERY)
        assert len(standin.requests) == 2
        assert (await policy.propose(QUERY)).candidates


@pytest.mark.parametrize("backend", SERVERS)
async def test_every_backend_reports_a_bad_server(standin, down, backend):
    unscored = {"response": "rfl", "content": "rfl", "stop_type": "eos", "done_reason": "stop"}
    for url, faults, limits, cause in [
        (down, [], {}, "cannot be reached"),
        (standin.url, [HANG], {"model_seconds": 0.1}, "model_seconds"),
        (standin.url, [JSONResponse(unscored)], {}, "log-probabilities"),
    ]:
        standin.faults = faults
        async with alone(url, backend=backend, model_retries=0, **limits) as policy:
            with pytest.raises(UnavailableError, match=cause):
                await policy.propose(QUERY)


async def test_a_400_is_not_repeated(standin):
    standin.faults = [error(400, "bad temperature")]
    async with alone(standin.url) as policy:
        with pytest.raises(UnavailableError, match="bad temperature"):
            await policy.propose(QUERY)
    assert len(standin.requests) == 1


async def test_shortening_gives_up_when_nothing_fits(standin):
    standin.context = 5
    async with alone(standin.url) as policy:
        with pytest.raises(UnavailableError, match="model_max_tokens"):
            await policy.propose(replace(QUERY, goal="⊢ " + "x" * 10_000))
    assert len(standin.requests[0]["prompt"]) <= 6003 and len(standin.requests) == 7


async def test_replicas_share_the_load_and_a_failed_one_is_left_out(standin, down):
    async with serving(StandIn(says("rfl"))) as other, serving(StandIn(None)) as broken:
        broken.faults = [error(404)] * 9
        urls = [down, broken.url, standin.url, other.url]
        async with alone(*urls, model_retries=0, model_pause_seconds=600) as policy:
            assert (await policy.propose(QUERY)).candidates
            await asyncio.gather(*(policy.propose(replace(QUERY, seed=n)) for n in range(8)))
    assert [len(server.requests) for server in (broken, standin, other)] == [1, 5, 4]


async def test_the_key_is_sent_and_never_shown(standin, caplog):
    caplog.set_level(logging.DEBUG)
    standin.key = "right-key"
    async with alone(standin.url, model_api_key="right-key") as policy:
        assert (await policy.propose(QUERY)).candidates
    settings = Settings(model_url=standin.url, model_api_key="wrong-key")
    async with open_policy(settings) as policy:
        warning = (await policy.propose(QUERY)).warning
    assert "model_api_key" in warning
    assert "-key" not in warning + caplog.text + repr(settings).replace("api_key", "")


async def test_a_retry_costs_the_search_no_node(standin, verifier):
    standin.sample = lambda prompt, seed: ("exact h" if "h :" in prompt else "intro h", [-1], True)
    standin.faults = [error(500), error(429)]
    graph, root = await rooted(verifier, "example (p : Prop) : p → p := by sorry")
    async with alone(standin.url) as policy:
        shared = context(verifier, policy, graph)
        assert await search(shared, root, 60)
    assert shared.usage.expansions == 2


async def test_the_mix_ranks_both_policies_together(standin, verifier):
    standin.sample = says("exact Nat.ne_of_lt h", "omega")
    _, root = await rooted(verifier, EASY)
    query = Query(root.goal, 3, 1.3, outline=await questions.outline(verifier, root.state))
    async with open_policy(Settings(model_url=standin.url, model="m")) as policy:
        profile, found = policy.profile, (await policy.propose(query)).candidates
    assert (profile.name, profile.width, profile.reads_outline) == ("m+builtin", 3, True)
    assert standin.requests[0]["n"] == 3
    assert found == sorted(found, key=lambda candidate: -candidate.score)
    sources = {candidate.tactic: candidate.policy for candidate in found}
    assert (sources["exact Nat.ne_of_lt h"], sources["omega"]) == ("m", "builtin")
    assert len(sources) == len(found) > 6


async def test_the_mix_waits_for_a_slow_model_only_once(standin):
    standin.faults = [HANG] * 9
    settings = Settings(model_url=standin.url, mix_wait_seconds=0.2, model_pause_seconds=600)
    async with open_policy(settings) as policy:
        warnings = {(await policy.propose(replace(QUERY, seed=n))).warning for n in range(5)}
    assert len(warnings) == 1 and "mix_wait_seconds" in warnings.pop()
    assert len(standin.requests) <= 1


async def test_the_mix_takes_the_model_back(standin):
    standin.faults = [error(500)] * 2
    settings = Settings(model_url=standin.url, model_retries=0, model_pause_seconds=0.01)
    async with open_policy(settings) as policy, asyncio.timeout(60):
        proposal = await policy.propose(QUERY)
        assert "answered 500" in proposal.warning
        while proposal.warning:
            await asyncio.sleep(0.01)
            proposal = await policy.propose(QUERY)
    assert proposal.model_calls == 1 and not standin.faults


async def test_a_refusal_costs_the_mix_one_goal_only(standin):
    standin.faults = [error(400)]
    async with open_policy(Settings(model_url=standin.url, model_pause_seconds=600)) as policy:
        assert "answered 400" in (await policy.propose(QUERY)).warning
        assert (await policy.propose(QUERY)).warning is None


@pytest.mark.parametrize(("mix", "status"), [(True, "not_proved"), (False, "error")])
def test_a_job_reports_a_dead_model(environment, tmp_path, down, mix, status):
    with running(tmp_path, model_url=down, mix=mix, workers=1, model_retries=0) as server:
        job = server.prove(ENDLESS, 4)
        assert server.prove(EASY, search={"policy": "rules"})["status"] == "proved"
    assert job["status"] == status
    assert "cannot be reached" in ("".join(job["warnings"]) if mix else job["detail"])
