"""An sshd on loopback. Neither it nor `ssh` reads any key, setting or start-up file but the test's own."""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from helpers import THREADKEEP, eventually

SSHD = "/usr/sbin/sshd"


class Sshd:
    def __init__(self, folder, port):
        self.folder, self.port = folder, port
        self.ssh_command = f"{shutil.which('ssh')} -F {folder}/ssh_config"

    def serve(self, machine, before="", has_threadkeep=True):
        """Let `ssh NAME` reach a machine. `before` is what its shell runs at each login."""
        path = f"PATH={Path(THREADKEEP).parent}:/usr/bin:/bin" if has_threadkeep else "PATH=/usr/bin:/bin"
        variables = shlex.join([*(f"{name}={value}" for name, value in machine.env.items()), path])
        (self.folder / f"{machine.name}.sh").write_text(
            f'cd {machine.home}\n{before}\nexec env -i {variables} sh -c "$SSH_ORIGINAL_COMMAND"\n'
        )


@contextmanager
def running_sshd(folder):
    if not (os.path.exists(SSHD) and shutil.which("ssh")):
        pytest.skip("OpenSSH is not installed; see .ci/install-ssh")
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    with closing(socket.create_server(("127.0.0.1", 0))) as free:
        port = free.getsockname()[1]
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        "PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nPermitUserRC no\n"
        f"AcceptEnv MACHINE\nSetEnv HOME={folder}\nForceCommand sh {folder}/$MACHINE.sh\n"
    )
    hosts = "".join(f"Host {name}\nSetEnv MACHINE={name}\n" for name in ("laptop", "devbox", "cloud"))
    (folder / "ssh_config").write_text(
        f"{hosts}Host asleep\nProxyCommand false\n"
        f"Host *\nHostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nBatchMode yes\n"
        f"IdentityFile {folder}/user\nIdentitiesOnly yes\nIdentityAgent none\n"
        "KexAlgorithms curve25519-sha256\n"
        f"UserKnownHostsFile {folder}/known_hosts\nGlobalKnownHostsFile /dev/null\n"
    )
    with suppress(PermissionError):
        os.makedirs("/run/sshd", 0o755, exist_ok=True)  # As root, sshd needs this empty folder.
    log = folder / "log"
    with subprocess.Popen([SSHD, "-D", "-f", folder / "sshd_config", "-E", log], env={}) as process:
        try:
            eventually(lambda: log.exists() and "listening" in log.read_text(), 20)
            yield Sshd(folder, port)
        finally:
            process.terminate()
