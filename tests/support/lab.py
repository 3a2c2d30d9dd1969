"""The lab: the real adbd, Perfetto and USB in an emulated guest, booted once for all its tests.

The guest has the built `stacktop` on its PATH. Its image is kept in the user's cache folder.
"""
import atexit
import fcntl
import functools
import hashlib
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from support.case import BUILD, SOURCE, STACKTOP, Case

LAB_VM = SOURCE / "tests/lab/lab-vm"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stacktop"
GUEST_LIBRARIES = "usr/lib/x86_64-linux-gnu"
PACKAGES_UNAVAILABLE = 75


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def start_adb_server(env):
    """Start a real adb server that attaches nothing by itself, and point `env` at it."""
    port = free_port()
    env.update(ADB_SERVER_SOCKET=f"tcp:localhost:{port}", ADB_EMU="0", ADB_MDNS="0", ADB_USB="0",
               ADB_LOCAL_TRANSPORT_MAX_PORT="0")
    server = subprocess.Popen(["adb", "server", "nodaemon"], env=env,
                              stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return server
    raise RuntimeError("the adb server did not start")


class Guest:
    def __init__(self):
        # A guest takes every core of a small machine, and runs share the image's folder.
        self.lock = os.open(Path(tempfile.gettempdir()) / "stacktop-lab.lock", os.O_CREAT, 0o644)
        fcntl.flock(self.lock, fcntl.LOCK_EX)
        self.image = CACHE / f"lab-{hashlib.sha256(LAB_VM.read_bytes()).hexdigest()[:12]}"
        self.port, self.problem, self.is_skipped = free_port(), None, False
        missing = [name for name in ("adb", "qemu-system-x86_64", "cpio") if not shutil.which(name)]
        if missing:
            self.skip(f"{' and '.join(missing)} not installed")
        elif (self.image / "initrd").exists() or self.lab_vm("build"):
            self.lab_vm("stop")
            atexit.register(self.lab_vm, "stop")
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            self.lab_vm("start", str(self.port), *self.additions())

    def skip(self, reason):
        self.problem, self.is_skipped = "the lab's packages cannot be had", True
        print(f"\n*** LAB TESTS SKIPPED: {self.problem}: {reason} ***\n", file=sys.stderr)

    def lab_vm(self, verb, *arguments):
        done = subprocess.run([LAB_VM, verb, self.image, *arguments], text=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        if done.returncode == PACKAGES_UNAVAILABLE:
            self.skip(done.stderr.strip())
        elif done.returncode:
            self.problem = done.stderr
        return done.returncode == 0

    def additions(self):
        """Our programs, and those of their libraries that the guest's newer Debian lacks."""
        programs = [STACKTOP, *BUILD.glob("*.so")]
        files = {path: f"/usr/bin/{path.name}" for path in programs}
        for name, path in re.findall(r"(\S+) => (/\S+)",
                                     subprocess.check_output(["ldd", *programs], text=True)):
            if not (self.image / "root" / GUEST_LIBRARIES / name).exists():
                files[path] = f"/{GUEST_LIBRARIES}/{name}"
        return [word for path, place in files.items() for word in ("--add", f"{path}:{place}")]


@functools.cache
def guest():
    return Guest()


class LabCase(Case):
    """`device` reaches the guest's adbd directly, and `serial` through the test's adb server."""

    def setUp(self):
        super().setUp()
        self.guest = guest()
        if self.guest.problem:
            (self.skipTest if self.guest.is_skipped else self.fail)(self.guest.problem)
        self.serial = f"127.0.0.1:{self.guest.port}"
        self.device = f"tcp:{self.serial}"
        self.env["STACKTOP_DEVICE_TIMEOUT"] = "30s"
        self.start_server()

    def start_server(self):
        server = start_adb_server(self.env)
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        self.connect()

    def connect(self):
        subprocess.run(["adb", "connect", self.serial], env=self.env, capture_output=True)
        self.adb("wait-for-device")

    def adb(self, *arguments, status=0, timeout=120, text=True, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(["adb", "-s", self.serial, *map(str, arguments)], env=self.env,
                              capture_output=True, timeout=timeout, text=text, **options)
        if status is not None:
            self.assertEqual(done.returncode, status, f"{done.stdout}{done.stderr}")
        return done

    def shell(self, script, **options):
        """Run a script in the guest, as root."""
        return self.adb("shell", script, **options)

    def guest_stacktop(self, *arguments, **options):
        return self.shell("STACKTOP_DEVICE_TIMEOUT=30s stacktop " + shlex.join(map(str, arguments)),
                          **options)

    def push(self, path, remote=None):
        remote = remote or f"/data/local/tmp/{Path(path).name}"
        self.adb("push", path, remote)
        return remote
