"""Folded stacks and the text of perf script."""
import random
import subprocess

from support.case import Case

FOLDED = "main;operator new(unsigned long);f [clone] 5\nmain;std::map<int, int>::at 7\nmain 1\n"
SCRIPT = """\
# ========
# cmdline : perf record
Web Content 2  100/101 [003] 10.000100:     250 cycles:u:
\t            1a2b leaf(int) const+0x1c (/usr/lib/libx.so (deleted))
\t            1a2b tiny (inlined)
\t            2000 main+0x4 (/bin/app)

Web Content 2  100/101 [003] 10.500100:     750 cycles:u:
\tffffffff81000010 schedule ([kernel.kallsyms])
\t            3000 [unknown] (/bin/app)
\t            2000 main+0x8 (/bin/app)

             app  100/100 [001] 11.000100:       9 page-faults:      2000 main+0x4 (/bin/app)
"""


def resavings(text):
    """The same text as editors and other systems save it."""
    yield text.replace("\n", "\r\n")
    yield text.replace("\n", "\r")
    yield "\ufeff" + text
    yield "\n\n" + text.replace("\n", "  \n\n")
    yield text.rstrip("\n")


class Folded(Case):
    def test_names_keep_their_spaces_however_the_file_was_saved(self):
        wanted = {"main;operator new(unsigned long);f [clone]": 5, "main;std::map<int, int>::at": 7, "main": 1}
        for text in FOLDED, FOLDED.replace(" 5", '\t"5"').replace(" 7", " 7.0"), *resavings(FOLDED):
            with self.subTest(text):
                path = self.write("in", text)
                self.assertEqual((self.folded(path), self.health(path)), (wanted, {}))

    def test_a_line_that_cannot_be_read_is_counted_and_named(self):
        path = self.write("in", "a;b 1\na;c 1,234\na;d\na;e 2\n")
        findings = self.json("info", path)["health"]
        self.assertEqual(self.totals(path), {"samples": 3})
        self.assertEqual([(item["id"], item["message"][:6]) for item in findings],
                         [("unreadable-lines", "Line 2"), ("unreadable-lines", "Line 3")])

    def test_bytes_that_are_not_utf8_load(self):
        self.assertEqual(self.top(self.write("in", b"main;caf\xe9 4\n"))["caf\ufffd"]["self"], 4)

    def test_a_stack_of_sixty_thousand_frames_goes_through_every_view(self):
        stack = ";".join(f"f{n % 1000}" for n in range(60000))
        path = self.write("deep", f"{stack} 3\nf0;other 1\n")
        self.assertEqual(self.folded(path), {stack: 3, "f0;other": 1})
        self.assertEqual(self.top(path)["f7"]["total"], 3)
        for view in "tree", "bottom-up", "callers":
            self.assertEqual(self.json("report", path, "--view", view)["total"], 4)
        for kind in "svg", "html", "pprof", "perfetto":
            self.stacktop("export", path, "--format", kind, "-o", "out")

    def test_random_stacks_come_back_as_they_went_in(self):
        rng, wanted, lines = random.Random(1), {}, []
        for _ in range(3000):
            stack = ";".join(rng.choice(["a", "ab", "a b", "b"]) for _ in range(rng.randrange(1, 6)))
            lines.append(f"{stack} {len(lines) + 1}\n")
            wanted[stack] = wanted.get(stack, 0) + len(lines)
        for order in lines, sorted(lines):
            self.assertEqual(self.folded(self.write("in", "".join(order))), wanted)


class PerfScript(Case):
    def test_events_threads_and_frames_however_the_file_was_saved(self):
        for text in SCRIPT, SCRIPT.replace("\t", "    "), *resavings(SCRIPT):
            with self.subTest(text):
                path = self.write("in", text)
                self.assertEqual(self.totals(path), {"samples": 2, "cpu-cycles": 1000, "page-faults": 9})
                self.assertEqual(self.folded(path, "--thread", "Web Content 2"),
                                 {"main;tiny;leaf(int) const": 250, "main;app+0x3000;schedule": 750})
                self.assertEqual(self.folded(path, "--metric", "page-faults"), {"main": 9})
                self.assertEqual(self.health(path), {"missing-symbols": 1})

    def test_frames_that_lost_their_indentation(self):
        path = self.write("in", "java 19983 cycles:\nffffffff8103d0ca write_msr ([kernel.kallsyms])\n"
                                "7f00000012 main (/bin/java)\n")
        self.assertEqual(self.folded(path), {"main;write_msr": 1})

    def test_misc_and_time_of_day_are_no_part_of_the_command(self):
        for extra in "U", "2024-05-01 10:00:00.123456", "K 2024-05-01 10:00:00.123456":
            path = self.write("in", f"app 12 [001] {extra} 5.000100: 7 cycles:\n\t401000 main (/bin/app)\n")
            self.assertEqual(self.folded(path, "--group", "thread", "--metric", "cpu-cycles"), {"app (12);main": 7})

    def test_the_frames_of_a_damaged_header_join_no_other_stack(self):
        path = self.write("in", SCRIPT.replace("Web Content 2  100/101 [003] 10.500100:     750 cycles:u:", "???"))
        self.assertEqual(self.folded(path, "--metric", "cpu-cycles"), {"main;tiny;leaf(int) const": 250})
        self.assertEqual(self.health(path), {"unreadable-lines": 4})

    def test_real_text_has_the_weights_of_its_recording(self):
        perf, program = self.need("perf"), self.compile("call_graph.c", "-O0")
        quietly = {"cwd": self.folder, "env": self.env, "capture_output": True}
        if subprocess.run([perf, *"record -o perf.data -e cpu-clock:u -g".split(), program], **quietly).returncode:
            self.skipTest("perf cannot record here")
        wanted = self.top(self.folder / "perf.data", "--no-inline", "--metric", "samples")["shared"]["self"]
        for flags in "", "--header", "-G", "-F comm,tid,ip,sym", "-F +srcline", "--show-task-events", \
                "-G -F comm,tid,time,ip,sym", "-G -F time,period,ip,sym":
            with self.subTest(flags):
                done = subprocess.run([perf, "script", "-i", "perf.data", *flags.split()], check=True, **quietly)
                path = self.write("text", done.stdout)
                self.assertEqual(self.top(path, "--metric", "samples")["shared"]["self"], wanted)
                self.assertNotIn("unreadable-lines", self.health(path))
