"""A real kube-apiserver on loopback. No pod runs on it."""

import subprocess
from contextlib import ExitStack, contextmanager

from bestfirst.apps.stack.servers import free_port
from support import until


@contextmanager
def api_server(programs, folder):
    """Gives the start of a kubectl command."""
    client, peer, port = (free_port() for _ in range(3))
    key, tokens, store = folder / "key.pem", folder / "tokens.csv", f"http://127.0.0.1:{client}"
    subprocess.run([programs / "openssl", "genrsa", "-out", key, "2048"], check=True)
    tokens.write_text("test,test,1,system:masters\n")
    etcd = [programs / "etcd", f"--data-dir={folder}/etcd", f"--listen-client-urls={store}"]
    etcd += [f"--advertise-client-urls={store}", f"--listen-peer-urls=http://127.0.0.1:{peer}"]
    server = [programs / "kube-apiserver", f"--etcd-servers={store}", f"--cert-dir={folder}"]
    server += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={port}"]
    server += [f"--service-account-{name}-file={key}" for name in ("key", "signing-key")]
    server += ["--service-account-issuer=test", f"--token-auth-file={tokens}"]
    server += ["--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24"]
    kubectl = [programs / "kubectl", "--kubeconfig=/dev/null", f"--cache-dir={folder}/cache"]
    kubectl += [f"--server=https://127.0.0.1:{port}", "--token=test", "--insecure-skip-tls-verify"]
    with ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))
        for command in (etcd, server):
            stack.callback(stack.enter_context(subprocess.Popen(command, stderr=log)).kill)
        ready = [*kubectl, "get", "--raw", "/readyz"]
        until(lambda: subprocess.run(ready, capture_output=True).returncode == 0, 180, 1)
        yield kubectl
