"""A real sshd on loopback, and an `ssh` on the test's PATH whose config knows it."""
import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from support.case import STACKTOP
from support.lab import free_port


class Sshd:
    """`id` is for --device. The host has stacktop on its PATH unless `installed` is false."""

    def __init__(self, case, installed=True):
        client = case.need("ssh")
        server = shutil.which("sshd", path="/usr/sbin:/usr/bin") or case.skipTest("no sshd")
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        self.folder = folder = Path(tempfile.mkdtemp(prefix="ssh-", dir=case.folder))
        self.id, self.port = "ssh:testhost", free_port()
        for name in ("bin", "remote-bin"):
            (folder / name).mkdir()
        if installed:
            (folder / "remote-bin/stacktop").symlink_to(STACKTOP)
        for key in ("host-key", "user-key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key],
                           check=True)
        (folder / "known").write_text("testhost " + (folder / "host-key.pub").read_text())
        (folder / "sshd.conf").write_text(f"""
            ListenAddress 127.0.0.1:{self.port}
            HostKey {folder}/host-key
            AuthorizedKeysFile {folder}/user-key.pub
            AuthenticationMethods publickey
            PidFile none
            StrictModes no
            PermitUserRC no
            SetEnv PATH={folder}/remote-bin:/usr/bin:/bin HOME={folder}
        """)
        (folder / "ssh.conf").write_text(f"""
            HostName 127.0.0.1
            Port {self.port}
            HostKeyAlias testhost
            IdentityFile {folder}/user-key
            IdentityAgent none
            UserKnownHostsFile {folder}/known
            KexAlgorithms curve25519-sha256
        """)
        # ssh looks for its config in the account's home folder, whatever HOME says.
        (folder / "bin/ssh").write_text(f'#!/bin/sh\nexec {client} -F {folder}/ssh.conf "$@"\n')
        (folder / "bin/ssh").chmod(0o755)
        case.env["PATH"] = f"{folder}/bin:{case.env['PATH']}"
        case.env.setdefault("STACKTOP_DEVICE_TIMEOUT", "30s")
        self.process = case.start([server, "-D", "-f", folder / "sshd.conf", "-E", folder / "log"])
        case.wait_until(self.is_listening, "sshd")

    def is_listening(self):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def stop(self):
        self.process.kill()
        self.process.wait()
