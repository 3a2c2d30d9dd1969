"""Whatever happens during a local capture, what was recorded opens and the target is unharmed."""
import os
import pty
import resource
import signal
import subprocess
from pathlib import Path

from support.case import STACKTOP
from support.recording import FOR_EVER, RecordingCase, is_running
from support.screen import Screen


class Faults(RecordingCase):
    def test_a_killed_recorder_is_recovered(self):
        recorder = self.start_recording("--", self.work, "split", FOR_EVER)
        pid = self.launched_pid(recorder.stdout.readline())
        self.wait_for_samples()
        recorder.kill()
        recorder.wait()
        before = self.totals(self.trace)["samples"]
        with self.trace.open("ab") as trace:
            trace.write(b"\x0a\x7fhalf of a packet")
        self.assertIn(f"stacktop stop {self.trace}", self.stacktop("record", "--", "true").stderr)
        self.assertIn("was interrupted. 'stacktop stop'", self.stacktop("report", self.trace).stderr)
        self.assertIn("recovered", self.stacktop("stop", self.trace).stderr)
        self.assert_whole()
        self.assertEqual(self.totals(self.trace)["samples"], before)
        self.assertIn("recorder was killed", self.messages())
        self.assertTrue(is_running(pid))
        self.assertNotIn("interrupted", self.stacktop("record", "--", "true").stderr)

    def test_a_stale_state_never_gets_another_process_signalled(self):
        bystander = self.start(["sleep", 120])
        recorder = self.start_recording("--pid", self.start_work().pid)
        state = Path(f"{self.trace}.state")
        state.write_text(state.read_text().replace(f'"pid":{recorder.pid}', f'"pid":{bystander.pid}'))
        self.stacktop("stop", self.trace, status=1)
        self.assertIsNone(bystander.poll())

    def watch(self, *arguments):
        """Returns the screen of a live capture, and the pids of its viewer and its recorder."""
        screen = Screen(self, "-o", self.trace, *arguments)
        screen.wait("sixty")
        recorder = self.state()["pid"]
        self.addCleanup(self.stacktop, "stop", self.trace)
        viewer = Path(f"/proc/{recorder}/stat").read_text().rpartition(")")[2].split()[1]
        return screen, int(viewer), recorder

    def test_a_killed_viewer_stops_and_saves_the_capture(self):
        work = self.start_work()
        _, viewer, recorder = self.watch("--pid", work.pid)
        os.kill(viewer, signal.SIGKILL)
        self.wait_until(lambda: not is_running(recorder), "the recorder to end")
        self.assert_whole()
        self.assertIn("viewer went away", self.messages())
        self.assertIsNone(work.poll())

    def test_a_detached_capture_outlives_its_viewer(self):
        _, viewer, recorder = self.watch("--detach", "--pid", self.start_work().pid)
        os.kill(viewer, signal.SIGKILL)
        self.wait_until(lambda: not is_running(viewer), "the viewer to end")
        size = self.trace.stat().st_size
        self.wait_until(lambda: self.trace.stat().st_size > size + 3000, "the capture to go on")
        self.assertEqual(self.state()["phase"], "recording")
        self.stacktop("stop", self.trace)
        self.assert_whole()

    def test_a_hang_up_stops_and_saves_the_capture(self):
        work = self.start_work()
        master, terminal = pty.openpty()
        recorder = self.start([self.need("setsid"), "--ctty", STACKTOP, "record", "-o", self.trace,
                               "--pid", work.pid], stdin=terminal, stdout=terminal, stderr=terminal,
                              preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
        os.close(terminal)
        self.wait_for_samples()
        os.close(master)
        self.assertEqual(recorder.wait(60), 0)
        self.assert_whole()
        self.assertIn("terminal hung up", self.messages())
        self.assertIsNone(work.poll())

    def test_a_crash_of_the_target_is_named(self):
        done = self.record("--", self.work, "crash", 100,
                           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)))
        self.assertIn("Segmentation fault", done.stderr)
        self.assertIn("Segmentation fault", self.messages())
        self.assert_whole()

    def test_a_target_that_restarts_ends_the_capture_with_a_reason(self):
        work = self.start_work()
        recorder = self.start_recording("--pid", work.pid)
        self.wait_for_samples()
        work.kill()
        restarted = self.start_work()
        self.assertEqual(recorder.wait(60), 0)
        self.assertIn(f"process {work.pid} exited", self.messages())
        self.assert_whole()
        self.assertIsNone(restarted.poll())

    def test_a_full_disk_keeps_what_fitted(self):
        work = self.start_work()
        (self.folder / "disk").mkdir()
        script = (f"mount -t tmpfs -o size=24k none disk && {STACKTOP} record -o disk/capture "
                  f"--pid {work.pid}; echo $?; ls -A disk; cp disk/capture {self.trace}")
        done = subprocess.run([*self.need_namespace(), "sh", "-c", script], cwd=self.folder,
                              env=self.env, capture_output=True, text=True, timeout=120)
        self.assertEqual(done.stdout.split(), ["1", "capture"])
        self.assertIn("No space left on device", done.stderr)
        self.assert_whole()
        self.assertIsNone(work.poll())

    def test_a_failed_write_leaves_a_launched_program_running(self):
        recorder = self.start_recording("--", self.work, "split", FOR_EVER)
        pid = self.launched_pid(recorder.stdout.readline())
        self.wait_for_samples()
        limit = self.trace.stat().st_size + 2000
        resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (limit, limit))
        self.assertEqual(recorder.wait(60), 1)
        self.assertRegex(self.said(), r"(?s)is still running.*File too large")
        self.assert_whole()
        self.assertTrue(is_running(pid))

    def test_a_read_only_folder_fails_before_the_program_runs(self):
        (self.folder / "disk").mkdir()
        script = f"mount -t tmpfs -o ro none disk && exec {STACKTOP} record -o disk/a -- echo ran"
        done = subprocess.run([*self.need_namespace(), "sh", "-c", script], cwd=self.folder,
                              env=self.env, capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("cannot write disk/a: Read-only file system", done.stderr)

    def test_a_reader_that_goes_away_ends_the_capture(self):
        work = self.start_work()
        recorder = self.start([STACKTOP, "record", "-o", "-", "--pid", work.pid],
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        recorder.stdout.read(1)
        recorder.stdout.close()
        self.assertIn(b"Broken pipe", recorder.stderr.read())
        self.assertEqual(recorder.wait(60), 1)
        self.assertIsNone(work.poll())

    def test_two_captures_share_a_target_but_never_a_file(self):
        work, other = self.start_work(), self.folder / "other.pftrace"
        first = self.start_recording("--pid", work.pid)
        second = self.start_recording("--pid", work.pid, trace=other)
        said = self.record("--overwrite", "--pid", work.pid, status=1).stderr
        self.assertIn("already being recorded", said)
        for trace, recorder in ((self.trace, first), (other, second)):
            self.wait_for_samples(trace)
            self.assertIsNone(recorder.poll())
            self.stacktop("stop", trace)
            self.assertEqual(recorder.wait(60), 0)
            self.assert_whole(trace)
