"""A Kubernetes cluster of one node, in namespaces and cgroups of its own. Its network has no way out."""

import hashlib
import io
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from harness.exporter import Metrics
from harness.host import BINARY, ROOT, STANDIN, expanded
from harness.tools import eventually

NODE = "gpu-node-7"
IMAGE = "registry.example.com/gpufacts:0.2.0"
PROGRAMS = ROOT / "tests/programs"
PATH = f"{ROOT}/build/kubernetes/bin:{ROOT}/build/containerd/usr/bin:/usr/sbin:/usr/bin:/sbin:/bin"
SOCKET = "/run/containerd/containerd.sock"

API_SERVER = """kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1
    --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir=. --token-auth-file=tokens.csv
    --service-account-key-file=key.pem --service-account-signing-key-file=key.pem --service-account-issuer=test
    --disable-admission-plugins=TaintNodesByCondition"""
CLIENTS = [
    "kube-controller-manager --controllers=daemonset,serviceaccount --secure-port=0 --leader-elect=false",
    "kube-scheduler --secure-port=0 --leader-elect=false",
    f"kubelet --config=kubelet.json --hostname-override={NODE}",
]
KUBECONFIG = {
    "clusters": [{"name": "test", "cluster": {"server": "https://127.0.0.1:6443", "insecure-skip-tls-verify": True}}],
    "users": [{"name": "test", "user": {"token": "secret"}}],
    "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    "current-context": "test",
}
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": f"unix://{SOCKET}",
    "enableServer": False,
    "healthzPort": 0,
    "failSwapOn": False,
    "failCgroupV1": False,
    "oomScoreAdj": 0,
    "makeIPTablesUtilChains": False,
    "protectKernelDefaults": True,
    "resolvConf": "",
    "volumePluginDir": "/var/lib/kubelet/volume-plugins",
    # A full disk must neither evict the pods nor remove the image, which cannot be pulled again.
    "evictionHard": {"memory.available": "1Mi"},
    "imageGCHighThresholdPercent": 100,
}
NETWORK = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "192.0.2.0/24"}}],
}
CONTAINERD = """version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{bin_dir = "{root}/build/cni/usr/lib/cni", conf_dir = "{folder}/cni"}}
"""
HANDLER = """[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.{name}]
runtime_type = "io.containerd.runc.v2"
pod_annotations = ["nvidia.cdi.k8s.io/*"]
options = {{BinaryName = "{folder}/{name}-handler"}}
"""


def archive(files: dict[str, bytes]) -> bytes:
    result = io.BytesIO()
    with tarfile.open(fileobj=result, mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name.lstrip("/"))
            entry.size, entry.mode = len(content), 0o755
            tar.addfile(entry, io.BytesIO(content))
    return result.getvalue()


def settings_of_the_containerfile() -> dict:
    last_stage = (ROOT / "deploy/Containerfile").read_text().rpartition("\nFROM ")[2]
    said = dict(re.findall(r"^([A-Z]+) (.*)", last_stage, re.MULTILINE))
    settings = {"Env": ["PATH=/usr/local/bin:/bin", *said["ENV"].split()], "User": said["USER"]}
    return settings | {"Entrypoint": json.loads(said["ENTRYPOINT"]), "Cmd": json.loads(said["CMD"])}


def images() -> bytes:
    """No base image can be pulled, so the one layer has this machine's libraries."""
    programs = {"/usr/local/bin/gpufacts": BINARY, "/bin/sh": "/bin/sh", "/bin/sleep": "/bin/sleep"}
    needed = subprocess.check_output(["ldd", *programs.values(), STANDIN / "nvml/libnvidia-ml.so.1"], text=True)
    libraries = {path: path for path in re.findall(r"(/\S+) \(0x", needed)}
    layer = archive({name: Path(source).read_bytes() for name, source in (programs | libraries).items()})
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    settings = {IMAGE: settings_of_the_containerfile(), "pause:1": {"Entrypoint": ["/bin/sleep", "infinity"]}}
    files, manifest = {"layer.tar": layer}, []
    for number, (name, config) in enumerate(settings.items()):
        image = {"os": "linux", "architecture": architecture, "rootfs": rootfs, "config": config}
        files[f"{number}.json"] = json.dumps(image).encode()
        manifest.append({"Config": f"{number}.json", "RepoTags": [name], "Layers": ["layer.tar"]})
    return archive(files | {"manifest.json": json.dumps(manifest).encode()})


def write_settings(folder: Path) -> None:
    subprocess.run(["openssl", "genrsa", "-out", folder / "key.pem"], check=True, capture_output=True)
    (folder / "tokens.csv").write_text("secret,admin,1,system:masters\n")
    (folder / "cni").mkdir()
    for name, settings in {"kubeconfig": KUBECONFIG, "kubelet.json": KUBELET, "cni/pods.conflist": NETWORK}.items():
        (folder / name).write_text(json.dumps(settings))
    containerd = CONTAINERD.format(root=ROOT, folder=folder)
    for name in ["runc", "nvidia"]:
        containerd += HANDLER.format(name=name, folder=folder)
        command = shlex.join([sys.executable, "-IS", str(PROGRAMS / "nvidia_runtime.py"), str(folder), name])
        (folder / f"{name}-handler").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / f"{name}-handler").chmod(0o755)
    (folder / "containerd.toml").write_text(containerd)
    shutil.copytree(STANDIN / "nvml", folder / "driver")


def remove_cgroups(tops: list[Path]) -> None:
    """Containers outlive containerd, but no process of the cluster leaves these cgroups."""

    def groups() -> list[Path]:
        return [Path(folder) for top in tops for folder, _, _ in os.walk(top, topdown=False)]

    def those_left() -> list[Path]:
        for group in groups():
            with suppress(OSError):
                for pid in (group / "cgroup.procs").read_text().split():
                    os.kill(int(pid), signal.SIGKILL)
                group.rmdir()
        return groups()

    eventually(those_left, lambda left: not left)


def make_cgroups(stack: ExitStack) -> list[Path]:
    """One in each hierarchy, below the test's own, so that its limits still hold."""
    made: list[Path] = []
    stack.callback(remove_cgroups, made)
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        own = Path("/sys/fs/cgroup", controllers.removeprefix("name=") or "unified", path.lstrip("/"))
        if not own.exists():
            continue
        group = own / f"gpufacts-test-{os.getpid()}"
        group.mkdir()
        made.append(group)
        for name in ["cpuset.cpus", "cpuset.mems"] if controllers == "cpuset" else []:
            (group / name).write_text((own / name).read_text())
    return made


class Cluster:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder = folder
        self._stack = stack
        self._options = {"cwd": folder, "env": {"PATH": PATH, "HOME": str(folder), "KUBECONFIG": "kubeconfig"}}
        cgroups = make_cgroups(stack)
        joins = "".join(f"echo $$ >{shlex.quote(str(group))}/cgroup.procs; " for group in cgroups)
        self._in_cgroups = ["sh", "-ec", joins + 'exec "$@"', "sh"]
        node = ["unshare", "--mount", "--net", "--uts", "--cgroup", PROGRAMS / "kubernetes_node.sh", *cgroups]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = stack.enter_context(subprocess.Popen([*self._in_cgroups, *node], **pipes, **self._options))
        assert holder.stdout.readline() == b"ready\n"
        self._on_node = ["nsenter", f"--target={holder.pid}", "--mount", "--net", "--uts", "--cgroup", "--wd"]

    def start(self, command: str) -> None:
        words = command.split()
        log = self._stack.enter_context((self.folder / f"{words[0]}.log").open("w"))
        server = subprocess.Popen([*self._in_cgroups, *self._on_node, *words], stdout=log, stderr=log, **self._options)
        self._stack.enter_context(server)
        self._stack.callback(server.kill)

    def run(self, *words: str | Path, given: str | None = None) -> subprocess.CompletedProcess[str]:
        command = [*self._on_node, *words]
        return subprocess.run(command, input=given, capture_output=True, text=True, check=False, **self._options)

    def kubectl(self, *words: str | Path, given: dict | None = None) -> str:
        result = self.run("kubectl", *words, given=json.dumps(given))
        assert result.returncode == 0, result.stderr
        return result.stdout

    def get(self, *words: str) -> dict:
        return json.loads(self.kubectl("get", *words, "--output=json"))

    def scrape(self, pod: dict) -> Metrics:
        fetch = "import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).read().decode())"
        return Metrics(self.run(sys.executable, "-c", fetch, f"http://{pod['status']['podIP']}:9400/metrics").stdout)

    def play(self, scenario: str) -> None:
        """For the containers that start from now on. They read the real /proc and /sys."""
        (self.folder / "scenario.txt").write_text("\n".join(line for line in expanded(scenario) if line[0] != "!"))


@contextmanager
def running_cluster(folder: Path) -> Iterator[Cluster]:
    if os.geteuid() != 0 or not Path("/sys/fs/cgroup/memory").is_dir():
        pytest.skip("the test's kubelet needs root and cgroup v1")
    write_settings(folder)
    (folder / "images.tar").write_bytes(images())
    with ExitStack() as stack:
        cluster = Cluster(folder, stack)
        cluster.play("include h100")
        for command in ["etcd --unsafe-no-fsync", API_SERVER, "containerd --config=containerd.toml"]:
            cluster.start(command)
        load = ["ctr", "--namespace=k8s.io", "images", "import", "images.tar"]
        eventually(lambda: cluster.run(*load), lambda result: result.returncode == 0)
        eventually(lambda: cluster.run("kubectl", "get", "--raw=/readyz"), lambda result: result.stdout == "ok")
        for command in CLIENTS:
            cluster.start(f"{command} --kubeconfig=kubeconfig")
        eventually(lambda: cluster.run("kubectl", "get", "node", NODE).stdout, lambda text: " Ready " in text)
        yield cluster
