"""API keys, and what each service must have before it starts."""

import tomllib

import httpx
import pytest

from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.settings import Settings
from bestfirst.core.settings.secrets import sha256
from bestfirst.wiring.roles import require_settings
from support import bestfirst, keys, running

EASY = {"source": "theorem t (n : Nat) : n < n + 1 := by sorry"}


@pytest.fixture(scope="module")
def guarded(environment, tmp_path_factory):
    listed = keys(ann={}, bob={}, slow={"requests_per_minute": 2})
    with running(tmp_path_factory.mktemp("data"), api_keys=listed) as server:
        yield server


def as_(name):
    return {"Authorization": f"Bearer {name}"}


def test_every_route_but_the_probes_needs_a_key(guarded):
    paths = guarded.http.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    for headers in ({}, as_("eve"), as_(sha256("ann")), {"Authorization": "Bearer"}):
        replies = {p: guarded.http.request(m, p, headers=headers) for m, p in routes}
        open_paths = {path for path, reply in replies.items() if reply.status_code != 401}
        assert open_paths == {"/healthz", "/readyz", "/metrics"}
    assert guarded.http.get("/jobs", headers={"x-api-key": "ann", "Host": "prover"}).is_success


def test_keys_share_no_job_proof_session_or_lean_process(guarded):
    http = guarded.http
    jobs = [http.post("/prove", json=EASY, headers=as_(n)).json() for n in ("ann", "ann", "bob")]
    assert [job["usage"]["cache_hits"] for job in jobs] == [0, 1, 0]
    assert [job["id"] for job in http.get("/jobs", headers=as_("bob")).json()["jobs"]] == [
        jobs[2]["id"]
    ]
    for tail in ("", "/tree", "/events", "/request"):
        assert http.get(f"/jobs/{jobs[0]['id']}{tail}", headers=as_("bob")).status_code == 404
    session = http.post("/sessions", json=EASY, headers=as_("ann")).json()["id"]
    assert http.delete(f"/sessions/{session}", headers=as_("bob")).status_code == 404

    def clock(name):
        body = {"source": "#eval IO.monoNanosNow", "wait": 60}
        return http.post("/prove", json=body, headers=as_(name)).json()["diagnostics"][0]["message"]

    assert clock("ann") == clock("ann") != clock("bob")  # a worker keeps what it has elaborated


def test_the_rate_of_a_key(guarded):
    replies = [guarded.http.get("/jobs", headers=as_("slow")) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert 0 < int(replies[2].headers["Retry-After"]) <= 30


def test_the_command_line_sends_its_key(guarded, tmp_path):
    (file := tmp_path / "A.lean").write_text(EASY["source"])
    assert bestfirst("prove", file, "--url", guarded.url, api_key="ann").returncode == 0
    assert b"valid key" in bestfirst("prove", file, "--url", guarded.url).stderr


def test_a_new_key_is_printed_as_settings():
    text = bestfirst("key", "team").stdout.decode()
    secret = text.splitlines()[0].split()[-1]
    assert Settings(**tomllib.loads(text)).api_keys["team"].sha256 == sha256(secret)


@pytest.mark.parametrize(
    ("role", "address", "settings", "complaint"),
    [
        ("all", "0.0.0.0", {}, "api_keys"),
        ("all", "0.0.0.0", {"service_token": "t"}, "api_keys"),
        ("verifier", "0.0.0.0", {"api_keys": keys(a={})}, "service_token_sha256"),
        ("planner", "::", {}, "service_token_sha256"),
        ("verifier", "127.0.0.1", {"service_token": "t"}, "must not be given service_token"),
        ("checker", "127.0.0.1", {"redis_url": "redis://r"}, "must not be given redis_url"),
        ("search", "127.0.0.1", {"redis_url": "redis://r"}, "database_url, verifier_service"),
    ],
)
def test_what_a_service_refuses_to_start_with(role, address, settings, complaint):
    with pytest.raises(SetupError, match=complaint):
        require_settings(role, Settings(**settings), address)


@pytest.mark.parametrize(
    ("credentials", "status"), [("me:ann@", 200), (":ann@", 200), ("ann:eve@", 401), ("ann@", 401)]
)
def test_a_key_may_be_the_password_in_a_url(guarded, credentials, status):
    url = guarded.url.replace("//", f"//{credentials}")
    assert httpx.get(f"{url}/jobs").status_code == status


@pytest.mark.parametrize("header", [b"Basic", b"Basic a", b"Basic /w==", b"Basic \xe9"])
def test_basic_credentials_that_cannot_be_read_are_refused(guarded, header):
    assert guarded.http.get("/jobs", headers={"Authorization": header}).status_code == 401
