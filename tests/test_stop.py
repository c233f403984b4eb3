"""Stopping a search keeps the proofs that it has found."""

import signal
import subprocess

from bestfirst.client import Client
from bestfirst.core.contracts.jobs import ProveRequest
from support import BESTFIRST, ENDLESS, lean_complaints, until

EASY = "theorem easy (a : Nat) : a < a + 1 := by sorry\n"


def has_found_one(job):
    return job.holes and job.holes[0].status == "found"


def test_stop_checks_what_cancel_drops(server, environment):
    request = ProveRequest(source=EASY + ENDLESS, budget={"seconds": 600})
    with Client(server.url) as client:
        ended = []
        for end in (client.stop, client.cancel):
            job = client.submit(request)
            until(lambda job=job: has_found_one(client.job(job.id)))
            ended.append(client.wait(end(job.id)))
        stopped, cancelled = ended
        assert client.stop(stopped.id) == stopped
    assert (stopped.status, [h.status for h in stopped.holes]) == (
        "not_proved",
        ["proved", "not_proved"],
    )
    assert len(lean_complaints(environment, stopped.result)) == 1
    assert (cancelled.status, cancelled.holes[0].proof) == ("cancelled", None)


def test_ctrl_c_writes_the_proofs_that_were_found(server, tmp_path):
    (file := tmp_path / "Two.lean").write_text(EASY.replace("easy", "by_ctrl_c") + ENDLESS)
    words = ["prove", file, "--keep", "--write", "--seconds", "600", "--url", server.url]
    with subprocess.Popen([BESTFIRST, *words]) as process, Client(server.url) as client:
        found = until(lambda: server.http.get("/jobs?name=ctrl_c").json()["jobs"])
        until(lambda: has_found_one(client.job(found[0]["id"])))
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 130
    assert (file.read_text().count("sorry"), file.read_text().endswith(ENDLESS)) == (1, True)
    assert server.http.get("/jobs?name=%25").json()["jobs"] == []
