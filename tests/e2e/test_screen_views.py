"""Each view, driven by keys in a real terminal."""
import re
import shlex
import shutil

from support.case import KNOWN, STACKTOP, Case
from support.screen import Screen, line, selected

GAME = """\
main;run;render;draw 40
main;run;render;upload;copy 20
main;run;update;copy 10
main;run;update;think;think 20
main;load 10
"""


class Stacks(Case):
    def open(self, content=GAME, *arguments, **options):
        self.write("game.folded", content)
        screen = Screen(self, "game.folded", *arguments, **options)
        screen.wait(selected("all"), "no loss", without=["loading", "working"])
        return screen

    def test_the_flame_graph_at_80x24(self):
        screen = self.open(env={"LC_ALL": "C"})
        self.assertEqual([row for row in screen.lines() if row], """\
 stacktop  game.folded                                                  no loss
 1 Flame  2 Tree  3 Top  4 Callers  8 Health
 samples  100
|all                                                                     100.0%
|main                                                                    100.0%
|run                                                              90.0% |load
|render                                   60.0% |update           30.0%
|draw                     40.0% |upload   20.0% |think    20.0% |copy
                                |copy     20.0% |think    20.0%
 all
 total 100 (100.0%)   self 0 (0.0%)
 Enter zoom  i invert  / search  m metric  \\ filter  F fold      ? help  q quit""".splitlines())

    def test_moving_and_zooming(self):
        screen = self.open()
        screen.press("j", "j", "j").wait(selected("render"), "total 60 (60.0%)")
        screen.press("l").wait(selected("update"))
        screen.press("k", "k", "j", "j").wait(selected("update"))
        screen.press("Enter").wait("think", "Esc out", without=["render", "load"])
        screen.press("BSpace").wait("render", without="▏load")
        screen.press("Escape").wait("▏load")
        screen.press("G").wait(selected("think"), "self 20 (20.0%)")
        screen.press("g").wait(selected("all"))
        screen.press("q").wait_exit()

    def test_search_gives_the_matched_share_and_steps_through_matches(self):
        screen = self.open()
        screen.type("/COPY|think").wait("20.0% in 1 function")
        screen.press("C-u").type("copy\n").wait("/copy: 30.0% in 1 function", selected("copy"), "total 20 ")
        screen.press("n").wait("total 10 ")
        screen.press("n").wait("total 20 ")
        screen.press("Escape").wait(without="/copy")
        screen.type("/a(b\n").wait("a(b <-- HERE")

    def test_search_zooms_to_a_frame_that_is_too_narrow_to_see(self):
        screen = self.open("main;big 100000\nmain;small;needle 1\n")
        screen.wait(without="needle")
        screen.type("/nee\n").wait("▏needle", without="big")

    def test_a_bottom_up_search_reaches_callers_that_were_never_opened(self):
        screen = self.open()
        screen.press("2", "i").wait("then its callers", without="render")
        screen.type("/render\n").wait(selected("render"), "total 40 ")

    def test_a_runaway_pattern_is_stopped(self):
        screen = self.open("main;" + "a" * 60 + "! 1\n")
        screen.type("/(a+)+$\n").wait("backtracks")
        screen.press("Escape").wait("q quit")
        screen.type("\\(a+)+$\n").wait("backtracks", "▏main", without="focus (")

    def test_the_tree_opens_closes_and_inverts(self):
        screen = self.open()
        screen.press("2").wait(line("60", "60.0%", "render"), line("30", "update"))
        screen.press("j", "j", "-").wait("▸ run", without="render")
        screen.press("*").wait(line("10", "10.0%", "copy"))
        screen.press("i").wait("bottom-up", line("30", "30.0%", "▸ copy"))
        screen.type("/copy\n").wait(selected("copy"))
        screen.press("l").wait(line("20", "upload"), line("10", "update"))

    def test_top_and_callers_share_the_selection(self):
        screen = self.open()
        screen.press("3").wait(line("40", "40.0%", "draw"), line("20", "20.0%", " 20 ", "think"))
        screen.press("j", "Enter").wait(re.compile(r"Called by.*\n.*20.*upload.*\n.*10.*update"), selected("copy"))
        screen.press("k", "Enter").wait(re.compile(r"Calls.*\n.*think.*\n.*copy"), selected("update"))
        screen.press("h").wait(selected("run"))
        screen.press("Escape").wait(selected("update"))
        screen.press("1").wait("▏update", selected("update"))

    def test_callers_in_a_tree_so_large_that_they_are_found_in_the_background(self):
        chain = ";".join(f"step{n}" for n in range(100))
        screen = self.open(GAME + "".join(f"idle;job{n};{chain};{'copy' if n < 3 else 'wait'} 1\n" for n in range(600)))
        screen.type("4/^copy\n").wait(re.compile(r"Called by.*\n +20 .*upload.*\n +10 .*update.*\n +3 .*step99"),
                                      selected("copy"), "total 33 ")
        screen.press("h").wait(selected("upload"), "total 20 ")
        screen.press("Escape").wait(selected("copy"))
        screen.type("\\^main\n").wait("focus ^main", "total 30 (30.0%)", without="step99")
        screen.press("C").wait("--view callers --function")
        screen.press("Escape", "q").wait_exit()

    def test_help_is_whole_in_a_narrow_window(self):
        screen = self.open(size=(40, 24))
        screen.press("?").wait("bottom-up or", "top-down", without="…")
        screen.press("G").wait(re.compile(r"prints this\W+view"), without="…")

    def test_filters_stack_show_and_undo(self):
        screen = self.open()
        screen.press("j", "j", "j", "f").wait("focus render", "samples  60", without="update")
        screen.press("k", "H").wait("focus render", "hide run", without="▏run")
        screen.type("\\draw\t").wait("Drop")
        screen.press("Enter").wait("drop draw", "samples  20")
        screen.press("u", "u", "u").wait("samples  100", "▏run", without=["focus render", "u undo"])
        screen.press("F", "Enter").wait("recursion folded")
        self.assertEqual(screen.text().count("▏think"), 1)

    def test_the_command_line_prints_the_same_view(self):
        screen = self.open()
        screen.press("j", "j", "j", "f", "3", "C").wait("as a command")
        command = shlex.split(self.wait_until(screen.clipboard, "the clipboard"))
        self.assertEqual(command[:5], ["stacktop", "report", "game.folded", "--view", "top"])
        self.assertEqual(self.json(*command[1:])["total"], 60)

    def test_the_selected_stack_is_copied(self):
        screen = self.open()
        screen.press("G", "y").wait("Copied")
        self.assertEqual(self.wait_until(screen.clipboard, "the clipboard"), "main\nrun\nrender\ndraw\n")

    def test_an_export_holds_the_query_and_replaces_nothing(self):
        screen = self.open()
        screen.press("j", "j", "j", "f", "x").wait("Export")
        screen.type("/folded\n").wait("game-2.folded")
        screen.press("C-u").type("game.folded\n").wait("exists already")
        screen.press("C-u").type("part.folded\n").wait("Wrote part.folded")
        self.assertEqual((self.folder / "game.folded").read_text(), GAME)
        self.assertEqual(self.totals(self.folder / "part.folded"), {"samples": 60})

    def test_hostile_and_wide_names_stay_text(self):
        screen = self.open("main;\x1b]0;owned\x07\x1b[2J%s%n 5\nmain;描画する関数 5\n")
        screen.wait("▏?]0", "?[2J%s%n", "▏描画する関数")
        for key in "23":
            screen.press(key).wait("Function", "?[2J%s%n", "描画する関数")
        self.assertNotIn("owned", screen.tmux("display", "-p", "#{pane_title}"))

    def test_a_stack_that_is_thousands_deep(self):
        screen = self.open(";".join(f"f{depth}" for depth in range(20000)) + " 1\n")
        screen.press("G").wait("▏f19999", selected("f19999"))
        screen.press("2").wait("▾ f19998", selected("f19999"))

    def test_the_mouse_selects_zooms_scrolls_and_switches(self):
        screen = self.open()
        screen.click(60, 6).wait(selected("update"))
        screen.click(60, 6).wait("Esc out", without="render")
        screen.click(0, 6, button=64).wait(selected("all"))
        screen.click(screen.lines()[1].index("Top"), 1).wait("Self", "render")

    def test_a_difference_shows_what_vanished(self):
        self.write("old.folded", "main;gone 30\nmain;kept 10\n")
        self.write("new.folded", "main;kept 25\n")
        screen = Screen(self, "diff", "old.folded", "new.folded")
        screen.wait("before old.folded", "after new.folded", "40 → 25  -15", line("▏gone", "-30", "▏kept", "+15"))
        screen.press("3").wait(re.compile(r"-30 +30 +0 +gone"), re.compile(r"\+15 +10 +25 +kept"))
        screen.press("%", "j", "Enter").wait("normalised by total", "25 → 25")

    def test_standard_input_is_browsed_with_keys_from_the_terminal(self):
        self.write("game.folded", GAME)
        screen = Screen(self, command=f"cat game.folded | {shlex.quote(str(STACKTOP))} -")
        screen.wait("standard input", "▏render")
        screen.press("j").wait(selected("main"))


class Captures(Case):
    def test_every_view_at_both_sizes(self):
        views = {
            "1": ["▏main"],
            "2": ["Total", "▾ main"],
            "3": [line("MiB", "%", "leak_steadily")],
            "4": ["Called by", selected("leak_steadily()")],
            "S": ["heap_workload.cc", "Line"],
            "6": [line("rising", "leak_steadily"), "heaviest stack"],
            "8": ["Findings", "warning", "allocated-bytes"],
            "0": ["heap_workload", "build id"],
            "?": ["Everywhere", "Esc close"],
        }
        for size in (80, 24), (200, 60):
            screen = Screen(self, KNOWN / "continuous.pftrace", "--symbols", KNOWN / "elf", size=size)
            screen.wait("unreleased-bytes", "▏main", without=["loading", "finding names"])
            for key, wanted in views.items():
                with self.subTest(size=size, key=key):
                    screen.press(key).wait(*wanted)

    def test_threads_ranges_and_groups(self):
        screen = Screen(self, KNOWN / "cpu.pftrace")
        screen.wait("burn_sixty", "burn_thirty")
        screen.press("t").wait("Processes and threads")
        screen.type("/(29)\n").wait("thread 29", "burn_thirty", "total 399 ", without="burn_sixty")
        screen.press("u").wait("total 999 ")
        total = self.totals(KNOWN / "cpu.pftrace", "--from", "1500ms", "--to", "2s")["samples"]
        self.assertGreater(total, 0)
        screen.type("r1.5s..2s\n").wait("1.50 s to 2.00 s", f"total {total} ")
        screen.press("=").wait("total 999 ")
        screen.type("r1s-2s\n").wait("two dots go between")
        screen.press("C-u").type("1h..\n").wait("the capture ends at")
        screen.press("Escape", "t", "j", "j", "Space").wait("✓")
        screen.press("g", "Space").wait("total 999 ", without="Processes and threads")
        screen.press("v", "j", "j", "Enter").wait("by module", without="burn_sixty")

    def test_allocations_are_charged_to_the_caller_until_asked(self):
        screen = Screen(self, KNOWN / "two_processes.pftrace")
        screen.wait("▏main")
        screen.press("3").wait(selected("leak_steadily()"), without="operator new")
        screen.press("M").wait("allocator frames", line("133 KiB", "133 KiB", "operator new"))
        screen.press("m", "j", "j", "Enter").wait("allocated-bytes", without="unreleased")

    def test_dumps_marks_and_the_peak(self):
        screen = Screen(self, KNOWN / "continuous.pftrace")
        screen.wait("▏main", "█")
        screen.press("A").wait("Step back")
        screen.press("p").wait("The peak", "temporary_peak")
        screen.press("A").wait("net-bytes", "from A", line("temporary_peak", "-8"))
        screen.press("]", "B").wait(" to B ")
        screen.press("=").wait("unreleased-bytes", without="from A")
        screen.press("]").wait("Dump 1 of")

    def test_a_new_symbol_path_names_frames_without_reloading(self):
        screen = Screen(self, KNOWN / "stripped.pftrace")
        screen.wait("heap_workload+0x")
        screen.press("0").wait(line("missing", "heap_workload"))
        shutil.copytree(KNOWN / "elf", self.folder / "binaries")
        screen.type("abin\t\n").wait(line("found", "heap_workload"))
        screen.press("3").wait("leak_steadily")

    def test_the_source_view_shows_lines_with_their_weights(self):
        screen = Screen(self, KNOWN / "exact.pftrace", "--symbols", KNOWN / "elf", "--symbols", KNOWN / "src")
        screen.wait("▏leak_steadily")
        screen.press("3", "S").wait(re.compile(r"1\.83 MiB .*malloc"), "void leak_steadily")
        screen.press("Escape").wait("o order")

    def test_a_loss_is_in_the_header(self):
        screen = Screen(self, KNOWN / "overrun.pftrace")
        screen.wait("data lost", re.compile(r"^ ! ", re.MULTILINE))
        screen.press("8").wait(line("loss", "heap-buffer-overran"))

    def test_the_fix_of_a_real_leak_is_first_in_the_difference(self):
        paths = [self.corpus(f"perfetto/heap-leak-{side}.pftrace") for side in ("before", "after")]
        screen = Screen(self, "diff", *paths)
        screen.wait(re.compile(r"NativeHeapActivity_allocate *\n before .* change -16.2 MiB"))
        screen.press("3").wait(re.compile(r"Function.*\n +-16\.2 MiB.*Java_.*Activity_allocate"))

    def test_gprof_columns(self):
        source = self.write("calls.c", """
            #include <time.h>
            void leaf(void) {}
            void spin(void) { while (clock() < 100000) for (volatile int i = 0; i < 1000000; i++); }
            int main(void) { for (int i = 0; i < 1234; i++) leaf(); spin(); }""")
        program = self.compile(source, "-pg", "-O0")
        self.start([program]).wait()
        screen = Screen(self, "gmon.out", "--symbols", program)
        screen.wait("estimates")
        screen.press("3").wait(line("% time", "Calls", "Self/call", "Total/call"), line("1,234", "leaf"))
