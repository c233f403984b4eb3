"""Stopping a search keeps the proofs that it has found."""

import signal
import subprocess

import pytest

from bestfirst.client import Client
from bestfirst.core.contracts.jobs import ProveRequest
from lake_project import write
from support import BESTFIRST, ENDLESS, lean_complaints, until
from warm import LAKEFILE, machine

EASY = "theorem easy (a : Nat) : a < a + 1 := by sorry\n"


def has_found_one(job):
    return job.holes and job.holes[0].status in ("found", "proved")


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
    first = cancelled.holes[0]  # it keeps a proof only if that was checked in time
    assert (cancelled.status, bool(first.proof)) == ("cancelled", first.status == "proved")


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


@pytest.mark.parametrize("words", [["fix"], ["prove", ".", "--build", "--write"]])
def test_ctrl_c_in_a_project_saves_the_current_file_and_starts_no_other(
    server, environment, tmp_path, words
):
    name, later = f"stopped_in_{words[0]}", f"import Demo.First\n{EASY}"
    files = {"Demo/First.lean": EASY.replace("easy", name) + ENDLESS, "Demo.lean": later}
    project = write(tmp_path, {"lakefile.toml": LAKEFILE, **files})
    command = ["bestfirst", *words, "--keep", "--seconds", "100"]
    with (
        machine(environment.toolchain) as here,
        here.start(project, *command, BESTFIRST_URL=server.url) as process,
        Client(server.url) as client,
    ):
        found = until(lambda: server.http.get(f"/jobs?name={name}").json()["jobs"])
        until(lambda: has_found_one(client.job(found[0]["id"])))
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1].decode()
    saved = (project / "Demo/First.lean").read_text()
    assert (process.returncode, saved.count("sorry"), saved.endswith(ENDLESS)) == (130, 1, True)
    assert (name in said, (project / "Demo.lean").read_text()) == (True, later)
