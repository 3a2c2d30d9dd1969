"""Queries through `info` and `report`, on profiles whose answers can be counted by eye."""
import csv
import gzip
import io
import unittest

from support import trace
from support.case import KNOWN, Case, has_sanitizer

STACKS = """\
main;parse;lex 30
main;parse;parse;lex 10
main;draw;Pool<int>::get() 25
main;draw;Pool<char>::get() 15
worker;lex 20
"""
MS = 10**6


def weights(rows):
    return {name: (row["self"], row["total"]) for name, row in rows.items()}


class Queries(Case):
    def setUp(self):
        super().setUp()
        self.path = self.write("stacks.txt", STACKS)

    def test_top_is_by_self_and_counts_recursion_once(self):
        report = self.json("report", self.path)
        self.assertEqual((report["metric"], report["unit"], report["total"]), ("samples", "count", 100))
        self.assertEqual([row["self"] for row in report["rows"]], [60, 25, 15, 0, 0, 0, 0])
        self.assertEqual(weights(self.top(self.path))["parse"], (0, 40))

    def test_filters_stack(self):
        self.assertEqual(self.folded(self.path, "--focus", "lex", "--drop", "^worker$", "--hide", "main"),
                         {"parse;lex": 30, "parse;parse;lex": 10})
        self.assertEqual(self.folded(self.path, "--focus", "lex", "--focus", "worker"), {"worker;lex": 20})
        self.assertEqual(self.folded(self.path, "--hide", "."), {"[hidden]": 100})

    def test_folds(self):
        self.assertEqual(self.folded(self.path, "--fold-recursion", "--fold-templates"),
                         {"main;parse;lex": 40, "main;draw;Pool::get()": 40, "worker;lex": 20})

    def test_the_trees_keep_their_heaviest_rows(self):
        def rows(view, limit):
            report = self.json("report", self.path, "--view", view, "--limit", limit)
            return [(row["depth"], row["name"], row["total"]) for row in report["rows"]]

        self.assertEqual(rows("tree", 3), [(0, "main", 80), (1, "draw", 40), (1, "parse", 40)])
        self.assertEqual(len(rows("tree", 0)), 10)
        self.assertEqual(rows("bottom-up", 0)[:3], [(0, "lex", 60), (1, "parse", 40), (2, "main", 30)])

    def test_callers_and_callees(self):
        rows = self.json("report", self.path, "--view", "callers", "--function", "parse")["rows"]
        self.assertEqual([(row["role"], row["name"], row["total"]) for row in rows],
                         [("caller", "main", 40), ("caller", "parse", 10), ("function", "parse", 40),
                          ("callee", "lex", 40), ("callee", "parse", 10)])

    def test_a_neighbour_that_recurs_counts_once_in_a_stack(self):
        path = self.write("mutual.folded", "a;f;g;f;g;f 1\na;f;g;f;h 10\nb;f;f;f 100\ng;x 1000\n")
        rows = self.json("report", path, "--view", "callers", "--function", "f")["rows"]
        self.assertEqual({(row["role"], row["name"]): row["total"] for row in rows}, {
            ("caller", "a"): 11, ("caller", "g"): 11, ("caller", "b"): 100, ("caller", "f"): 100,
            ("function", "f"): 111, ("callee", "f"): 100, ("callee", "g"): 11, ("callee", "h"): 10})

    def test_the_text_flame_graph_is_to_scale(self):
        lines = self.stacktop("report", self.path, "--view", "flame").stdout.splitlines()
        self.assertEqual(lines[2], f"[{'main':94}][{'worker':22}]")

    def test_numbers_above_2_to_the_53_are_exact(self):
        path = self.write("large.folded", f"a;b {2**62 + 1}\na {2**53}\n")
        self.assertEqual(self.top(path)["a"]["total"], 2**62 + 1 + 2**53)

    def test_a_signed_total_is_net_and_its_shares_are_of_the_sizes(self):
        text = self.stacktop("report", self.write("signed.folded", "a 30\nb -10\n")).stdout
        self.assertRegex(text, r"samples: 20\n.*\n +30 +75.0% .* a\n +-10 +-25.0% .* b\n")

    def test_what_cannot_be_served_is_refused(self):
        for arguments, status, words in [
                (("--from", "1s"), 1, "no times"), (("--thread", "7"), 1, "no threads"),
                (("--metric", "bytes"), 1, "it has samples"), (("--from", "5"), 2, "a number and a unit"),
                (("--from", "2s", "--to", "1s"), 2, "ends before it starts"),
                (("--focus", "a(b"), 2, "a(b <-- HERE"), (("--veiw", "top"), 2, "did you mean --view"),
                (("--view", "growth"), 1, "needs heap dumps"), (("--limit", "-1"), 2, "whole number")]:
            with self.subTest(arguments):
                self.assertIn(words, self.stacktop("report", self.path, *arguments, status=status).stderr)
        self.assertIn("no threads", self.stacktop("report", KNOWN / "exact.pftrace", "--thread", 1, status=1).stderr)

    def test_a_misspelt_command_is_named_unless_it_is_a_file(self):
        self.assertIn("did you mean report?", self.stacktop("repotr", self.path, status=2).stderr)
        self.assertIn("Commands, each", self.stacktop("help").stdout)
        for name in "repotr", "help":
            self.assertIn("samples: 100", self.stacktop(self.write(name, STACKS).name).stdout)

    def test_a_runaway_pattern_is_stopped(self):
        path = self.write("long.folded", "".join(f"main;{'a' * 60}!{n} 1\n" for n in range(5000)))
        self.assertIn("backtracks", self.stacktop("report", path, "--focus", "^(a+)+$", status=1).stderr)

    def test_what_is_no_profile_is_named(self):
        for content, words in [(b"", "is empty"), (b"Dear reader,\nhello.\n", "not a profile"),
                               (b"\x7fELF" + bytes(99), "an ELF file"), (STACKS.encode("utf-16"), "UTF-16"),
                               (gzip.compress(bytes(10**6)), "not a profile")]:
            with self.subTest(words):
                self.assertIn(words, self.stacktop("info", self.write("file", content), status=1).stderr)
        self.assertIn("a folder", self.stacktop("info", self.folder, status=1).stderr)

    def test_compression_and_standard_input_change_nothing(self):
        for path in self.path, KNOWN / "cpu.pftrace":
            content, wanted = path.read_bytes(), self.folded(path)
            halves = gzip.compress(content[:50]) + gzip.compress(content[50:])
            stored = b"\x28\xb5\x2f\xfd\x00\x58" + (len(content) << 3 | 1).to_bytes(3, "little") + content
            for data in content, halves, stored:
                self.assertEqual(self.folded(self.write("wrapped", data)), wanted)
                piped = self.stacktop("export", "-", "--format", "folded", input=data, text=False)
                self.assertEqual(len(piped.stdout.splitlines()), len(wanted))

    def test_a_cut_gzip_opens_with_a_finding(self):
        whole = gzip.compress("".join(f"main;f{n * n} 1\n" for n in range(9999)).encode())
        path = self.write("cut.gz", whole[:len(whole) // 2])
        self.assertIn("truncated", self.health(path))
        self.assertGreater(self.totals(path)["samples"], 4000)

    def test_info_as_csv(self):
        rows = list(csv.reader(io.StringIO(self.stacktop("info", self.path, "--format", "csv").stdout)))
        self.assertIn(["metric", "samples", "100", "count"], rows)


class RangesAndTasks(Case):
    def setUp(self):
        super().setUp()
        stacks = trace.Stacks()
        samples = [stacks.sample((1000 + n) * MS, "main;early" if n <= 40 else "main;late", tid=10 + n % 2)
                   for n in range(100)]
        names = trace.process(10, "/bin/game", {10: "game", 11: "Mixer"})
        self.path = self.write("t.pftrace", names + trace.timebase() + b"".join(samples))

    def test_neighbouring_ranges_share_nothing(self):
        self.assertEqual(self.folded(self.path, "--to", "40ms"), {"main;early": 41})
        self.assertEqual(self.folded(self.path, "--from", "40ms"), {"main;late": 59})
        self.assertEqual(self.totals(self.path, "--from", "0.01s", "--to", "20ms")["samples"], 10)

    def test_focus_and_drop_reach_the_totals_and_the_threads(self):
        for query in ("--focus", "early"), ("--drop", "late"):
            self.assertEqual(self.totals(self.path, *query)["samples"], 41)
            self.assertEqual(self.json("info", self.path, *query)["processes"][0]["total"], 41)
            rows = self.json("report", self.path, "--view", "threads", *query)["rows"]
            self.assertEqual({row["tid"]: row["weight"] for row in rows}, {10: 21, 11: 20})

    def test_an_empty_answer_says_why(self):
        self.assertIn("the capture ends at 99.0 ms", self.stacktop("report", self.path, "--from", "2s").stderr)
        self.assertIn("leave no weight", self.stacktop("report", self.path, "--focus", "Early").stderr)
        self.assertEqual(self.stacktop("report", self.path, "--focus", "(?i)Early", "--from", "1ms").stderr, "")

    def test_a_profile_with_no_stacks_says_so_where_they_are_wanted(self):
        path = self.write("logs", trace.snapshot({trace.BOOTTIME: 1, trace.REALTIME: 1}) + trace.log(5, "Game", "hi"))
        self.assertIn("no call stacks", self.stacktop("export", path, "--format", "folded").stderr)
        self.assertIn("no call stacks", self.stacktop("report", path).stderr)
        self.assertEqual(self.stacktop("report", path, "--view", "logs").stderr, "")

    def test_a_view_with_no_stacks_refuses_a_focus(self):
        for view in "slices", "logs", "counters":
            done = self.stacktop("report", self.path, "--view", view, "--focus", "early", status=2)
            self.assertIn(f"the {view} view has none", done.stderr)

    def test_tasks_go_by_name_or_number(self):
        for query, total in [(("--thread", "mixer"), 50), (("--thread", 10), 50), (("--process", "game"), 100),
                             (("--thread", 10, "--thread", 11), 100)]:
            self.assertEqual(self.json("report", self.path, *query)["total"], total)
        self.assertIn("no thread has", self.stacktop("info", self.path, "--thread", "none", status=1).stderr)

    def test_groups(self):
        self.assertEqual(weights(self.top(self.path, "--group", "thread")),
                         {"game (10)": (50, 50), "Mixer (11)": (50, 50)})
        self.assertEqual(self.folded(self.path, "--group", "process", "--to", "9ms"), {"/bin/game (10);main;early": 10})
        self.assertEqual(self.folded(self.path, "--group", "module"), {"libapp.so": 100})
        self.assertEqual(self.folded(self.path, "--fold-library", "libapp"), {"main": 100})

    def test_lines_and_inlined_calls(self):
        query = KNOWN / "stripped.pftrace", "--symbols", KNOWN / "elf", "--skip-allocator"
        self.assertEqual(self.top(*query)["inlined_allocate"]["self"], 70000)
        self.assertEqual(self.top(*query, "--no-inline")["calls_inlined()"]["self"], 70000)
        self.assertEqual(self.top(*query, "--group", "line")["leak_steadily() heap_workload.cc:16"]["self"], 1920000)


class Growth(Case):
    def growth(self, path, *query):
        return self.json("report", path, "--view", "growth", *query)["rows"]

    def test_the_steady_leak_is_first_and_alone_in_rising(self):
        rows = self.growth(KNOWN / "continuous.pftrace")
        self.assertEqual((rows[0]["name"], rows[0]["growth"]), ("leak_steadily()", 1912832))
        self.assertEqual([row["name"] for row in rows if row["rising"]], ["leak_steadily()"])

    def test_a_buffer_that_grows_by_free_and_allocate_shows(self):
        stacks, dumps, allocated = trace.Stacks(), [], 0
        for step in range(1, 9):
            allocated += step * 1000
            dumps.append(stacks.dump(step * 1000 * MS, {
                "main;resize;realloc;inner": (allocated, allocated - step * 1000, step, step - 1),
                "main;saw;operator new(unsigned long);malloc": (step * 500, step * 500 - step % 2 * 500, step, step),
                "main;once;malloc": (9999, 0, 1, 0)}))
        path = self.write("heap.pftrace", b"".join(dumps))
        self.assertEqual([(row["name"], row["growth"], row["rising"]) for row in self.growth(path)],
                         [("once", 9999, False), ("resize", 8000, True), ("saw", 0, False)])
        between = "--from", "2s", "--to", "5s"
        self.assertEqual(self.growth(path, *between)[0]["growth"], 3000)
        totals = self.totals(path, *between)
        self.assertEqual((totals["net-bytes"], totals["allocated-bytes"], totals["unreleased-bytes"]),
                         (2500, 16500, 15999))

    def test_the_public_leak_is_found_before_its_fix_and_not_after(self):
        before = self.growth(self.corpus("perfetto/heap-leak-before.pftrace"))
        self.assertRegex(before[0]["name"], "NativeHeapActivity_allocate")
        self.assertEqual(before[0]["growth"], 16998400)
        after = self.growth(self.corpus("perfetto/heap-leak-after.pftrace"))
        self.assertEqual([row for row in after if row["rising"] or row["growth"]], [])


class Differences(Case):
    def setUp(self):
        super().setUp()
        self.before = self.write("before.folded", "main;parse 60\nmain;gone 40\n")
        self.after = self.write("after.folded", "main;parse 66\nmain;new 34\nidle 100\n")

    def changes(self, *arguments):
        return {row["name"]: (row["before"], row["after"], row["change"])
                for row in self.json("diff", *arguments)["rows"]}

    def test_vanished_and_new_functions_show(self):
        self.assertEqual(self.changes(self.before, self.after), {
            "idle": (0, 100, 100), "gone": (40, 0, -40), "new": (0, 34, 34), "parse": (60, 66, 6), "main": (0, 0, 0)})
        self.assertEqual(self.changes(self.before, self.after, "--normalise", "total")["parse"], (120, 66, -54))

    def test_runs_at_different_rates_are_compared_by_time(self):
        paths = []
        for period, count in (2000000, 5), (1000000, 10):
            paths.append(self.write(str(period), "".join(
                f"app 1 1.{i:06}: {period} cpu-clock:\n\t401000 main (/app)\n" for i in range(count))))
        self.assertEqual(self.changes(*paths, "--fail-above", "5%"), {"main": (10000000, 10000000, 0)})
        self.assertEqual(self.changes(paths[1], paths[1]), {"main": (10, 10, 0)})

    def test_a_profile_against_itself_is_all_zeros(self):
        rows = self.changes(KNOWN / "exact.pftrace", KNOWN / "exact.pftrace").values()
        self.assertEqual({change for _, _, change in rows}, {0})
        self.assertEqual(sum(after for _, after, _ in rows), 2455078)

    def test_the_budget_is_on_the_total_or_the_focused_part(self):
        for query, status in [(("--fail-above", "100%"), 0), (("--fail-above", "99.5%"), 3),
                              (("--fail-above", "10%", "--focus", "parse"), 0),
                              (("--fail-above", "5%", "--focus", "parse"), 3),
                              (("--fail-above", "500%", "--focus", "new"), 3), (("--fail-above", "5"), 2)]:
            self.stacktop("diff", self.before, self.after, *query, status=status)

    def test_profiles_with_no_metric_in_common_are_refused(self):
        self.assertIn("share no metric", self.stacktop("diff", self.before, KNOWN / "exact.pftrace", status=1).stderr)
        self.assertEqual(self.json("diff", self.before, KNOWN / "cpu.pftrace")["change"], 899)

    @unittest.skipIf(has_sanitizer(), "sanitizers bring their own allocator")
    def test_sides_that_finish_together_under_another_allocator(self):
        """Two loads end at the same moment in about one run of fifty."""
        self.env["LD_PRELOAD"] = self.need_library("libtcmalloc_minimal.so.4")
        for _ in range(400):
            self.assertEqual(self.json("diff", self.before, self.after)["change"], 100)

    def test_the_public_leak_comes_first(self):
        pair = [self.corpus(f"perfetto/heap-leak-{side}.pftrace") for side in ("before", "after")]
        self.assertEqual(self.json("diff", *pair)["rows"][0]["change"], -16998400)
        self.assertRegex(self.json("diff", *pair, "--skip-allocator")["rows"][0]["name"], "Activity_allocate")
