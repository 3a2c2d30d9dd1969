"""What goes wrong in the middle of a capture on a phone. Nothing may be lost or left behind."""
import os
import signal
import subprocess

from support.case import KNOWN, STACKTOP
from support.phone_capture import GAME, CaptureCase

HEAP = ("--heap", "--dump-interval", "300ms", "--app", GAME)


class Faults(CaptureCase):
    def start_heap(self, *more, out=None):
        recorder = self.start_recording(*HEAP, *more, out=out)
        self.wait_for("allocated-bytes", out=out)
        return recorder

    def wait_for_the_last_dump(self):
        [trace] = self.phone.state_folder.glob("trace-*")
        self.wait_for("allocated-bytes", out=trace,
                      above=self.totals(KNOWN / "continuous.pftrace")["allocated-bytes"] - 1)

    def assert_whole(self):
        self.assertEqual(self.device_traces(), [self.saved()])
        self.assertEqual(len(self.lines("perfetto-signals")), 1)
        self.assert_left_clean()

    def test_a_pulled_cable_loses_and_doubles_nothing(self):
        phone = self.attach()
        recorder = self.start_heap()
        phone.unplug()
        self.assertIn("reconnecting", next(line for line in recorder.stderr if "lost" in line))
        self.wait_for_the_last_dump()
        phone.plug()
        self.assertIn("reconnected", recorder.stderr.readline())
        phone.cut()
        self.finish(recorder)
        self.assert_whole()

    def test_a_hang_up_stops_and_saves(self):
        self.attach()
        recorder = self.start_heap()
        recorder.send_signal(signal.SIGHUP)
        self.finish(recorder, stop=False)
        self.assert_whole()

    def test_a_killed_recorder_is_recovered(self):
        phone = self.attach()
        recorder = self.start_heap()
        recorder.kill()
        recorder.wait()
        self.wait_for_the_last_dump()
        phone.unplug()
        self.assertIn(phone.serial, self.stacktop("stop", self.out, status=1).stderr)
        phone.plug()
        self.stacktop("stop", self.out)
        self.assert_whole()

    def test_recovery_fetches_each_simpleperf_segment_once(self):
        self.attach(12)
        each = self.totals(self.give_simpleperf())["samples"]
        recorder = self.start_heap("--cpu", "--live", "--segment", "150ms")
        self.wait_for("samples")
        recorder.kill()
        recorder.wait()
        count = len(self.lines("simpleperf-recordings"))
        self.wait_until(lambda: len(self.lines("simpleperf-recordings")) > count + 1, "segments")
        self.stacktop("stop", self.out)
        self.assertEqual(self.totals(self.out)["samples"],
                         each * len(self.lines("simpleperf-recordings")))
        self.assert_left_clean()

    def test_recovery_fetches_a_recording_of_which_nothing_had_come(self):
        self.attach(12)
        source = self.give_simpleperf()
        recorder = self.start_recording("--app", GAME)
        self.wait_until(lambda: self.lines("simpleperf-targets"), "simpleperf")
        recorder.kill()
        recorder.wait()
        self.stacktop("stop", self.out)
        self.assertEqual(self.totals(self.out), self.totals(source))
        self.assert_left_clean()

    def test_recovery_fetches_gmon_out_once_its_program_has_ended(self):
        self.attach()
        self.env["TMPDIR"] = str(self.folder)
        ran, go = self.folder / "ran", self.folder / "go"
        script = (f"exec 2>&-; touch {ran}; while [ -e {ran} ] && [ ! -e {go} ]; do sleep 0.05; done;"
                  " echo gmon >$CPUPROFILE")
        for device in (self.phone.serial, "local"):
            for fault in (signal.SIGKILL, signal.SIGHUP):
                recorder = self.start([STACKTOP, "record", "--device", device, "--gprof", "-o",
                                       self.out, "--", "sh", "-c", script],
                                      stderr=subprocess.DEVNULL)
                self.wait_until(ran.exists, "the program")
                recorder.send_signal(fault)
                recorder.wait()
                self.assertIn("still running", self.stacktop("stop", self.out, status=1).stderr)
                go.touch()
                self.wait_until(lambda: self.stacktop("stop", self.out, status=None).returncode == 0,
                                "the recovery")
                self.assertEqual(self.out.read_text(), "gmon\n")
                self.assertEqual(list(self.folder.glob("stacktop-*")), [])
                self.assert_left_clean()
                for path in (ran, go, self.out):
                    path.unlink()

    def test_a_crash_of_a_command_is_kept_in_the_capture(self):
        self.attach()
        self.record("--system", "--", "sh", "-c", "kill -KILL $$")
        self.assertIn("killed by signal 9", self.stacktop("info", self.out).stdout)
        self.assertIn("exited with status 255",
                      self.record("--system", "--overwrite", "--", "sh", "-c", "exit 255").stderr)
        self.assertNotIn("target-ended", self.health(self.out))

    def test_a_phone_cleans_up_by_itself_at_the_backstop(self):
        phone = self.attach(10)
        phone.add_program("sleep", '#!/bin/sh\n[ "${1%.*}" -lt 60 ] && exec /bin/sleep "$1"\n'
                                   'until [ -e $PHONE_STATE/later ]; do /bin/sleep 0.1; done\n')
        recorder = self.start_heap()
        recorder.kill()
        recorder.wait()
        phone.write("/.state/later", "")
        self.wait_until(lambda: not self.helpers(), "the backstop")
        self.assertEqual(phone.getprop("persist.traced.enable"), "0")
        self.assertIn("are gone", self.stacktop("stop", self.out).stderr)
        self.assertIn("leak_steadily()", self.top(self.out))
        self.assert_left_clean("/data/misc/perfetto-traces/stacktop-1.pftrace")

    def test_a_reboot_keeps_what_was_recorded(self):
        phone = self.attach()
        recorder = self.start_heap()
        phone.power_off()
        phone.write("/proc/sys/kernel/random/boot_id", "second-boot\n")
        phone.plug()
        self.assertIn("device rebooted", self.finish(recorder, status=1, stop=False))
        self.assertIn("device-rebooted", self.health(self.out))
        self.assertIn("leak_steadily()", self.top(self.out))
        self.assert_left_clean()

    def test_traced_dying_is_told(self):
        phone = self.attach()
        recorder = self.start_heap()
        phone.setprop("init.svc.traced", "restarting")
        self.assertIn("traced died", self.finish(recorder, status=1, stop=False))
        self.assertIn("leak_steadily()", self.top(self.out))
        self.assert_left_clean()

    def test_a_full_disk_here_stops_the_phone(self):
        self.attach()
        done = self.stacktop("record", *HEAP, "-o", "/dev/full", status=1)
        self.assertIn("No space left", done.stderr)
        self.assert_left_clean()

    def test_simpleperf_follows_a_target_that_restarts(self):
        phone = self.attach(12)
        each = self.totals(self.give_simpleperf())["samples"]
        recorder = self.start_recording("--cpu", "--sched", "--name", GAME)
        self.wait_until(lambda: self.lines("simpleperf-targets"), "simpleperf")
        phone.end_process(GAME)
        self.wait_for("samples")
        pid = phone.add_process(GAME, uid=10100)
        self.wait_until(lambda: str(pid) in self.lines("simpleperf-targets"), "the new process")
        self.assertRegex(self.finish(recorder), f"(?s)exited or crashed.*restarted as process {pid}")
        self.assertEqual(self.totals(self.out)["samples"], 2 * each)
        self.assert_left_clean()

    def test_simpleperf_is_not_left_waiting_for_an_app_that_has_crashed(self):
        phone = self.attach(12)
        self.give_simpleperf()
        recorder = self.start_recording("--live", "--segment", "150ms", "--app", GAME)
        self.wait_for("samples")
        phone.end_process(GAME)
        next(line for line in recorder.stderr if "exited or crashed" in line)
        self.finish(recorder)
        self.assert_left_clean()

    def test_simpleperf_is_not_left_waiting_for_an_app_that_never_starts(self):
        phone = self.attach(12)
        phone.add_program("am", '#!/bin/sh\n[ "$1" = force-stop ] || echo "Error: no such class"\n')
        done = self.record("--app", "com.example.idle", "--launch", status=1)
        self.assertIn("cannot launch com.example.idle", done.stderr)
        self.assert_left_clean()

    def start_on_android_9(self):
        self.attach(9, "userdebug")
        recorder = self.start_recording("--sched")
        self.wait_until(lambda: self.out.exists() and self.out.stat().st_size, "the trace")
        return recorder

    def test_android_9_stops_on_sigint_alone(self):
        self.finish(self.start_on_android_9())
        self.assertEqual(len(self.lines("perfetto-signals")), 1)
        done = self.record("--sched", "--overwrite", "--duration", "25h", status=1)
        self.assertIn("24 hours at most", done.stderr)

    def test_a_perfetto_that_cannot_be_signalled_is_left_for_a_recovery(self):
        recorder = self.start_on_android_9()
        [pid_file] = self.phone.path("/data/local/tmp").glob("*/perfetto.pid")
        pid = int(pid_file.read_text())
        # No signal can be sent to this, although it is in /proc.
        pid_file.write_text("self\n")
        self.assertIn("does not let the shell stop", self.finish(recorder, status=1))
        os.kill(pid, signal.SIGINT)
        self.wait_until(lambda: self.stacktop("stop", self.out, status=None).returncode == 0, "stop")
        self.assertEqual(self.device_traces(), [self.saved()])
        self.assert_left_clean("/data/misc/perfetto-traces/stacktop-1.pftrace")

    def test_a_restart_of_adbd_is_told(self):
        phone = self.attach()
        recorder = self.start_heap()
        phone.power_off()
        phone.plug()
        self.assertIn("restart of adbd", self.finish(recorder, status=1, stop=False))
        self.assertIn("leak_steadily()", self.top(self.out))
        self.assert_left_clean()

    def test_a_capture_of_one_pid_ends_with_it(self):
        phone = self.attach()
        recorder = self.start_recording(*HEAP[:3], "--pid", phone.pid_of(GAME))
        self.wait_for("allocated-bytes")
        phone.end_process(GAME)
        self.finish(recorder, stop=False)
        self.assertIn("target-ended", self.health(self.out))
        self.assert_left_clean()

    def test_two_captures_share_a_phone_and_the_last_puts_it_back(self):
        phone = self.attach(10)
        second_out = self.folder / "second.pftrace"
        first, second = self.start_heap(), self.start_heap(out=second_out)
        self.finish(first)
        self.assertEqual(phone.getprop("init.svc.traced"), "running")
        self.assertEqual(len(self.lines("perfetto-signals")), 1)
        self.finish(second)
        self.assertEqual(phone.getprop("persist.traced.enable"), "0")
        self.assertCountEqual(self.device_traces(), [self.saved(), self.saved(second_out)])
        self.assert_left_clean(*(f"/data/misc/perfetto-traces/stacktop-{n}.pftrace" for n in "12"))

    def test_a_detached_capture_runs_until_it_is_stopped(self):
        self.attach()
        self.addCleanup(self.stacktop, "stop", self.out, status=None)
        self.record(*HEAP, "--detach")
        self.wait_for("allocated-bytes")
        self.stacktop("stop", self.out)
        self.assert_whole()
