"""The Python client, and the examples in the manual."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from bestfirst.apps.stack.servers import free_port
from bestfirst.client import BadRequestError, Client, NotFoundError, ProveRequest, UnavailableError
from support import BESTFIRST, ENDLESS, ROOT, lean_complaints


def test_jobs_and_their_events(server):
    with Client(server.url) as client:
        job = client.submit(ProveRequest(source=ENDLESS))
        statuses = []
        for event in client.events(job.id):
            if event.kind == "status":
                statuses.append(event.data["status"])
            elif event.kind == "hole":
                client.cancel(job.id)
        assert statuses == ["queued", "running", "cancelled"]
        assert (next(client.jobs()).id, list(client.events(job.id, event.id))) == (job.id, [])
        assert client.tree(job.id).nodes[0].goal.endswith("= 1")


def test_errors_have_their_kinds(server):
    with Client(server.url) as client:
        with pytest.raises(NotFoundError):
            client.job("no?such")
        with pytest.raises(BadRequestError, match="max_seconds"):
            client.prove("", seconds=1e9)
    with Client(f"http://127.0.0.1:{free_port()}") as client, pytest.raises(UnavailableError):
        client.verify("")


def blocks(page, language):
    text = (ROOT / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_the_manuals_examples_run(server, environment, page):
    def run(command, text):
        text = text.replace("http://127.0.0.1:8000", server.url)
        text = text.replace(".venv/bin", str(Path(sys.executable).parent))
        text = re.sub(r"(?m)^bestfirst ", f"{BESTFIRST} ", text)
        return subprocess.check_output([*command, text], cwd=ROOT, text=True)

    # `test_wheel.py` installs the command, and the tutorial runs those that need a project.
    shell = [
        re.sub(r"(?m)^(make|pipx|bestfirst (fix|upgrade|undo)) .*\n", "", b)
        for b in blocks(page, "sh")
    ]
    printed = [run(["bash", "-ec"], block) for block in shell if block]
    printed += [run([sys.executable, "-c"], block) for block in blocks(page, "python")]
    assert len(printed) >= 2
    for output in printed:
        assert output.strip() and not re.search(r'sorry|"detail":"', output), output
    for block in blocks(page, "lean"):
        job = server.prove(re.sub("bestfirst.*", "sorry", block.removeprefix("import Bestfirst\n")))
        assert (job["status"], lean_complaints(environment, job["result"])) == ("proved", [])


def test_the_manuals_links_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            file = page.parent / target if target else page
            assert file.exists(), (page, target)
            if anchor:
                titles = re.findall(r"^#+ (.*)", file.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], page
