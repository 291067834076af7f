"""deploy/daemonset.yaml against a real API server. No kubelet runs, so no pod starts."""

import json
import subprocess
from contextlib import ExitStack

import pytest

from harness.host import ROOT
from harness.tools import eventually, free_port

BIN = ROOT / "build/kubernetes/bin"
MANIFEST = ROOT / "deploy/daemonset.yaml"


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    subprocess.run(["openssl", "genrsa", "-out", folder / "key.pem"], check=True, capture_output=True)
    (folder / "tokens.csv").write_text("secret,admin,1,system:masters\n")
    store, peers, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    etcd = ["etcd", f"--listen-client-urls={store}", f"--advertise-client-urls={store}", f"--listen-peer-urls={peers}"]
    api = ["kube-apiserver", f"--etcd-servers={store}", "--bind-address=127.0.0.1", f"--secure-port={port}"]
    api += [
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--cert-dir=.",
        "--token-auth-file=tokens.csv",
    ]
    api += [
        "--service-account-key-file=key.pem",
        "--service-account-signing-key-file=key.pem",
        "--service-account-issuer=test",
    ]

    def run(*words, given=None):
        command = [
            BIN / "kubectl",
            f"--server=https://127.0.0.1:{port}",
            "--insecure-skip-tls-verify",
            "--token=secret",
        ]
        return subprocess.run(
            [*command, *words], input=given, env={"HOME": str(folder)}, capture_output=True, text=True, check=False
        )

    with ExitStack() as stack:
        for name, *words in [etcd, api]:
            log = stack.enter_context((folder / f"{name}.log").open("w"))
            server = stack.enter_context(subprocess.Popen([BIN / name, *words], cwd=folder, stderr=log))
            stack.callback(server.kill)
        eventually(lambda: run("get", "--raw=/readyz").stdout == "ok")
        yield run


@pytest.fixture(scope="module")
def daemonset(kubectl):
    applied = kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f", MANIFEST)
    assert applied.returncode == 0, applied.stderr
    return json.loads(kubectl("get", "daemonset", "gpufacts", "-n", "gpufacts", "-o", "json").stdout)


def test_only_what_owners_need_goes_beyond_the_restricted_level(kubectl, daemonset):
    kubectl("create", "namespace", "strict")
    kubectl("label", "namespace", "strict", "pod-security.kubernetes.io/warn=restricted")

    def warnings():
        moved = daemonset | {"metadata": {"name": "gpufacts", "namespace": "strict"}}
        return kubectl("create", "--dry-run=server", "-f", "-", given=json.dumps(moved)).stderr

    assert all(word in eventually(warnings) for word in ["hostPID", "hostPath"])
    pod = daemonset["spec"]["template"]["spec"]
    del pod["hostPID"], pod["volumes"], pod["containers"][0]["volumeMounts"]
    assert warnings() == ""
