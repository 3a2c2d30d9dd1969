"""What the tests of captures on the stand-in phone share."""
import os
import shutil
import subprocess
import sys

from support.case import STACKTOP, Case
from support.phone import AdbServer, Phone
from support.phone_tracing import data_sources, decode, field, started_processes

GAME = "com.example.game"
NOTES = 1789
RECORDING = "simpleperf/perf_with_trace_offcpu_v2.data"
# Up to Android 10, SELinux keeps the shell from deleting a trace.
OLD_RM = '#!/bin/sh\ncase "$*" in *perfetto-traces*) exit 1 ;; esac\nexec /bin/rm "$@"\n'


def without_findings(trace):
    """A capture's bytes, less what the recorder added to the device's own."""
    return b"".join(field(1, packet) for packet in decode(trace)[1] if NOTES not in decode(packet))


class CaptureCase(Case):
    def attach(self, android=14, build="user"):
        self.phone = Phone(self, android=android, build=build)
        self.phone.write("/proc/sys/kernel/random/boot_id", "first-boot\n")
        if android <= 10:
            self.phone.add_program("rm", OLD_RM)
        # The python3 on PATH can be a slow wrapper.
        (self.phone.bin / "python3").symlink_to(os.path.realpath(sys.executable))
        AdbServer(self, self.phone)
        self.out = self.folder / f"out-{self.phone.root.name}.pftrace"
        return self.phone

    def give_simpleperf(self, name=RECORDING):
        """Return the recording that simpleperf will make."""
        return shutil.copyfile(self.corpus(name), self.phone.state_folder / "perf.data")

    def record(self, *arguments, status=0):
        return self.stacktop("record", "--device", self.phone.serial, "-o", self.out, *arguments,
                             status=status)

    def start_recording(self, *arguments, out=None):
        return self.start([STACKTOP, "record", "--device", self.phone.serial, "-o", out or self.out,
                           *arguments], stderr=subprocess.PIPE, text=True)

    def finish(self, recorder, status=0, stop=True):
        """Stop a recorder, and return what it said."""
        if stop:
            recorder.terminate()
        messages = recorder.communicate(timeout=120)[1]
        self.assertNotRegex(messages, r"Sanitizer|runtime error:")
        self.assertEqual(recorder.returncode, status, messages)
        return messages

    def wait_for(self, metric, out=None, above=0):
        """Wait until a capture that is still being recorded has more of a metric than `above`."""
        def has_it():
            done = self.stacktop("info", out or self.out, "--format", "json", status=None)
            return done.returncode == 0 and self.totals(out or self.out).get(metric, 0) > above
        self.wait_until(has_it, metric, timeout=60)

    def lines(self, name):
        return self.phone.records(name) if (self.phone.state_folder / name).exists() else []

    def helpers(self):
        return list(started_processes(self.phone.root))

    def device_traces(self):
        return [path.read_bytes() for path in self.phone.state_folder.glob("trace-*")]

    def saved(self, out=None):
        return without_findings((out or self.out).read_bytes())

    def sent_sources(self):
        [path] = self.phone.state_folder.glob("config-*")
        return data_sources(decode(path.read_bytes()))

    def assert_left_clean(self, *kept):
        self.assertEqual(self.phone.files(), list(kept))
        self.assertEqual(list(self.phone.path("/data/local/tmp").iterdir()), [])
        self.wait_until(lambda: not self.helpers(), "the phone's helpers to end")
        self.assertEqual(self.phone.getprop("security.perf_harden"), "1")
        self.assertEqual(list(self.folder.glob("*.state")), [])
