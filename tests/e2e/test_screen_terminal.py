"""Behaving well in any terminal, and themes and settings."""
import fcntl
import os
import pty
import re
import select
import shlex
import signal
import struct
import termios
from pathlib import Path

from support.case import KNOWN, SOURCE, STACKTOP, Case
from support.screen import Screen, selected

STACKS = "main;parse 30\nmain;größe 70\n"


class Terminal(Case):
    def setUp(self):
        super().setUp()
        self.write("a.folded", STACKS)

    def test_each_kind_of_terminal(self):
        for env, edge, has_colour in [
            ({"TERM": "xterm-256color"}, "▏", True),
            ({"TERM": "screen"}, "▏", True),
            ({"TERM": "linux"}, "|", True),
            ({"TERM": "vt100"}, "|", False),
            ({"NO_COLOR": "1"}, "▏", False),
            ({"LC_ALL": "C"}, "|", True),
        ]:
            with self.subTest(env):
                screen = Screen(self, "a.folded", env=env)
                text = screen.wait(f"{edge}parse", "gr??e" if "LC_ALL" in env else "größe", "q quit")
                self.assertEqual(text.isascii(), "LC_ALL" in env)
                self.assertEqual(bool(re.search(r"[\[;]4[0-8][;m]", screen.text(colours=True))), has_colour)
                screen.press("j").wait(selected("main"))
                screen.press("q").wait_exit()

    def test_a_terminal_that_cannot_be_used_gets_a_message(self):
        Screen(self, "a.folded", env={"TERM": "no-such"}).wait("TERM is 'no-such'", "[exit 1]")
        Screen(self, "a.folded", env={"TERM": "dumb"}).wait("cannot move the cursor", "[exit 1]")
        Screen(self, "a.folded", env={"TERM": ""}).wait("TERM is not set", "[exit 1]")

    def test_a_file_that_is_no_profile_gets_a_message(self):
        self.write("picture", b"\x89PNG\r\n\x1a\n" + bytes(100))
        Screen(self, "picture").wait("stacktop: ", "picture", "[exit 1]")

    def test_a_query_that_the_file_cannot_serve_gets_a_message(self):
        Screen(self, "a.folded", "--metric", "joules").wait("joules", "samples", "[exit 1]")
        Screen(self, "diff", "a.folded", KNOWN / "exact.pftrace").wait("stacktop: ", "[exit 1]")

    def test_arrows_work_in_either_mode_and_an_unknown_key_does_nothing(self):
        screen = Screen(self, "a.folded", env={"TERM": "vt100"})
        screen.wait("|parse")
        screen.type("\x1b[B").wait(selected("main"))
        screen.type("\x1b[3;2q\x1bOB").wait(selected("größe"), "Enter zoom")

    def test_the_rest_of_a_sequence_is_never_obeyed(self):
        screen = Screen(self, "a.folded", env={"TERM": "xterm-256color", "ESCDELAY": "30000"})
        screen.wait("▏parse")
        # An old mouse report in column 81, an unknown function key, and a report that comes in two parts.
        screen.type("\x1b[M q!\x1bO2q\x1b[0").type("qj").wait(selected("main"))

    def test_a_mouse_report_does_not_hold_up_the_screen(self):
        for term, reports in [("tmux-256color", ["\x1b[M#!!", "\x1b[M\"!!", "\x1b[Mb!!"]),
                              ("xterm-256color", ["\x1b[<0;1;1m", "\x1b[<2;1;1M", "\x1b[<66;1;1M"])]:
            screen = Screen(self, "a.folded", env={"TERM": term})
            screen.wait("▏parse")
            for report in reports:
                with self.subTest(report):
                    screen.type(report).resize(30, 8).wait("Window too small")
                    screen.resize(80, 24).wait("▏parse")

    def test_two_clicks_that_arrive_together_both_count(self):
        screen = Screen(self, "a.folded", env={"TERM": "xterm-256color"})
        screen.wait("▏parse")
        screen.type("\x1b[<0;70;6M\x1b[<0;70;6m" * 2).wait(selected("parse"), "Esc out")

    def test_a_byte_that_the_locale_lacks_takes_no_keys_with_it(self):
        screen = Screen(self, "a.folded", env={"LC_ALL": "C"})
        screen.wait("|parse")
        screen.type("/ö|parse\n").wait(selected("parse"), "Enter zoom")

    def test_wide_characters_keep_their_marks_and_outlast_a_menu(self):
        self.write("a.folded", ";".join("x" * (n % 2) + "漢字" * 16 + str(n) for n in range(14)) + ";か\u3099e\u0301 1\n")
        screen = Screen(self, "a.folded")
        screen.wait("か\u3099e\u0301", "q quit", without=["loading", "working"])
        before = screen.lines()
        screen.press("v").wait("Group by")
        screen.press("Escape").wait("q quit", without="Group by")
        self.assertEqual(screen.lines(), before)

    def test_dark_colours_on_a_direct_colour_terminal(self):
        self.write("mine.json", '{"roles": {"brand": "17 on 196"}}')
        for term, wanted in [("xterm-direct", "38;2;0;0;95m.*48;2;255;0;0m"), ("xterm-direct256", "38;5;17m")]:
            if not list(Path("/usr/share/terminfo").glob(f"*/{term}")):
                self.skipTest(f"{term} is not installed")
            screen = Screen(self, "a.folded", "--theme", "mine.json", env={"TERM": term})
            screen.wait("▏parse")
            self.assertRegex(screen.text(colours=True), wanted)

    def test_the_size_of_another_window_in_the_environment(self):
        screen = Screen(self, "a.folded", env={"COLUMNS": "132", "LINES": "50"})
        screen.wait("▏parse", "q quit")
        self.assertRegex(screen.lines()[23], "^ Enter zoom .* q quit$")

    def test_resizing_and_a_tiny_window(self):
        screen = Screen(self, "a.folded", size=(30, 8))
        screen.wait("Window too small")
        screen.resize(120, 40).wait(re.compile(r"▏main {100,}100"))
        screen.resize(40, 10)
        for key, wanted in ("2", "Total"), ("3", "Self"), ("4", "Called by"), ("8", "Findings"), ("?", "Keys"):
            screen.press(key).wait(wanted)

    def test_control_z_and_back(self):
        screen = Screen(self, command="PS1='ready> ' bash --norc --noprofile -i")
        screen.wait("ready>")
        screen.type(f"{shlex.quote(str(STACKTOP))} a.folded\n").wait("▏parse")
        screen.press("C-z").wait("Stopped", without="▏parse")
        self.assertEqual(screen.tmux("display", "-p", "#{cursor_flag}#{mouse_any_flag}#{alternate_on}"), "100\n")
        screen.type("fg\n").wait("▏parse")
        screen.press("Down").wait(selected("main"))

    def test_every_ending_leaves_the_terminal_sane(self):
        script = shlex.quote('ulimit -c 0; echo $$ >pid; exec "$0" a.folded')
        command = (f"stty -g >before; sh -c {script} {shlex.quote(str(STACKTOP))}; "
                   "stty -g | cmp - before && echo the same modes")
        for ending in "C-c", signal.SIGTERM, signal.SIGSEGV, signal.SIGABRT:
            with self.subTest(ending):
                screen = Screen(self, command=command, env={"ASAN_OPTIONS": "handle_segv=0:handle_abort=0"})
                screen.wait("▏parse")
                if ending == "C-c":
                    screen.press(ending)
                else:
                    os.kill(int((self.folder / "pid").read_text()), ending)
                screen.wait("the same modes", without="▏parse")
                self.assertEqual(screen.tmux("display", "-p", "#{cursor_flag}#{mouse_any_flag}#{alternate_on}"),
                                 "100\n")

    def test_idle_it_is_silent_and_a_move_is_cheap(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 60, 200, 0, 0))
        process = self.start([STACKTOP, "a.folded"], stdin=theirs, stdout=theirs,
                             env={**self.env, "TERM": "xterm-256color"})
        os.close(theirs)

        def read_until_quiet():
            output = b""
            while select.select([ours], [], [], 0.3)[0]:
                output += os.read(ours, 1 << 16)
            return output

        def wakeups():
            return [re.findall(r"ctxt_switches:\s*(\d+)", path.read_text())
                    for path in sorted(Path(f"/proc/{process.pid}/task").glob("*/status"))]

        def is_asleep():
            before = wakeups()
            return not read_until_quiet() and wakeups() == before

        self.wait_until(lambda: b"parse" in read_until_quiet(), "the first frame")
        self.wait_until(is_asleep, "it to sleep")
        os.write(ours, b"j")
        self.assertLess(len(self.wait_until(read_until_quiet, "the move")), 1024)


class Themes(Case):
    def setUp(self):
        super().setUp()
        self.write("a.folded", STACKS)

    def test_the_key_goes_through_every_theme_and_each_differs(self):
        self.write(".config/stacktop/themes/mine.json", '{"base": "dark", "roles": {"brand": "#ff0000 on 21"}}')
        screen = Screen(self, "a.folded", "--theme", "mine")
        screen.wait("▏parse")
        self.assertRegex(screen.text(colours=True), r"38;5;196m.*48;5;21m stacktop")
        names = "default dark light high-contrast colour-blind-safe mono".split()
        self.assertCountEqual(names, [path.stem for path in SOURCE.glob("themes/*.json")])
        looks = set()
        for name in names:
            screen.press("T").wait(f"Theme: {name}")
            looks.add(screen.text(colours=True).partition("Theme")[0])
        self.assertEqual(len(looks), len(names))

    def test_a_mistake_names_the_file_and_the_key(self):
        for name, content, wanted in [
            ("themes/mine.json", '{"roles": {"curser": "red"}}', ['"curser"', 'nearest is "cursor"']),
            ("themes/mine.json", '{"roles": {"key": "bold rde"}}', ['"key"', "'rde' is not a colour"]),
            ("themes/mine.json", '{"base": "nothing"}', ['"base"', "no theme 'nothing'"]),
            ("themes/mine.json", '{\n"roles": }', ["line 2"]),
            ("settings.json", '{"theme": "nothing"}', ['"theme"', "no theme 'nothing'"]),
            ("settings.json", '{"symbol": []}', ['"symbol"', 'nearest is "symbols"']),
            ("settings.json", '{"mouse": 3}', ['"mouse"', "true or false"]),
        ]:
            with self.subTest(content):
                self.write(".config/stacktop/settings.json", '{"theme": "mine"}')
                self.write(f".config/stacktop/{name}", content)
                Screen(self, "a.folded").wait(name, *wanted, "[exit 1]")

    def test_settings_as_an_editor_on_windows_saves_them(self):
        self.write(".config/stacktop/settings.json",
                   f'\ufeff{{\r\n"Theme": "Mono",\r\n\r\n"ascii": true,\r\n"symbols": ["{KNOWN}/elf"]\r\n}}\r\n')
        Screen(self, KNOWN / "stripped.pftrace").wait("|leak_steadily")
        self.assertIn("leak_steadily()", self.top(KNOWN / "stripped.pftrace"))
