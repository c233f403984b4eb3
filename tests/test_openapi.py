"""Requests that schemathesis makes from our own schema."""

import subprocess
import sys
from pathlib import Path

from support import running


def test_no_request_gets_a_500(environment, postgres_url, tmp_path):
    with running(tmp_path, database_url=postgres_url, max_seconds=1) as server:
        command = [Path(sys.executable).with_name("schemathesis"), "run", "--seed=1"]
        command += ["--checks=not_a_server_error", "--max-examples=15", "--request-timeout=120"]
        done = subprocess.run([*command, f"{server.url}/openapi.json"], cwd=tmp_path)
    assert done.returncode == 0
