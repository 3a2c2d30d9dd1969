"""What tests of the recorder share: a workload, and captures that run in the background."""
import atexit
import contextlib
import csv
import ctypes
import functools
import json
import os
import platform
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from support.case import SOURCE, STACKTOP, Case

FOR_EVER = 120_000


@functools.cache
def workload():
    folder = Path(tempfile.mkdtemp(prefix="stacktop-workload-"))
    atexit.register(shutil.rmtree, folder)
    subprocess.run(["gcc", "-O2", "-g", "-fomit-frame-pointer", "-pthread", "-o", folder / "work",
                    SOURCE / "tests/programs/cpu_workload.c"], check=True)
    return folder / "work"


@functools.cache
def has_perf_events():
    number = {"x86_64": 298, "aarch64": 241}.get(platform.machine())
    software, size, disabled_and_user_only = 1, 64, 0b1100001
    attr = (ctypes.c_uint64 * 8)(software | size << 32, 0, 0, 0, 0, disabled_and_user_only)
    fd = ctypes.CDLL(None).syscall(number, attr, 0, -1, -1, 0) if number else -1
    return fd >= 0 and not os.close(fd)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


class RecordingCase(Case):
    def setUp(self):
        super().setUp()
        if not has_perf_events():
            self.skipTest("perf_event_open is denied")
        self.work = workload()
        self.trace = self.folder / "capture.pftrace"

    def record(self, *arguments, **options):
        return self.stacktop("record", "-o", self.trace, *arguments, **options)

    def start_recording(self, *arguments, trace=None, **options):
        """Returns the recorder once it is recording."""
        trace = trace or self.trace
        options.setdefault("stdout", subprocess.PIPE)
        with open(f"{trace}.said", "w") as said:
            recorder = self.start([STACKTOP, "record", "-o", trace, *arguments], stderr=said,
                                  text=True, **options)
        self.wait_until(lambda: self.state(trace).get("phase") == "recording" or recorder.poll(),
                        "the capture to start")
        self.assertIsNone(recorder.returncode, self.said(trace))
        return recorder

    def said(self, trace=None):
        text = Path(f"{trace or self.trace}.said").read_text()
        self.assertNotRegex(text, r"Sanitizer|runtime error:")
        return text

    def start_work(self, program=None):
        return self.start([program or self.work, "split", FOR_EVER], stdout=subprocess.DEVNULL)

    def launched_pid(self, output):
        """The pid that the workload prints. It is killed when the test ends, if it still runs."""
        pid = int(re.search(r"pid (\d+)", output)[1])
        with contextlib.suppress(ProcessLookupError):
            handle = os.pidfd_open(pid)
            self.addCleanup(self.kill_handle, handle)
        return pid

    def kill_handle(self, handle):
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(handle, signal.SIGKILL)
        os.close(handle)

    def state(self, trace=None):
        try:
            return json.loads(Path(f"{trace or self.trace}.state").read_text())
        except FileNotFoundError:
            return {}

    def wait_for_samples(self, trace=None):
        def has_samples():
            done = self.stacktop("export", trace or self.trace, "--format", "folded", status=None)
            return ";sixty" in done.stdout
        self.wait_until(has_samples, "samples in the file")

    def assert_whole(self, trace=None):
        """The capture has ended cleanly, and holds the workload's stacks."""
        self.assertEqual(self.state(trace), {})
        self.assertNotIn("truncated", self.health(trace or self.trace))
        self.assertIn("sixty", self.top(trace or self.trace))

    def messages(self, trace=None):
        return "\n".join(row["message"] for row in self.json("info", trace or self.trace)["health"])

    def query(self, trace, sql):
        done = subprocess.run([self.need("trace_processor_shell"), "query", trace, sql],
                              capture_output=True, text=True, check=True)
        return list(csv.reader(done.stdout.splitlines()))[1:]

    def assert_trace_processor_agrees(self, trace):
        rows = self.query(trace, """
            select 'samples', count(*) from perf_sample where callsite_id is not null union all
            select name, value from stats where value and severity in ('error', 'data_loss')""")
        self.assertEqual(rows, [["samples", str(self.totals(trace)["samples"])]])
