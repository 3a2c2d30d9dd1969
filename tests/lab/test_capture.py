"""Captures with the real adbd and Perfetto."""
import signal
import subprocess

from support.case import STACKTOP
from support.lab import LabCase

TRACES = "/data/misc/perfetto-traces"


class Capture(LabCase):
    def start_recording(self, name, device=None):
        recorder = self.start([STACKTOP, "record", "--device", device or self.serial, "--system",
                               "--live", "-o", name], stderr=subprocess.PIPE, text=True)
        self.wait_until(lambda: self.mark("start") or "start" in self.slices(name), "the capture",
                        timeout=120)
        return recorder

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
        self.assertTrue((self.folder / name).read_bytes() == (self.folder / "kept").read_bytes())

    def assert_left_clean(self):
        self.assertNotIn("stacktop", self.shell(f"ls {TRACES} /data/local/tmp").stdout)
        self.wait_until(lambda: "stacktop-" not in self.shell("ps -o args").stdout, "the helpers")
        self.assertEqual(self.shell("pidof perfetto", status=1).stdout, "")
        self.assertEqual(list(self.folder.glob("*.state")), [])

    def test_perfetto_accepts_the_printed_config(self):
        config = self.stacktop("config", "--cpu", "--heap", "--java-heap", "--system",
                               "--cpu-usage", "--name", 'a"\\é', "--duration", "300ms").stdout
        done = self.shell("perfetto --txt -c - -o /tmp/trace && wc -c </tmp/trace; rm /tmp/trace",
                          input=config)
        self.assertNotIn("error", done.stderr)
        self.assertGreater(int(done.stdout), 1000)

    def test_a_cut_connection_loses_and_doubles_nothing(self):
        recorder = self.start_recording("out")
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
        self.assert_left_clean()

    def test_a_killed_recorder_is_recovered_and_spares_another_capture(self):
        killed = self.start_recording("killed", self.device)
        self.keep_the_devices_copy()
        other = self.start_recording("other")
        killed.kill()
        killed.wait()
        self.mark_and_see("unattended", "other")
        self.stacktop("stop", "killed")
        self.assertIn("unattended", self.slices("killed"))
        self.assert_is_the_devices_copy("killed")
        self.mark_and_see("later", "other")
        self.finish(other)
        self.assert_left_clean()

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

    def test_a_hang_up_stops_and_saves(self):
        recorder = self.start_recording("out")
        self.keep_the_devices_copy()
        recorder.send_signal(signal.SIGHUP)
        self.assertEqual(recorder.wait(180), 0)
        self.assert_is_the_devices_copy("out")
        self.assert_left_clean()

    def test_a_full_disk_there_keeps_what_was_recorded(self):
        self.shell(f"mount -t tmpfs -o size=16m none {TRACES}")
        self.addCleanup(self.shell, f"umount -l {TRACES}")
        recorder = self.start_recording("out")
        self.shell(f"cat /dev/zero >{TRACES}/ballast", status=1)
        self.assertIn("storage is full", recorder.communicate(timeout=180)[1])
        self.assertEqual(recorder.returncode, 1)
        self.assertIn("start", self.slices("out"))
        self.assert_left_clean()

    def test_a_reboot_keeps_what_was_recorded(self):
        recorder = self.start_recording("out", self.device)
        self.assertTrue(self.guest.lab_vm("stop"))
        self.assertTrue(self.guest.lab_vm("start", str(self.guest.port), *self.guest.additions()))
        self.assertIn("device rebooted", recorder.communicate(timeout=180)[1])
        self.assertEqual(recorder.returncode, 1)
        self.assertIn("start", self.slices("out"))
        self.assertIn("device-rebooted", self.health("out"))
        self.connect()
        self.assert_left_clean()
