"""The services as separate processes, on real Postgres, Redis and Lean."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, aclosing

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from bestfirst.apps.stack.servers import free_port
from bestfirst.core.contracts.errors import OutageError
from bestfirst.core.contracts.verifier import Source
from bestfirst.core.remote.cluster import Cluster
from bestfirst.core.settings import Settings
from bestfirst.core.settings.secrets import sha256
from support import ENDLESS, ROOT, bestfirst, gone, keys, lean_complaints, running, until

GAUSS = (ROOT / "examples/Gauss.lean").read_text()


@pytest.fixture(scope="module")
def stack(environment, tmp_path_factory):
    settings = {"max_running_jobs": 1, "lease_seconds": 3, "drain_seconds": 0.5}
    with running(tmp_path_factory.mktemp("data"), command="stack", **settings) as server:
        yield server
        processes = server.descendants()
    assert server.process.returncode == 0
    until(lambda: all(map(gone, processes)), 10)


def url_of(part):
    return f"http://127.0.0.1:{part.cmdline()[-1]}"


def total(parts, name):
    texts = [httpx.get(f"{url_of(part)}/metrics").text for part in parts]
    families = [family for text in texts for family in text_string_to_metric_families(text)]
    return sum(s.value for family in families for s in family.samples if s.name == name)


def start(stack, seconds, **fields):
    body = {"source": ENDLESS, "budget": {"seconds": seconds}, "wait": 0, **fields}
    place = stack.http.post("/prove", json=body).headers["Location"]
    until(lambda: stack.http.get(place).json()["usage"]["tactics"])
    return place


def test_a_job_passes_through_the_services_and_each_names_it(stack, environment):
    job = stack.prove("-- a long file\n" * 400 + GAUSS)
    assert (job["status"], lean_complaints(environment, job["result"])) == ("proved", [])
    named = {record["service"] for record in stack.records() if record["job"] == job["id"]}
    assert named == {"api", "search", "verifier"}
    assert total(stack.parts("verifier"), "bestfirst_tactics_total") >= job["usage"]["tactics"]
    until(lambda: total(stack.parts("search"), "bestfirst_jobs_finished_total") == 1)
    assert stack.prove("example (n : Nat) : n < 9 := sorry")["holes"][0]["status"] == "refuted"
    assert stack.prove(GAUSS, environment="none")["status"] == "invalid"


def test_verifiers_hold_no_secret_and_serve_only_the_token(stack):
    secrets = stack.parts("api")[0].environ()
    for verifier in stack.parts("verifier"):
        held = " ".join(verifier.environ().values())
        for name in ("SERVICE_TOKEN", "DATABASE_URL", "REDIS_URL"):
            assert secrets[f"BESTFIRST_{name}"] not in held
        assert httpx.post(f"{url_of(verifier)}/internal/ping").status_code == 401


def test_a_helper_on_another_worker_joins_and_is_counted(stack):
    job = stack.prove(ENDLESS, 5, planner="off", search={"workers": 2, "agents": 1})
    assert "Helper 1 joins" in [r["message"] for r in stack.records() if r["job"] == job["id"]]
    assert (job["setup"]["search"]["workers"], job["usage"]["passes"] >= 2) == (2, True)


def test_editors_are_answered_while_jobs_fill_the_workers(stack):
    places = [start(stack, 600) for _ in range(2)]
    queued = stack.http.post("/prove", json={"source": GAUSS, "wait": 0}).headers["Location"]
    body = {"state": "a b : Nat\n⊢ a + b = b + a"}
    until(lambda: stack.http.post("/tactic", json=body).json()["tactics"][0]["outcome"] == "closed")
    until(lambda: total(stack.parts("api"), "bestfirst_queue_age_seconds") > 0)
    assert stack.http.get(queued).json()["status"] == "queued"
    until(lambda: stack.http.get(f"{places[0]}/tree").json()["nodes"])
    assert [stack.http.delete(place).json()["status"] for place in places] == ["cancelled"] * 2
    assert stack.http.get(queued, params={"wait": 60}).json()["status"] == "proved"


def test_a_session_outlives_every_verifier(stack):
    session = stack.http.post("/sessions", json={"source": "example (p) : p → p := by sorry"})
    url = f"/sessions/{session.json()['id']}/run"
    (step,) = stack.http.post(url, json={"state": 0, "tactics": ["intro h"]}).json()["results"]
    for verifier in stack.parts("verifier"):
        verifier.kill()
    reply = stack.http.post(url, json={"state": step["state"], "tactics": ["exact h"]})
    assert reply.json()["results"][0]["outcome"] == "closed"


def statuses(stack, place):
    lines = stack.http.get(f"{place}/events").text.splitlines()
    return [line.split('"')[3] for line in lines if line.startswith('data: {"status"')]


def test_a_draining_worker_hands_its_job_back(stack):
    place = start(stack, 4)
    for worker in stack.parts("search"):
        worker.terminate()
    assert statuses(stack, place) == ["queued", "running", "queued", "running", "not_proved"]


def test_time_lost_to_an_outage_is_not_taken_for_a_failed_search(stack):
    place = start(stack, 6)  # long enough to need the policy again
    stack.parts("tactic")[0].kill()
    assert statuses(stack, place) == ["queued", "running", "queued", "running", "not_proved"]


def replica(stack, folder, **settings):
    """One more API beside the stack's own, on the same stores."""
    known = stack.parts("api")[0].environ()
    names = ("database_url", "redis_url", "verifier_service", "tactic_service", "service_token")
    shared = {name: known[f"BESTFIRST_{name.upper()}"] for name in names}
    return running(folder, "api", drain_seconds=0.5, **shared, **settings)


def test_a_revoked_key_is_refused_and_its_job_is_kept_for_its_name(stack, tmp_path):
    ann, bob, renewed = ({"Authorization": f"Bearer {key}"} for key in ("ann", "bob", "new"))
    with replica(stack, tmp_path, api_keys=keys(ann={}, bob={})) as api:
        body = {"source": ENDLESS, "budget": {"seconds": 2}, "wait": 0}
        place = api.http.post("/prove", json=body, headers=ann).headers["Location"]
    with replica(stack, tmp_path, api_keys=keys(bob={})) as api:
        assert [api.http.get(place, headers=key).status_code for key in (ann, bob)] == [401, 404]
    with replica(stack, tmp_path, api_keys={"ann": {"sha256": sha256("new")}}) as api:
        assert api.http.get(place, headers=ann).status_code == 401
        job = api.http.get(place, headers=renewed, params={"wait": 60}).json()
        assert job["status"] == "not_proved"


def test_a_watcher_gets_the_result_after_the_api_and_the_workers_are_killed(stack):
    place, seen = start(stack, 3), []
    for part in (*stack.parts("api"), *stack.parts("search")):
        part.kill()

    def look():
        try:
            seen.append(stack.http.get(place, params={"wait": 1}).json()["status"])
        except httpx.TransportError:
            seen.append("away")
        return seen[-1] not in ("away", "queued", "running")

    until(look, 120)
    assert (seen[0], seen[-1]) == ("away", "not_proved")
    assert stack.http.get(f"{place}/request").json()["source"] == ENDLESS


def test_three_replicas_that_migrate_at_once_all_start(stack, postgres_url, redis_url, tmp_path):
    known = stack.parts("api")[0].environ()
    names = ("verifier_service", "tactic_service", "service_token")
    settings = {name: known[f"BESTFIRST_{name.upper()}"] for name in names}
    settings |= {"database_url": postgres_url, "redis_url": redis_url}
    with ExitStack() as replicas, ThreadPoolExecutor(3) as pool:
        starts = [running(tmp_path, "api", **settings) for _ in range(3)]
        servers = list(pool.map(replicas.enter_context, starts))
        job = servers[0].prove(GAUSS, wait=0)
        assert [s.http.get(f"/jobs/{job['id']}").json()["status"] for s in servers] == [
            "queued"
        ] * 3


async def test_a_checker_takes_one_check_at_a_time_and_keeps_nothing(environment, tmp_path):
    with running(tmp_path, "checker", service_token_sha256=sha256("token")) as server:
        settings = Settings(checker_service=server.url, service_token="token")
        source = Source("#eval IO.monoMsNow\n#eval IO.sleep 500\ntheorem t : True := trivial")
        async with aclosing(Cluster(settings)) as cluster:
            first, second = await asyncio.gather(
                *(cluster.verifier.verify(source, None) for _ in range(2))
            )
        assert first.valid and second.valid
        started = [int(reply.diagnostics[0].message) for reply in (first, second)]
        assert abs(started[0] - started[1]) > 500
        assert server.descendants() == []


async def test_a_service_that_stays_away_is_an_outage():
    settings = Settings(tactic_service=f"http://127.0.0.1:{free_port()}", service_seconds=0.3)
    async with aclosing(Cluster(settings)) as cluster:
        with pytest.raises(OutageError, match="tactic service cannot be reached"):
            await cluster.policy.connect()
        assert cluster.outage_seconds() >= 0.3


def test_the_trainer_service_takes_a_submitted_run_to_the_verifiers(stack, tmp_path):
    known = stack.parts("api")[0].environ()
    names = ("database_url", "redis_url", "verifier_service", "service_token")
    settings = {name: known[f"BESTFIRST_{name.upper()}"] for name in names}
    (tmp_path / "Held.lean").write_text("theorem t : True := by trivial")
    corpus = f'root = "{tmp_path}", practice = [], held_out = ["Held"]'
    (file := tmp_path / "r.toml").write_text(f'model.base = "{tmp_path}"\ncorpus = {{{corpus}}}')
    assert bestfirst("train", "submit", file, **settings).returncode == 0
    with running(tmp_path, "trainer", **settings):
        # Its rollouts reach the tactic service, which finds no model in that folder.
        until(lambda: b"r: failed" in bestfirst("train", "list", **settings).stdout, 180, 2)
    assert b"Cannot load" in bestfirst("train", "list", **settings).stdout
    assert "trivial" in (tmp_path / "training/r/modules/Held.json").read_text()
