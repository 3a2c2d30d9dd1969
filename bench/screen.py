"""The time from a key to the screen's answer, through a pseudo-terminal."""
import fcntl
import json
import os
import pty
import select
import struct
import termios
import time
from pathlib import Path

from inputs import Setup
from measure import print_head, print_row

COLUMNS, ROWS = 200, 60


class Terminal:
    def __init__(self, setup: Setup, *arguments: str) -> None:
        started = time.perf_counter()
        self.pid, self.fd = pty.fork()
        if not self.pid:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
            os.execve(setup.stacktop, ["stacktop", *arguments],
                      {"TERM": "xterm-256color", "LANG": "C.UTF-8", "HOME": str(setup.folder)})
        while b"stacktop" not in os.read(self.fd, 1 << 16):
            pass
        self.first_frame = time.perf_counter() - started

    def read(self, quiet: float, patience: float = 1) -> list[float]:
        """The moments at which output came, until there is none for `quiet` seconds."""
        moments: list[float] = []
        while select.select([self.fd], [], [], quiet if moments else patience)[0]:
            os.read(self.fd, 1 << 16)
            moments.append(time.perf_counter())
        return moments

    def drain(self, seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        while time.perf_counter() < deadline:
            self.read(quiet=0, patience=0.1)

    def press(self, keys: str, quiet: float = 0.03) -> tuple[float, float]:
        """The times to the first and to the last output; NaN when the keys change nothing."""
        started = time.perf_counter()
        os.write(self.fd, keys.encode())
        moments = self.read(quiet, patience=max(quiet, 0.2)) or [float("nan")]
        return moments[0] - started, moments[-1] - started

    def close(self) -> None:
        os.write(self.fd, b"q")
        os.close(self.fd)
        os.waitpid(self.pid, 0)


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms"


def print_spread(work: str, times: list[float]) -> None:
    times = sorted(seconds for seconds in times if seconds == seconds)
    print_row(work, milliseconds(times[len(times) // 2]), milliseconds(times[len(times) * 99 // 100]))


def open_loaded(setup: Setup, path: Path, name: str) -> Terminal:
    terminal = Terminal(setup, str(path))
    print_row(f"{name}: the first frame", milliseconds(terminal.first_frame), "")
    print_spread(f"{name}: a key while it loads", [terminal.press(key, quiet=0.003)[0] for key in "?q" * 10])
    terminal.read(quiet=2)
    return terminal


def pan_and_zoom(terminal: Terminal, name: str) -> None:
    terminal.press("5", quiet=1)
    keys = ("w" * 12 + "d" * 10 + "j" * 6 + "a" * 10 + "k" * 6 + "s" * 12) * 3
    print_spread(f"{name}: zoom, pan and move in the Timeline", [terminal.press(key)[1] for key in keys])


def screen(setup: Setup) -> None:
    size = max(setup.sizes)
    path, truth = setup.trace("cpu", size)
    callsites = setup.ask("report", path, "--view", "tree", "--limit", 1)["rows_left_out"]
    print_head(f"The screen at {COLUMNS}x{ROWS}; `cpu` has {truth['samples']:,} samples and {callsites:,} callsites",
               "From the key to the last output", "Median", "99th percentile")
    terminal = open_loaded(setup, path, "`cpu`")
    keys = ["j", *["l"] * 8, "\n", "j", "j", "l", "\n", "\x7f", "k", "k", "k", "\x7f", "k"] * 8
    print_spread("`cpu`: move and zoom in Flame", [terminal.press(key)[1] for key in keys])
    changes = {"a new range": ["]", "]", "["], "a search": [f"/Stage1{digit}\n" for digit in range(3)],
               "a filter": [f"\\Stage{digit}\n" for digit in range(1, 4)], "inverting": list("iiii"),
               "the Top table": list("3131")}
    for work, presses in changes.items():
        print_spread(f"`cpu`: {work}", [terminal.press(keys, quiet=1)[1] for keys in presses])
        terminal.press("=", quiet=1)
    pan_and_zoom(terminal, "`cpu`")
    terminal.close()
    for kind in "system", "slices":
        terminal = open_loaded(setup, setup.trace(kind, min(size, 100))[0], f"`{kind}`")
        pan_and_zoom(terminal, f"`{kind}`")
        terminal.close()


def process_status(pid: int) -> tuple[float, float]:
    """CPU seconds so far, and resident MB."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return seconds, int(fields[21]) * os.sysconf("SC_PAGESIZE") / 1e6


def live(setup: Setup) -> None:
    """At twelve times the usual rate, five minutes bring the samples of an hour."""
    path = setup.folder / "live.pftrace"
    terminal = Terminal(setup, "--frequency", "12000", "--overwrite", "-o", str(path), "--",
                        str(setup.stacktop.parent / "stacktop-demo"))
    terminal.drain(10)
    recorder = json.loads(path.with_suffix(".pftrace.state").read_text())["pid"]
    print_head("A live capture of the demo at 12,000 Hz, with the flame graph on the screen", "Minute", "Samples",
               "The viewer's share of a core", "The viewer's memory", "The recorder's memory")
    for minute in range(1, 6):
        before = process_status(terminal.pid)[0]
        terminal.drain(60)
        seconds, megabytes = process_status(terminal.pid)
        print_row(str(minute), f"{setup.ask('report', path)['total']:,}", f"{(seconds - before) / 60:.1%}",
                  f"{megabytes:.0f} MB", f"{process_status(recorder)[1]:.0f} MB")
    terminal.close()
