"""Captures with the real adbd and Perfetto."""
import json
import os
import signal
import stat
import subprocess

from support.case import STACKTOP
from support.lab import LabCase
from support.phone_capture import without_findings
from support.recording import is_running
from support.screen import Screen

TRACES = "/data/misc/perfetto-traces"
TARGET = "/tmp/target"


class CaptureCase(LabCase):
    def start_recording(self, name, *target, device=None):
        recorder = self.start([STACKTOP, "record", "--device", device or self.serial, "--system",
                               "--live", "-o", name, *target], stderr=subprocess.PIPE, text=True)
        self.await_start(name)
        return recorder

    def await_start(self, name):
        self.wait_until(lambda: self.mark("start") or "start" in self.slices(name), "the capture",
                        timeout=120)

    def mark(self, name):
        self.shell(f'for text in "B|$$|{name}" "E|$$"; do'
                   ' echo "$text" >/sys/kernel/tracing/trace_marker; done', status=None)

    def slices(self, path):
        return self.stacktop("report", path, "--view", "slices", "--limit", 0,
                             status=None).stdout.split()

    def mark_and_see(self, name, path):
        self.mark(name)
        self.wait_until(lambda: name in self.slices(path), name, timeout=120)

    def finish(self, recorder):
        recorder.terminate()
        messages = recorder.communicate(timeout=180)[1]
        self.assertEqual(recorder.returncode, 0, messages)
        return messages

    def keep_the_devices_copy(self):
        self.shell(f"ln -f {TRACES}/stacktop-* /tmp/kept")

    def assert_is_the_devices_copy(self, name):
        self.adb("pull", "/tmp/kept", self.folder / "kept")
        self.shell("rm /tmp/kept")
        self.assertTrue(without_findings((self.folder / name).read_bytes()) ==
                        (self.folder / "kept").read_bytes())

    def assert_left_clean(self):
        self.assertNotIn("stacktop", self.shell(f"ls {TRACES} /data/local/tmp").stdout)
        self.wait_until(lambda: "stacktop-" not in self.shell("ps -o args").stdout, "the helpers")
        self.assertEqual(self.shell("pidof perfetto", status=1).stdout, "")
        self.assertEqual(list(self.folder.glob("*.state")), [])
        self.assertEqual(self.shell("cat /sys/kernel/tracing/events/sched/enable").stdout, "0\n")


class Capture(CaptureCase):
    def test_perfetto_accepts_the_printed_config(self):
        config = self.stacktop("config", "--cpu", "--heap", "--java-heap", "--system",
                               "--cpu-usage", "--name", 'a"\\é', "--duration", "300ms").stdout
        done = self.shell("perfetto --txt -c - -o /tmp/trace && wc -c </tmp/trace; rm /tmp/trace",
                          input=config)
        self.assertNotIn("error", done.stderr)
        self.assertGreater(int(done.stdout), 1000)

    def test_a_command_is_traced_from_its_start(self):
        script = 'echo "B|$$|first" >$0; echo "E|$$" >$0; echo done'
        done = self.stacktop("record", "--device", self.device, "--sched", "--atrace", "-o", "out",
                             "--", "sh", "-c", script, "/sys/kernel/tracing/trace_marker")
        self.assertEqual(done.stdout, "done\n")
        self.assertIn("first", self.slices("out"))
        self.assert_left_clean()

    def test_the_size_limit_and_a_missing_heapprofd_are_told(self):
        self.stacktop("record", "--device", self.device, "--system", "--size-limit", "40k",
                      "-o", "out")
        self.assertIn("size-limit-reached", self.health("out"))
        self.assertIn("no android.heapprofd", self.stacktop(
            "record", "--device", self.device, "--heap", "--name", "traced", "-o", "heap",
            status=1).stderr)
        self.assert_left_clean()


class Faults(CaptureCase):
    """Each time, what was recorded opens, the cause is told, the target runs on, and nothing stays."""

    def setUp(self):
        super().setUp()
        self.start_target()
        self.addCleanup(lambda: self.shell(f"kill {self.pid}", status=None))

    def start_target(self):
        self.pid = int(self.shell(f"""trap '' HUP; [ -e /tmp/never ] || mkfifo /tmp/never
            printf '#!/bin/sh\\nread word <>/tmp/never\\n' >{TARGET}; chmod +x {TARGET}
            {TARGET} </dev/null >/dev/null 2>&1 &
            until [ "$(cat /proc/$!/comm)" = target ]; do sleep 0.1; done; echo $!""").stdout)

    def assert_no_harm(self):
        self.assertIn("S (sleeping)", self.shell(f"cat /proc/{self.pid}/status").stdout)
        self.assert_left_clean()

    def findings(self, name):
        return {row["id"]: row["message"] for row in self.json("info", name)["health"]}

    def watch(self, name):
        """A viewer in a terminal. Returns that, the viewer's pid and its recorder's."""
        screen = Screen(self, command=f"sh -c 'echo $$ >viewer; exec \"$@\"' sh {STACKTOP} "
                                      f"--device {self.device} --system --name target -o {name}")
        self.await_start(name)
        self.keep_the_devices_copy()
        return (screen, int((self.folder / "viewer").read_text()),
                json.loads((self.folder / f"{name}.state").read_text())["pid"])

    def assert_stopped_and_saved(self, name, recorder_pid, cause):
        self.wait_until(lambda: not is_running(recorder_pid), "the recorder's end", timeout=180)
        self.assertIn("last", self.slices(name))
        self.assert_is_the_devices_copy(name)
        self.assert_no_harm()
        self.assertIn(cause, self.findings(name)["capture-stopped"])

    def test_a_killed_viewer_stops_and_saves(self):
        _, viewer_pid, recorder_pid = self.watch("out")
        self.mark("last")
        os.kill(viewer_pid, signal.SIGKILL)
        self.assert_stopped_and_saved("out", recorder_pid, "viewer went away")

    def test_a_closed_terminal_stops_and_saves(self):
        screen, viewer_pid, recorder_pid = self.watch("out")
        self.mark("last")
        screen.tmux("respawn-pane", "-k", "cat")
        self.wait_until(lambda: not is_running(viewer_pid), "the viewer's end", timeout=180)
        self.assert_stopped_and_saved("out", recorder_pid, "hung up")

    def test_a_hang_up_of_the_recorder_stops_and_saves(self):
        recorder = self.start_recording("out", "--name", "target")
        self.keep_the_devices_copy()
        self.mark("last")
        recorder.send_signal(signal.SIGHUP)
        self.assertEqual(recorder.wait(180), 0)
        self.assert_stopped_and_saved("out", recorder.pid, "hung up")

    def test_a_killed_recorder_is_recovered_and_spares_another_capture(self):
        killed = self.start_recording("killed", "--name", "target", device=self.device)
        self.keep_the_devices_copy()
        self.assertEqual(self.shell("stat -c %a /data/local/tmp/stacktop-* /tmp/kept").stdout.split(),
                         ["700", "600"])
        other = self.start_recording("other")
        killed.kill()
        killed.wait()
        self.mark_and_see("unattended", "other")
        self.assertRegex(self.stacktop("record", "--device", self.device, "--system", "--name",
                                       "absent", status=1).stderr, "stacktop stop .*killed")
        self.stacktop("stop", "killed")
        self.assertIn("unattended", self.slices("killed"))
        self.assert_is_the_devices_copy("killed")
        self.assertEqual(stat.S_IMODE((self.folder / "killed").stat().st_mode), 0o600)
        self.mark_and_see("later", "other")
        self.finish(other)
        self.assert_no_harm()

    def test_the_recording_of_a_killed_recorder_ends_with_its_duration(self):
        recorder = self.start([STACKTOP, "record", "--device", self.device, "--system", "--name",
                               "target", "--duration", "5s", "-o", "out"])
        out = self.folder / "out"
        self.wait_until(lambda: out.exists() and out.stat().st_size, "the capture", timeout=120)
        recorder.kill()
        self.wait_until(lambda: self.shell("pidof perfetto", status=None).returncode,
                        "perfetto's own end", timeout=120)
        self.stacktop("stop", "out")
        self.assertGreater(self.json("info", "out")["duration_ns"], 4 * 10**9)
        self.assert_no_harm()

    def test_a_target_that_crashes_and_restarts_is_followed(self):
        recorder = self.start_recording("out", "--name", "target")
        crashed_pid = self.pid
        self.shell(f"kill -SEGV {crashed_pid}")
        self.assertIn(f"target ({crashed_pid}) exited or crashed",
                      next(line for line in recorder.stderr if "crashed" in line))
        self.start_target()
        self.wait_until(lambda: "target-restarted" in self.findings("out"), "the restart", timeout=120)
        self.mark("last")
        self.finish(recorder)
        self.assertLessEqual({"start", "last"}, set(self.slices("out")))
        self.assertIn(f"process {self.pid}", self.findings("out")["target-restarted"])
        self.assertIn("target-ended", self.findings("out"))
        self.assert_no_harm()

    def test_a_command_that_crashes_ends_the_capture(self):
        script = 'echo "B|$$|last" >$0; echo "E|$$" >$0; kill -SEGV $$'
        self.stacktop("record", "--device", self.device, "--system", "-o", "out", "--", "sh", "-c",
                      script, "/sys/kernel/tracing/trace_marker")
        self.assertIn("last", self.slices("out"))
        self.assertIn("signal 11", self.findings("out")["target-ended"])
        self.assert_no_harm()

    def test_a_cut_connection_loses_and_doubles_nothing(self):
        recorder = self.start_recording("out", "--name", "target")
        self.keep_the_devices_copy()
        self.mark_and_see("before", "out")
        self.adb("disconnect", self.serial)
        next(line for line in recorder.stderr if "reconnecting" in line)
        self.connect()
        self.mark_and_see("after", "out")
        self.mark("last")
        self.finish(recorder)
        self.assertIn("last", self.slices("out"))
        self.assert_is_the_devices_copy("out")
        self.assert_no_harm()

    def test_a_read_only_folder_fails_before_the_device_is_touched(self):
        out = self.mount_disk("ro") / "out"
        said = self.stacktop("record", "--device", self.device, "--system", "-o", out, "--", "touch",
                             "/data/local/tmp/stacktop-ran", status=1).stderr
        self.assertIn(f"cannot write {out}: Read-only file system", said)
        self.assert_no_harm()

    def test_a_full_disk_here_keeps_what_was_recorded(self):
        out = self.mount_disk("size=16m") / "out"
        recorder = self.start_recording(out, "--name", "target")
        subprocess.run(["dd", "if=/dev/zero", f"of={out.parent}/ballast"], capture_output=True)
        self.assertIn("No space left", recorder.communicate(timeout=180)[1])
        self.assertEqual(recorder.returncode, 1)
        self.assertIn("start", self.slices(out))
        self.assertEqual(sorted(os.listdir(out.parent)), ["ballast", "out"])
        self.assert_no_harm()

    def test_a_full_disk_there_keeps_what_was_recorded(self):
        self.shell(f"mount -t tmpfs -o size=16m none {TRACES}")
        self.addCleanup(self.shell, f"umount -l {TRACES}")
        recorder = self.start_recording("out", "--name", "target")
        self.shell(f"cat /dev/zero >{TRACES}/ballast", status=1)
        self.assertIn("storage is full", recorder.communicate(timeout=180)[1])
        self.assertEqual(recorder.returncode, 1)
        self.assertIn("start", self.slices("out"))
        self.assert_no_harm()


class Reboot(CaptureCase):
    def test_a_reboot_keeps_what_was_recorded(self):
        recorder = self.start_recording("out", device=self.device)
        self.assertTrue(self.guest.lab_vm("stop"))
        self.assertTrue(self.guest.lab_vm("start", str(self.guest.port), *self.guest.additions()))
        self.assertIn("device rebooted", recorder.communicate(timeout=180)[1])
        self.assertEqual(recorder.returncode, 1)
        self.assertIn("start", self.slices("out"))
        self.assertIn("device-rebooted", self.health("out"))
        self.connect()
        self.assert_left_clean()
