"""A scripted Android phone, reached through an adb server or over adbd's own protocol.

    phone = Phone(self, android=12, build="user")
    AdbServer(self, phone)                  # points self.env at it; or:
    device = Adbd(self, phone).id           # tcp:127.0.0.1:PORT

Commands run in mksh, which is Android's shell, or else in `sh`, with the programs of phone_bin/
first on PATH. Android's folders in a command's text (/data, /sdcard, ...) are moved under
`phone.root`, and moved back in its output.
Paths inside pushed files and standard input are not. Programs find the root in $PHONE_ROOT, and
the phone's state in these files of $PHONE_STATE, one record a line:

    props       NAME=VALUE
    apps        PACKAGE UID debuggable|profileable|non_profileable system|user
    processes   PID UID RESIDENT_KIB CPU_SECONDS NAME
    log         what logcat prints
"""
import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

from support.phone_links import Adbd, AdbServer, Connections

__all__ = ["Adbd", "AdbServer", "Phone"]

API_LEVELS = {9: 28, 10: 29, 11: 30, 12: 31, 13: 33, 14: 34, 15: 35}
FOLDERS = ["data/local/tmp", "data/local/traces", "data/misc/perfetto-traces",
           "data/misc/perfetto-configs", "sdcard", "system/bin", "proc/sys/kernel", "sys/kernel"]
MOVED = re.compile(rb"(?<![\w./-])/(data|sdcard|storage|system|vendor|apex|sys|proc/sys|proc/\d+)"
                   rb"(?![\w.-])")
# Above the pids that a machine hands out in practice, so that `kill` meets no real process.
FIRST_PID = 4190001


class Phone:
    """Its `state` may change at any time: device, offline, unauthorized, silent (answers no
    request), stalled (accepts one and then says nothing) or unplugged."""

    def __init__(self, case, serial="PHONE1", android=14, build="user", model="Pixel 8",
                 state="device"):
        self.serial, self.model, self.state = serial, model, state
        self.root = Path(tempfile.mkdtemp(prefix="phone-", dir=case.folder))
        self.state_folder, self.bin = self.root / ".state", self.root / ".bin"
        for folder in [".state", ".bin", *FOLDERS]:
            (self.root / folder).mkdir(parents=True)
        for name in ("props", "apps", "processes", "log"):
            (self.state_folder / name).touch()
        (self.bin / "sh").symlink_to(shutil.which("mksh") or "/bin/sh")
        self.requests = []  # every service that was asked for, as text
        self.replies = {}  # raw bytes that answer the services with a given prefix
        self.connections, self.children = Connections(), []
        self.env = dict(
            PATH=f"{self.bin}:{Path(__file__).parent}/phone_bin:{os.environ['PATH']}",
            PHONE_ROOT=str(self.root), PHONE_STATE=str(self.state_folder),
            PYTHONPATH=str(Path(__file__).parents[1]), PYTHONDONTWRITEBYTECODE="1",
            TMPDIR=str(self.path("/data/local/tmp")))
        case.addCleanup(self.power_off)
        case.env.setdefault("STACKTOP_DEVICE_TIMEOUT", "30s")
        self.install_android(android, build)

    def install_android(self, android, build):
        for name, value in {
                "ro.product.model": self.model, "ro.product.manufacturer": "Google",
                "ro.product.cpu.abi": "arm64-v8a", "ro.serialno": self.serial,
                "ro.build.version.release": android, "ro.build.version.sdk": API_LEVELS[android],
                "ro.build.type": build, "ro.debuggable": int(build != "user"),
                "sys.boot_completed": 1, "security.perf_harden": 1,
                "persist.traced.enable": int(android >= 11),
                "init.svc.traced": "running" if android >= 11 else "stopped",
                "init.svc.traced_probes": "running" if android >= 11 else "stopped"}.items():
            self.setprop(name, value)
        self.write("/proc/sys/kernel/perf_event_paranoid", "3\n")
        self.next_pid = FIRST_PID
        self.add_process("surfaceflinger", uid=1000, resident_kib=48000, cpu_seconds=310)
        self.add_app("com.example.game", "profileable", running=True)
        self.add_app("com.example.debug", "debuggable", running=True)
        self.add_app("com.example.store", "non_profileable", running=True)
        self.add_app("com.example.idle", "profileable")
        self.add_app("com.android.settings", "non_profileable", system=True)

    def append(self, name, line):
        with open(self.state_folder / name, "a") as file:
            print(line, file=file)

    def records(self, name):
        return (self.state_folder / name).read_text().splitlines()

    def setprop(self, name, value):
        """The last line for a name holds."""
        self.append("props", f"{name}={value}")

    def getprop(self, name):
        return dict(line.split("=", 1) for line in self.records("props")).get(name, "")

    def add_app(self, package, kind="profileable", system=False, running=False):
        uid = 10100 + len(self.records("apps"))
        self.append("apps", f"{package} {uid} {kind} {'system' if system else 'user'}")
        if running:
            self.add_process(package, uid=uid, resident_kib=200000)
        return uid

    def add_process(self, name, uid=2000, pid=None, resident_kib=4000, cpu_seconds=1):
        if pid is None:
            pid, self.next_pid = self.next_pid, self.next_pid + 1
        self.append("processes", f"{pid} {uid} {resident_kib} {cpu_seconds} {name}")
        self.write(f"/proc/{pid}/cmdline", name + "\0")
        return pid

    def pid_of(self, name):
        return next((int(line.split()[0]) for line in self.records("processes")
                     if line.split(" ", 4)[4] == name), None)

    def end_process(self, name):
        pid = self.pid_of(name)
        kept = [line for line in self.records("processes") if not line.startswith(f"{pid} ")]
        self.write("/.state/new", "".join(line + "\n" for line in kept)).replace(
            self.state_folder / "processes")
        shutil.rmtree(self.path(f"/proc/{pid}"), ignore_errors=True)

    def add_program(self, name, text):
        """Add a program to this phone alone, or replace one. The text starts with #!."""
        self.write(f"/.bin/{name}", text).chmod(0o755)

    def path(self, remote):
        """Where a path of the phone is on this machine."""
        return self.root / os.path.normpath("/" + os.fsdecode(remote)).lstrip("/")

    def write(self, remote, content):
        path = self.path(remote)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def files(self, folder="/data"):
        return sorted(f"/{path.relative_to(self.root)}" for path in self.path(folder).rglob("*")
                      if path.is_file())

    def move_paths(self, command):
        def move(match):
            is_real = match[1][-1:].isdigit() and not self.path(match[0]).exists()
            return match[0] if is_real else bytes(self.root) + match[0]
        return MOVED.sub(move, command)

    def cut(self):
        """Break every connection, as a loose cable does."""
        self.connections.close()

    def unplug(self):
        self.state = "unplugged"
        self.cut()

    def plug(self):
        self.state = "device"

    def power_off(self):
        """End what the phone's shells started, daemons too: each carries the phone's root."""
        self.unplug()
        mark = b"PHONE_ROOT=" + bytes(self.root)
        for environment in Path("/proc").glob("[0-9]*/environ"):
            try:
                if mark in environment.read_bytes().split(b"\0"):
                    os.kill(int(environment.parent.name), signal.SIGKILL)
            except OSError:
                pass
        for child in self.children:
            child.kill()
            child.wait()
