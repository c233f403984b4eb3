"""The HTTP surface: bad input, jobs over time, sessions, and a server that dies."""

import json

import pytest

from support import ENDLESS, gone, running, until

JSON = {"Content-Type": "application/json"}
EASY = "theorem t (n : Nat) : n < n + 1 := by sorry"


@pytest.mark.parametrize("path", ["/prove", "/verify", "/sessions"])
@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"source": ', 422, "JSON"),
        (b'{"source": "\xff"}', 422, "JSON"),
        (b"[" * 100_000, 422, "JSON"),
        (b'{"source": "a\\u0000"}', 422, "NUL"),
        (b'{"source": "a\\ud800"}', 422, "surrogate"),
        (b'{"source": "", "\\ud800": 1}', 422, "body"),
        (b'{"source": "", "sauce": 1}', 422, "sauce"),
        (b"{}", 422, "source"),
        (b'{"source": "' + b"x" * 2_000_000 + b'"}', 413, "max_body_bytes"),
    ],
    ids=range(9),
)
def test_bad_bodies(api, path, body, status, cause):
    reply = api.post(path, content=body, headers=JSON)
    assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text


def test_a_large_body_of_unstated_length(api):
    reply = api.post("/prove", content=iter([b" " * 1_500_000] * 2), headers=JSON)
    assert (reply.status_code, "max_body_bytes" in reply.json()["detail"]) == (413, True)


@pytest.mark.parametrize("seconds", ["NaN", "Infinity", "0", "1e9"])
def test_bad_budgets(api, seconds):
    body = f'{{"source": "", "budget": {{"seconds": {seconds}}}}}'
    reply = api.post("/prove", content=body, headers=JSON)
    assert (reply.status_code, "budget.seconds" in reply.json()["detail"]) == (422, True)


def test_what_a_web_page_could_send_is_refused(api):
    reply = api.get("/jobs", headers={"Host": "rebound.example"})
    assert (reply.status_code, "allowed_hosts" in reply.json()["detail"]) == (400, True)
    form = api.post(
        "/prove", content=json.dumps({"source": EASY}), headers={"Content-Type": "text/plain"}
    )
    assert (form.status_code, "Content-Type" in form.json()["detail"]) == (422, True)


@pytest.mark.parametrize("path", ["/jobs/none", "/jobs/none/events", "/jobs/none/tree"])
def test_an_unknown_job(api, path):
    assert api.get(path).status_code == 404


@pytest.mark.parametrize(
    "source",
    ["", "import", "example : True := " + "(" * 30_000 + "sorry", "/- never closed", "\r"],
    ids=range(5),
)
def test_nonsense_is_invalid(server, source):
    job = server.prove(source)
    assert (job["status"], bool(job["diagnostics"])) == ("invalid", True)


def events(api, job_id, **headers):
    blocks = api.get(f"/jobs/{job_id}/events", headers=headers).text.strip().split("\n\n")
    return [dict(line.split(": ", 1) for line in block.split("\n")) for block in blocks]


def test_events_end_with_the_job_and_can_be_resumed(api):
    reply = api.post("/prove", json={"source": EASY, "wait": 0})
    seen = events(api, reply.json()["id"])
    statuses = [json.loads(e["data"])["status"] for e in seen if e["event"] == "status"]
    assert statuses == ["queued", "running", "proved"]
    assert "hole" in [event["event"] for event in seen]
    assert events(api, reply.json()["id"], **{"Last-Event-ID": seen[1]["id"]}) == seen[2:]


def start_endless(api, seconds):
    reply = api.post("/prove", json={"source": ENDLESS, "budget": {"seconds": seconds}, "wait": 0})
    assert reply.status_code == 202
    until(lambda: api.get(reply.headers["Location"]).json()["usage"]["tactics"])
    return reply.headers["Location"]


def test_cancelling_a_running_job(api):
    job = api.delete(start_endless(api, 600)).json()
    assert (job["status"], job["holes"][0]["status"]) == ("cancelled", "not_proved")


def test_a_full_queue_is_a_429(environment, tmp_path):
    with running(tmp_path, max_running_jobs=1, max_queued_jobs=1) as server:
        first = start_endless(server.http, 600)
        replies = [server.http.post("/prove", json={"source": EASY, "wait": 0}) for _ in range(2)]
        assert [reply.status_code for reply in replies] == [202, 429]
        server.http.delete(first)
        waited = server.http.get(replies[0].headers["Location"], params={"wait": 60})
        assert waited.json()["status"] == "proved"


def test_jobs_survive_kill_9_of_the_server_and_no_process_does(environment, tmp_path):
    with running(tmp_path, max_running_jobs=1, lease_seconds=2) as server:
        interrupted = start_endless(server.http, 3)
        queued = server.http.post("/prove", json={"source": EASY, "wait": 0}).headers["Location"]
        children = server.descendants()
        server.process.kill()
        assert children
        until(lambda: all(map(gone, children)))
    with running(tmp_path) as server:
        jobs = [server.http.get(job, params={"wait": 90}).json() for job in (interrupted, queued)]
        assert [job["status"] for job in jobs] == ["not_proved", "proved"]
        children = server.descendants()
    assert server.process.returncode == 0
    until(lambda: all(map(gone, children)))


def test_a_session(api):
    session = api.post("/sessions", json={"source": "example (p) : p → p ∧ p := by sorry"}).json()
    url, (hole,) = f"/sessions/{session['id']}", session["holes"]
    assert hole["goal"] == "p : Prop\n⊢ p → p ∧ p"

    def run(state, *tactics, **fields):
        return api.post(f"{url}/run", json={"state": state, "tactics": tactics, **fields})

    failed, opened = run(hole["state"], "omega", "intro h; constructor").json()["results"]
    assert (failed["outcome"], failed["error"]) == ("error", None)
    assert (opened["outcome"], opened["goal"].count("⊢")) == ("open", 2)
    failed, closed = run(opened["state"], "exact q", "all_goals exact h", errors=True).json()[
        "results"
    ]
    assert ("Unknown identifier" in failed["error"], closed["outcome"]) == (True, "closed")
    assert run(99, "rfl").status_code == 404
    assert api.delete(url).status_code == 204
    assert run(hole["state"], "rfl").status_code == 404
