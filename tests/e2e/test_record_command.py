"""How `record` and `stop` treat files, programs and mistakes."""
import re
import signal
import stat
import subprocess
from pathlib import Path

from support.recording import FOR_EVER, RecordingCase, is_running
from support.screen import Screen
from support.sshd import Sshd


class Command(RecordingCase):
    def test_a_programs_input_output_and_status_pass_through(self):
        done = self.record("--", "sh", "-c", "cat; echo err >&2; exit 7", input="in\n")
        self.assertEqual(done.stdout, "in\n")
        self.assertRegex(done.stderr, r"^err\n(.*\n)*.*sh \(\d+\) exited with status 7\n")

    def test_a_program_inherits_no_signal_mask_and_no_files(self):
        script = ["sh", "-c", "grep '^Sig[BI]' /proc/self/status; ls /proc/self/fd"]
        alone = subprocess.run(script, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        self.assertEqual(self.record("--", *script).stdout, alone.stdout)

    def test_a_trace_on_standard_output_is_kept_apart_from_the_programs(self):
        done = self.stacktop("record", "-o", "-", "--", self.work, "split", 100, text=False)
        self.assertIn(b"pid ", done.stderr)
        self.trace.write_bytes(done.stdout)
        self.assert_whole()

    def test_captures_get_fresh_private_names(self):
        paths = {re.search(r"saved .* in (\S+)", self.stacktop("record", "--", "true").stderr)[1]
                 for _ in range(3)}
        folder = self.folder / ".local/share/stacktop"
        self.assertEqual(len(paths), 3)
        self.assertEqual(set(map(str, folder.iterdir())), paths)
        self.assertEqual({stat.S_IMODE(Path(path).stat().st_mode) for path in paths}, {0o600})

    def test_a_file_is_replaced_only_when_asked_and_once_the_capture_starts(self):
        self.trace.write_text("precious")
        self.assertIn("--overwrite", self.record("--", "true", status=1).stderr)
        broken = self.write("broken", "#!/no/such/shell\n")
        broken.chmod(0o755)
        self.assertIn("interpreter", self.record("--overwrite", "--", broken, status=1).stderr)
        self.assertEqual(self.trace.read_text(), "precious")
        self.record("--overwrite", "--", self.work, "split", 100)
        self.assert_whole()
        self.assertEqual(stat.S_IMODE(self.trace.stat().st_mode), 0o600)

    def test_mistakes_are_named_and_leave_nothing_behind(self):
        for status, wanted, arguments in [
            (2, "say what to record", []),
            (2, "a command goes after --", ["ls"]),
            (2, "one target", ["--pid", 1, "--", "true"]),
            (2, "--report would replace", ["--report", self.trace, "--", "true"]),
            (1, "not found on PATH", ["--", "no-such-program"]),
            (1, "Is a directory", ["--", self.folder]),
            (1, "no process has the pid", ["--pid", 2**22 + 1]),
            (1, "no process is named", ["--name", "no such process"]),
            (1, "no event named", ["--event", "luck", "--", "true"]),
            (1, "Android", ["--system", "--", "true"]),
            (1, "cannot write none/r.html", ["--report", "none/r.html", "--", "true"]),
            (1, "not found on PATH", ["--detach", "--", "no-such-program"]),
        ]:
            with self.subTest(arguments):
                self.assertIn(wanted, self.record(*arguments, status=status).stderr)
                self.assertEqual(list(self.folder.glob("capture*")), [])

    def test_a_duration_ends_a_launched_program_and_its_children(self):
        script = f"trap '' TERM; {self.work} split {FOR_EVER} & echo started >&2; wait"
        recorder = self.start_recording("--duration", "1s", "--", "sh", "-c", script)
        pid = self.launched_pid(recorder.stdout.readline())
        self.assertEqual(recorder.wait(60), 0)
        self.wait_until(lambda: not is_running(pid), "the child to end")
        self.assertGreaterEqual(self.json("info", self.trace)["duration_ns"], 10**9)
        self.assert_whole()

    def test_an_interrupt_saves_the_capture(self):
        recorder = self.start_recording("--", self.work, "split", FOR_EVER)
        pid = self.launched_pid(recorder.stdout.readline())
        self.wait_for_samples()
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(60), 0)
        self.assertFalse(is_running(pid))
        self.assert_whole()

    def test_ctrl_c_lets_the_program_end_in_its_own_way(self):
        script = f"trap 'echo tidied; exit 5' INT; {self.work} split {FOR_EVER}"
        screen = Screen(self, "record", "-o", self.trace, "--", "sh", "-c", script)
        self.launched_pid(screen.wait(re.compile(r"pid \d+\n")))
        self.wait_for_samples()
        screen.press("C-c").wait("tidied", "exited with status 5", "[exit 0]")
        self.assert_whole()

    def test_a_detached_capture_runs_until_it_is_stopped(self):
        done = self.stacktop("record", "--detach", "--", self.work, "split", FOR_EVER)
        trace = Path(done.stdout.strip())
        self.addCleanup(self.stacktop, "stop", trace)
        log = Path(f"{trace}.log")
        pid = self.launched_pid(self.wait_until(log.read_text, "the program's output"))
        self.wait_for_samples(trace)
        self.assertIn("still being recorded", self.stacktop("report", trace).stderr)
        self.assertIn("stopped and saved", self.stacktop("stop", trace).stderr)
        self.assertNotIn("still being recorded", self.stacktop("report", trace).stderr)
        self.assertFalse(is_running(pid))
        self.assert_whole(trace)
        self.assertIn("already ended", self.stacktop("stop", trace).stderr)
        self.assertIn("No such file", self.stacktop("stop", "nothing", status=1).stderr)

    def test_a_log_of_the_users_own_is_not_emptied(self):
        for name, kept in ("server", "earlier\n"), ("server.pftrace", ""):
            log = self.write(f"{name}.log", "earlier\n")
            self.stacktop("-o", name, "--", "sh", "-c", f"echo later; {self.work} split 1 >&-")
            self.assertEqual(log.read_text(), kept + "later\n")

    def test_a_report_is_left_beside_the_trace(self):
        self.record("--report", "report.html", "--", self.work, "split", 100)
        self.assertRegex((self.folder / "report.html").read_text(), r"(?is)<html.*sixty")


class OverSsh(RecordingCase):
    def test_a_capture_arrives_with_its_programs_output_and_status(self):
        script = f'{self.work} split 200; echo "$0"; exit 3'
        done = self.record("--device", Sshd(self).id, "--", "sh", "-c", script, "-a 'b' $c; d")
        self.assertRegex(done.stdout, r"^pid \d+\n-a 'b' \$c; d\n$")
        self.assertIn("exited with status 3", done.stderr)
        self.assert_whole()

    def test_a_stop_reaches_the_other_host(self):
        recorder = self.start_recording("--device", Sshd(self).id, "--", self.work, "split", FOR_EVER)
        pid = self.launched_pid(recorder.stdout.readline())
        self.wait_for_samples()
        self.stacktop("stop", self.trace)
        self.assertEqual(recorder.wait(60), 0, self.said())
        self.assertFalse(is_running(pid))
        self.assert_whole()

    def test_a_lost_link_keeps_the_capture_and_leaves_no_recorder(self):
        work = self.start_work()
        recorder = self.start_recording("--device", Sshd(self).id, "--pid", work.pid)
        self.wait_for_samples()
        wanted = f"\0--controlled\0--pid\0{work.pid}\0"

        def remote_recorders():
            found = subprocess.run(["grep", "-lsaPz", "^--controlled$", *Path("/proc").glob(
                "[0-9]*/cmdline")], capture_output=True, text=True).stdout.split()
            return [path for path in found if wanted in Path(path).read_text()]
        self.assertEqual(len(remote_recorders()), 1)
        remote = int(Path(remote_recorders()[0]).parent.name)
        children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text()
        subprocess.run(["kill", "-KILL", *children.split()], check=True)
        self.assertEqual(recorder.wait(60), 1)
        self.assertIn("ssh:testhost", self.said())
        self.wait_until(lambda: not is_running(remote), "the remote recorder to end")
        self.assertIsNone(work.poll())
        self.assertIn("sixty", self.top(self.trace))

    def test_a_failure_there_is_told_here(self):
        said = self.record("--device", Sshd(self).id, "--", "no-such-program", status=1).stderr
        self.assertIn("ssh:testhost: cannot run no-such-program", said)
        said = self.record("--device", Sshd(self, installed=False).id, "--", "true", status=1).stderr
        self.assertIn("not installed", said)
        self.assertFalse(self.trace.exists())
