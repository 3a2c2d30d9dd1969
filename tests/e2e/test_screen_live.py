"""Watching a capture as it is made."""
import os
import re
import signal
import subprocess

from support.case import Case
from support.phone_capture import GAME, CaptureCase
from support.screen import Screen, line, selected

# Spins in `first`, and once there is a file named "switch", twice as much in `second`.
PROGRAM = r"""
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#define SPIN for (volatile int i = 0; i < 1000000; i++)
void first(void) { SPIN; }
void second(void) { SPIN; }
int main(int argc, char **argv) {
    printf("\033[31mhello\033[0m from %d\n", getpid());
    fflush(stdout);
    for (time_t end = time(NULL) + 120; time(NULL) < end && (argc < 2 || clock() < 200000);)
        first(), access("switch", F_OK) || (second(), second(), 0);
}
"""


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Live(Case):
    def setUp(self):
        super().setUp()
        self.program = self.compile(self.write("spin.c", PROGRAM), "-O0", "-g")
        self.capture = self.folder / "live.pftrace"
        self.addCleanup(self.stacktop, "stop", self.capture, status=None)

    def launch(self, *options):
        screen = Screen(self, "-o", self.capture, *options, "--", self.program)
        screen.wait("● live", "▏first", "Output", without="hello")
        return screen

    def program_pid(self, screen):
        return int(re.search(r"hello from (\d+)", screen.press("O").wait("hello from")).group(1))

    def test_quitting_ends_the_program_and_keeps_the_capture(self):
        screen = self.launch()
        pid = self.program_pid(screen)
        screen.press("q").wait(f"the capture is in {self.capture}", "[exit 0]", without="[0n")
        self.wait_until(lambda: not is_running(pid), "the program to end")
        self.assertGreater(self.top(self.capture)["first"]["self"], 0)

    def test_the_cursor_and_the_order_hold_still_and_freezing_holds_all(self):
        screen = self.launch()
        screen.type("/first\n").wait(selected("first"))
        self.write("switch", "")
        screen.wait(re.compile(r"/first: [1-4]?\d\.\d%"), line("▏first", "▏second"), selected("first"))
        screen.press("z").wait("frozen")

        def total():
            return re.search(r"samples +(\S+)", screen.wait("samples")).group(1)

        frozen, size = total(), self.capture.stat().st_size
        clock = re.search(r"live \S+", screen.text()).group()
        screen.wait(without=clock)
        self.wait_until(lambda: self.capture.stat().st_size > size, "more samples")
        self.assertEqual(total(), frozen)
        screen.press("z")
        self.wait_until(lambda: total() != frozen, "the screen to thaw")

    def test_a_program_that_was_attached_to_runs_on(self):
        process = self.start([self.program], stdout=subprocess.DEVNULL)
        screen = Screen(self, "--pid", process.pid, "-o", self.capture)
        screen.wait("▏first", f"spin ({process.pid})")
        screen.press("q").wait_exit()
        self.assertIsNone(process.poll())

    def test_detaching_reattaching_and_ending(self):
        self.launch().press("&").wait("the capture goes on", "[exit 0]")
        screen = Screen(self, self.capture)
        screen.wait("● live", "▏first")
        screen.press("E").wait("▏first", without=["●", "loading"])
        screen.press("q").wait("[exit 0]", without="goes on")

    def test_a_hang_up_stops_and_saves_the_capture(self):
        screen = self.launch()
        pid = self.program_pid(screen)
        self.addCleanup(os.kill, pid, signal.SIGKILL)
        screen.tmux("respawn-pane", "-k", "cat")
        self.wait_until(lambda: not os.path.exists(f"{self.capture}.state"), "the end")
        self.assertTrue(is_running(pid))
        self.assertIn("capture-stopped", self.health(self.capture))
        self.assertIn("first", self.top(self.capture))

    def test_a_retry_keeps_the_first_capture(self):
        screen = self.launch()
        pid = self.program_pid(screen)
        screen.press("R").wait("▏first", without=f"({pid})")
        screen.press("q").wait(f"an earlier capture is in {self.capture}", "[exit 0]")
        self.assertIn("first", self.top(self.capture))

    def test_a_program_that_cannot_start(self):
        Screen(self, "--", "./absent").wait("absent", "[exit 1]")

    def test_with_no_terminal_the_graph_is_printed(self):
        done = self.stacktop("--", self.program, "briefly")
        self.assertRegex(done.stdout, r"main.*\n.*first")
        path = re.search(r"the capture is in (.*)", done.stderr).group(1)
        self.assertEqual(self.stacktop(path).stdout, done.stdout)
        self.assertNotIn("\x1b", done.stdout)
        said = self.stacktop("--", "true").stderr.splitlines()
        self.assertEqual(len(said), len(set(said)), said)

    def test_wrong_usage(self):
        self.assertIn("no terminal", self.stacktop(status=2).stderr)
        self.assertIn("after --", self.stacktop("--heap", "./spin", status=2).stderr)


class OnThePhone(CaptureCase):
    def test_an_overrun_is_in_the_header_and_one_key_retries_with_a_larger_buffer(self):
        self.attach().write("/.state/heap-trace", "overrun.pftrace\n")
        screen = Screen(self, "--heap", "--no-block", "--dump-interval", "50ms", "--app", GAME)
        screen.wait("data lost", "R retry: a blocking buffer of 128 MiB", "●")
        screen.press("R").wait("R retry: a blocking buffer of 256 MiB")
        screen.press("q").wait("an earlier capture", "[exit 0]")

    def test_the_cause_of_a_loss_comes_before_a_warning(self):
        self.attach(12)
        self.give_simpleperf()  # which was throttled, while the heap profile has a broken stack
        screen = Screen(self, "--cpu", "--heap", "--app", GAME, "-o", self.out, size=(200, 30))
        screen.wait("data lost", "Growth")
        screen.press("E").wait("ended")
        findings = {finding["id"]: finding["message"] for finding in self.json("info", self.out)["health"]}
        screen.wait(findings["perf-throttled"][:40], without=findings["broken-stacks"][:40])
        screen.press("q").wait_exit()
