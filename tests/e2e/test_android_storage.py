"""Captures on a phone when a real disk, the phone's or this machine's, is full or read-only."""
import contextlib
import shutil

from support.phone_capture import GAME, CaptureCase

HEAP = ("--heap", "--dump-interval", "300ms", "--app", GAME)
FULL = "storage is full"


def fill(folder):
    with contextlib.suppress(OSError), open(folder / "ballast", "ab", buffering=0) as file:
        while file.write(bytes(4096)):
            pass


class Storage(CaptureCase):
    def attach_with_small_disk(self, android=14):
        self.disk = self.mount_disk("size=16m")
        data = self.attach(android).path("/data")
        shutil.move(data, self.disk)
        data.symlink_to(self.disk / "data")

    def test_a_read_only_folder_fails_before_the_phone_is_touched(self):
        phone = self.attach(10)
        self.out = self.mount_disk("ro") / "leak.pftrace"
        said = self.record(*HEAP, "--launch", status=1).stderr
        self.assertIn(f"cannot write {self.out}: Read-only file system", said)
        self.assertEqual(phone.getprop("persist.traced.enable"), "0")
        self.assertIsNotNone(phone.pid_of(GAME))
        self.assert_left_clean()

    def test_a_phone_that_is_already_full_is_refused(self):
        self.attach_with_small_disk(10)
        fill(self.disk)
        self.assertIn(FULL, self.record(*HEAP, status=1).stderr)
        self.assertEqual(self.phone.getprop("persist.traced.enable"), "0")
        self.assert_left_clean()

    def test_a_phone_that_fills_keeps_the_trace_so_far(self):
        self.attach_with_small_disk()
        self.phone.write("/.state/filler", "")
        recorder = self.start_recording(*HEAP)
        self.wait_for("allocated-bytes")
        fill(self.disk)
        self.assertIn(FULL, self.finish(recorder, status=1, stop=False))
        self.assertGreater(self.totals(self.out)["allocated-bytes"], 0)
        self.assertIn("capture-interrupted", self.health(self.out))
        self.assert_left_clean()

    def test_a_phone_that_fills_keeps_the_segments_so_far(self):
        self.attach_with_small_disk(12)
        each = self.totals(self.give_simpleperf())["samples"]
        recorder = self.start_recording("--app", GAME, "--live", "--segment", "150ms")
        self.wait_for("samples")
        self.wait_until(lambda: fill(self.disk) or recorder.poll() is not None, "the end")
        self.assertIn(FULL, self.finish(recorder, status=1, stop=False))
        self.assertEqual(self.totals(self.out)["samples"], each * len(self.lines("simpleperf-recordings")))
        self.assert_left_clean()

    def test_a_recording_that_does_not_fit_is_told(self):
        self.attach_with_small_disk(12)
        self.give_simpleperf()
        recorder = self.start_recording("--app", GAME)
        self.wait_until(lambda: self.lines("simpleperf-targets"), "simpleperf")
        fill(self.disk)
        self.assertIn(FULL, self.finish(recorder, status=1))
        self.assert_left_clean()
