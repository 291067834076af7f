"""A real sshd on loopback, behind which each host's name stands for a machine of its own."""

import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.host import BINARY
from harness.tools import eventually, free_port, tool


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = free_port()
        self.log = folder / "sshd.log"
        self.bin = folder / "bin"
        self.bin.mkdir(parents=True)
        for key in ["host_key", "user_key"]:
            subprocess.run([tool("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        (folder / "known_hosts").write_text("cluster " + (folder / "host_key.pub").read_text())
        (folder / "ssh_config").write_text(
            f"Include {folder}/*.host\nHostName 127.0.0.1\nPort {self.port}\nIdentityFile {folder}/user_key\n"
            f"IdentitiesOnly yes\nHostKeyAlias cluster\nUserKnownHostsFile {folder}/known_hosts\n"
            "KexAlgorithms curve25519-sha256\n"
        )
        # ssh finds its configuration by the password file, not by HOME.
        script(self.bin / "ssh", f'exec {tool("ssh")} -F {folder}/ssh_config "$@"')
        script(folder / "login", f'. {folder}/"$MACHINE"/profile\nexec /bin/sh -c "$SSH_ORIGINAL_COMMAND"')

    def add(self, name: str, environment: dict[str, str], first: str = "", **programs: str | None) -> None:
        """A login runs the commands `first`. Programs are shell scripts; gpufacts is there unless it is None."""
        home = self.folder / name
        home.mkdir(exist_ok=True)
        for program, text in ({"gpufacts": f'exec {BINARY} "$@"'} | programs).items():
            if text is not None:
                script(home / program.replace("_", "-"), text)
        for needed in ["sh", "sed", "sleep", "cat", "ps"]:
            if not (home / needed).exists():
                (home / needed).symlink_to(tool(needed))
        variables = environment | {"PATH": str(home), "HOME": str(home)}
        exports = " ".join(shlex.quote(f"{key}={value}") for key, value in variables.items())
        (home / "profile").write_text(f"export {exports}\necho {name} >>{self.folder}/logins\n{first}\n")
        (self.folder / f"{name}.host").write_text(f"Host {name}\nSetEnv MACHINE={name}\n")
        self.assert_is_local(name)

    def assert_is_local(self, name: str) -> None:
        assert "\nhostname 127.0.0.1\n" in subprocess.check_output([self.bin / "ssh", "-G", name], text=True)

    def add_closed_port(self, name: str) -> None:
        (self.folder / f"{name}.host").write_text(f"Host {name}\nPort {free_port()}\n")

    def put_behind_a_jump_host(self, name: str, jump_host: str = "jump") -> None:
        """Like every name, that of the jump host leads to this sshd."""
        with (self.folder / f"{name}.host").open("a") as settings:
            settings.write(f"ProxyJump {jump_host}\n")
        for one in [name, jump_host]:
            self.assert_is_local(one)

    def logins(self) -> list[str]:
        return sorted((self.folder / "logins").read_text().split())


def script(path: Path, text: str) -> None:
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@contextmanager
def cluster_in(folder: Path, *more_settings: str) -> Iterator[Cluster]:
    cluster = Cluster(folder)
    sshd = Path(tool("sshd"))
    settings = [
        f"ListenAddress 127.0.0.1:{cluster.port}",
        f"HostKey {folder}/host_key",
        f"AuthorizedKeysFile {folder}/user_key.pub",
        f"ForceCommand {folder}/login",
        f"SetEnv HOME={folder}",
        *["PidFile none", "StrictModes no", "AcceptEnv MACHINE", "PasswordAuthentication no"],
        *more_settings,
    ]
    # From OpenSSH 9.8 on, it runs helpers, which an unpacked one does not find.
    for helper in ["Session", "Auth"]:
        if (path := sshd.parents[1] / f"lib/openssh/sshd-{helper.lower()}").exists():
            settings.append(f"Sshd{helper}Path {path}")
    (folder / "sshd_config").write_text("\n".join(settings) + "\n")
    cluster.log.touch()
    with subprocess.Popen([sshd, "-D", "-E", cluster.log, "-f", folder / "sshd_config"]) as server:
        try:
            eventually(cluster.log.read_text, lambda text: "Server listening" in text)
            yield cluster
        finally:
            server.kill()
