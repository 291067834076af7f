"""Debian's Slurm as a cluster of one node, on loopback, with the prolog of docs/health.md."""

import getpass
import os
import re
import shlex
import shutil
import socket
import subprocess
import sysconfig
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from harness.host import BINARY, ROOT, Host
from harness.packages import run
from harness.runner import LONGEST_RUN
from harness.tools import eventually

SLURM = ROOT / "build/slurm"
LIBRARIES = SLURM / f"usr/lib/{sysconfig.get_config_var('MULTIARCH')}"
PACKAGES = ["slurmctld", "slurmd", "slurm-client", "slurm-wlm-basic-plugins", "munge"]
PACKAGES += ["libmunge2", "libhwloc15", "libnuma1"]
HEALTHY = "include nvswitch\n[all]\nthrottle = 0\n"

CONFIGURATION = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
PluginDir={libraries}/slurm-wlm
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
TmpFS={folder}
MailProg=/bin/true
ProctrackType=proctrack/pgid
SchedulerParameters=batch_sched_delay=0
Prolog={folder}/start-prolog
{resources}
NodeName=gpu1 NodeHostname=localhost NodeAddr=127.0.0.1 {node}
PartitionName=all Nodes=gpu1 Default=YES
"""


def unpack_slurm(folder):
    """Unpacked, not installed: installing would start services that listen on every address."""
    if SLURM.exists():
        return
    (folder / "lists/partial").mkdir(parents=True)
    # Package lists of our own need no root, and are never out of date.
    apt = ["apt-get", "-o", f"Dir::State::Lists={folder}/lists", "-o", f"Dir::Cache={folder}"]
    run(*apt, "update")
    run(*apt, "download", *PACKAGES, cwd=folder)
    partial = SLURM.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    for package in folder.glob("*.deb"):
        run("dpkg-deb", "--extract", package, partial)
    # Installing makes these links, and the daemons heed GPUs only under these names.
    for program in (partial / "usr/sbin").glob("*-wlm"):
        program.with_name(program.name.removesuffix("-wlm")).symlink_to(program.name)
    partial.rename(SLURM)


def documented_prolog():
    section = (ROOT / "docs/health.md").read_text().partition("## As a Slurm prolog")[2]
    return re.search(r"```sh\n(#!/bin/sh\n.*?)```", section, re.DOTALL)[1]


def write_script(path, text):
    path.write_text(text)
    path.chmod(0o755)


def write_wrapper(path, environment, *command):
    words = ["/usr/bin/env", *(f"{name}={value}" for name, value in environment.items()), *map(str, command)]
    write_script(path, f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return [first.getsockname()[1], second.getsockname()[1]]


def listening_addresses(port):
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()]
    return [row[1].partition(":")[0] for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "0A"]


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.environment = {
            "PATH": "/usr/bin:/bin",
            "LD_LIBRARY_PATH": f"{LIBRARIES}:{LIBRARIES}/slurm-wlm",
            "SLURM_CONF": str(folder / "slurm.conf"),
        }

    def __call__(self, program, *arguments):
        command = [SLURM / "usr/bin" / program, *arguments]
        options = {"cwd": self.folder, "env": self.environment, "timeout": LONGEST_RUN}
        return subprocess.check_output(command, text=True, **options).strip()

    def node(self, field):
        return self("sinfo", "--noheader", "--format", field)

    def job(self, field):
        return self("squeue", "--noheader", "--states=all", "--format", field)

    def submit(self):
        self("sbatch", "--output=job.out", "--wrap", 'echo "ran on $SLURMD_NODENAME"')

    def reason_for_draining(self):
        """Submits a job, which must not run."""
        self.submit()
        eventually(lambda: self.job("%T: %r"), "PENDING: launch failed requeued held".__eq__)
        eventually(lambda: self.node("%T"), "drained".__eq__)
        # Slurm writes its own complaint there.
        assert "ran on" not in (self.folder / "job.out").read_text()
        return self("sinfo", "-R", "--noheader", "--format", "%E")

    @contextmanager
    def daemon(self, program, *arguments):
        command = [SLURM / "usr/sbin" / program, *arguments]
        with subprocess.Popen(command, cwd=self.folder, env=self.environment) as process:
            try:
                yield
            finally:
                process.terminate()
                try:
                    process.wait(LONGEST_RUN / 2)
                finally:
                    process.kill()


def install_prolog(cluster, scenario):
    folder = cluster.folder
    write_wrapper(folder / "gpufacts", Host(scenario, folder / "host").environment, BINARY)
    write_script(folder / "prolog", documented_prolog().replace("/usr/bin/gpufacts", str(folder / "gpufacts")))
    # Slurm sets no PATH, so the shell searches its default one. This puts the unpacked scontrol before that,
    # and a logger that keeps made-up faults out of the machine's own log.
    programs = folder / "bin"
    programs.mkdir()
    libraries = {"LD_LIBRARY_PATH": cluster.environment["LD_LIBRARY_PATH"]}
    write_wrapper(programs / "scontrol", libraries, SLURM / "usr/bin/scontrol")
    write_script(programs / "logger", f"#!/bin/sh\ncat >>{folder}/syslog\n")
    write_wrapper(folder / "start-prolog", {"PATH": f"{programs}:/usr/bin:/bin"}, folder / "prolog")


def settings_for_gpus(folder, count):
    """Slurm wants a device for each, but never opens it."""
    if count == 0:
        return {"resources": "", "node": ""}
    for number in range(count):
        (folder / f"gpu{number}").symlink_to("/dev/null")
    (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-{count - 1}]\n")
    resources = (
        "GresTypes=gpu\nSelectType=select/cons_tres\nSelectTypeParameters=CR_CPU\nSlurmdParameters=config_overrides"
    )
    return {"resources": resources, "node": f"CPUs=4 Gres=gpu:{count}"}


@contextmanager
def running_cluster(folder, scenario, gpus=0):
    # Slurm binds either every address or that of the host's name.
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        pytest.skip("the host's name is not a loopback address, so Slurm would listen on the network")
    unpack_slurm(folder / "apt")
    cluster, ports = Cluster(folder), free_ports()
    install_prolog(cluster, scenario)
    settings = CONFIGURATION.format(
        folder=folder, ports=ports, user=getpass.getuser(), libraries=LIBRARIES, **settings_for_gpus(folder, gpus)
    )
    (folder / "slurm.conf").write_text(settings)
    (folder / "munge.key-file").touch(0o600)
    (folder / "munge.key-file").write_bytes(os.urandom(32))
    munge_files = [f"--{name}={folder}/munge.{name}" for name in ["socket", "key-file", "pid-file", "seed-file"]]
    with ExitStack() as stack:
        # Without --force, munged refuses a socket that other users cannot reach.
        stack.enter_context(cluster.daemon("munged", "--foreground", "--force", *munge_files))
        eventually((folder / "munge.socket").exists)
        stack.enter_context(cluster.daemon("slurmctld", "-D"))
        eventually(lambda: listening_addresses(ports[0]))
        stack.enter_context(cluster.daemon("slurmd", "-D", "-N", "gpu1", "-d", SLURM / "usr/sbin/slurmstepd"))
        for port in ports:
            (address,) = eventually(lambda port=port: listening_addresses(port))
            assert re.fullmatch("[0-9A-F]{6}7F", address), "it listens beyond loopback"
        eventually(lambda: cluster.node("%T"), "idle".__eq__)
        yield cluster
