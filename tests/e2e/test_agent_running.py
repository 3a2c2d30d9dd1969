"""The agent and a program that runs on: attaching, detaching, and a recorder that stalls or dies."""
import os
import platform
import signal
import socket
import subprocess
import unittest
from pathlib import Path

from support.agent import AgentCase, Puppet
from support.case import STACKTOP


class RecorderTrouble(AgentCase):
    def launch(self):
        recorder = self.start([STACKTOP, "record", "--heap", "--interval", 1, "-o", self.trace,
                               "--", self.puppet_program()],
                              stderr=subprocess.DEVNULL, **Puppet.PIPES)
        return recorder, Puppet(recorder)

    def test_a_full_ring_makes_the_program_wait_and_loses_nothing(self):
        _, puppet = self.launch()
        puppet.do("churn")
        self.assertEqual(puppet.finish(), 0)
        self.assertEqual(self.weights("allocated-count")["churn"], 1_000_000)
        self.assertEqual(self.weights("unreleased-count")["churn"], 0)
        self.assert_nothing_lost()

    def test_a_stalled_recorder_lets_the_program_go_on_and_reports_the_loss(self):
        recorder, puppet = self.launch()
        recorder.send_signal(signal.SIGSTOP)
        puppet.do("churn")
        recorder.send_signal(signal.SIGCONT)
        self.assertEqual(puppet.finish(), 0)
        self.assertGreater(self.health(self.trace)["heap-buffer-overran"], 500_000)

    def test_the_program_outlives_a_killed_recorder(self):
        recorder, puppet = self.launch()
        recorder.kill()
        recorder.wait()
        for line in ("churn", "leak", f"load {self.plugin('late')}"):
            puppet.do(line)

    @unittest.skipUnless(os.geteuid() == 0, "it takes two users")
    def test_another_user_at_the_address_of_a_recorder_that_has_gone_is_sent_nothing(self):
        said = self.record("--heap", "--", "printenv", "LD_PRELOAD", "STACKTOP_AGENT").stdout
        preload, settings = said.splitlines()
        name = f"{int(settings.split(',')[1], 16):016x}"[::-1]
        for user, is_greeted in (0, True), (65534, False):
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
                listener.bind(f"\0stacktop-{name}")
                os.seteuid(user)
                try:
                    listener.listen()
                finally:
                    os.seteuid(0)
                subprocess.run(["true"], check=True,
                               env={**self.env, "LD_PRELOAD": preload, "STACKTOP_AGENT": settings})
                listener.settimeout(0)
                with listener.accept()[0] as connection:
                    self.assertEqual(bool(connection.recv(100)), is_greeted)


@unittest.skipUnless(platform.machine() == "x86_64", "attaching needs x86-64")
class Attaching(AgentCase):
    def setUp(self):
        super().setUp()
        self.program = self.puppet_program()
        self.puppet = Puppet(self.start([self.program, "two words"], **Puppet.PIPES))

    def attach(self):
        self.trace.unlink(missing_ok=True)
        recorder = self.start([STACKTOP, "record", "--heap", "--interval", 1, "--pid",
                               self.puppet.pid, "-o", self.trace],
                              stderr=subprocess.PIPE, text=True)
        said = ""
        while "before the attach is unseen" not in said:
            line = recorder.stderr.readline()
            if "ptrace is not permitted" in line:
                self.skipTest("ptrace is not permitted here")
            self.assertTrue(line, said)
            said += line
        return recorder

    def detach(self, recorder):
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(60), 0)

    def test_twice_to_an_idle_program_and_what_it_loads_later(self):
        plugin = self.plugin("late")
        descriptors = os.listdir(f"/proc/{self.puppet.pid}/fd")
        for _ in range(2):
            self.puppet.do("leak")
            recorder = self.attach()
            self.puppet.do("leak")
            self.puppet.do(f"load {plugin}")
            self.detach(recorder)
            live = self.weights("unreleased-bytes")
            self.assertEqual((live["leak"], live["late"]), (100_000, 2000))
            self.assertIn("heap-attached", self.health(self.trace))
            self.assert_nothing_lost()
        self.puppet.do("churn")
        self.assertEqual(os.listdir(f"/proc/{self.puppet.pid}/fd"), descriptors)
        self.assertEqual(self.puppet.finish(), 0)

    def test_a_busy_program_keeps_its_registers_and_signals(self):
        self.puppet.do("spin")
        for _ in range(3):
            self.detach(self.attach())
        os.kill(self.puppet.pid, signal.SIGUSR1)
        self.puppet.hear()
        self.assertEqual(self.puppet.finish(), 0)

    def test_a_wait_is_not_interrupted(self):
        self.puppet.do("poll")
        self.detach(self.attach())
        self.puppet.do("")
        self.assertEqual(self.puppet.finish(), 0)

    def test_a_second_recorder_is_refused(self):
        recorder = self.attach()
        done = self.stacktop("record", "--heap", "--pid", self.puppet.pid, "-o", "second", status=1)
        self.assertIn("another stacktop", done.stderr)
        self.puppet.do("leak")
        self.detach(recorder)
        self.assertEqual(self.weights("unreleased-bytes")["leak"], 100_000)

    def test_a_program_that_holds_the_loader_lock_is_left_alone(self):
        self.puppet.do("hold")
        done = self.record("--heap", "--pid", self.puppet.pid, status=1)
        self.assertIn(f"stacktop --heap -- {self.program} 'two words'", done.stderr)
        self.assertNotIn("stacktop-agent", Path(f"/proc/{self.puppet.pid}/maps").read_text())
        self.puppet.do("")
        self.assertEqual(self.puppet.finish(), 0)
