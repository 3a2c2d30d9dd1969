"""Exports, read back by stacktop and by other programs."""
import csv
import html
import io
import json
import os
import re
import resource
import signal
import subprocess
from xml.etree import ElementTree

from support import trace
from support.case import KNOWN, STACKTOP, Case

HOSTILE = ["</script><script>document.title='owned'</script>", 'say "hi", \'all\'', "\x1b[2J\x1b]0;x\x07",
           "=cmd|' /C calc'!A0", "a;b", "two\nlines", "<!--", "日本語", "@DATA@"]


def hostile_trace():
    stacks = trace.Stacks()
    samples = b"".join(stacks.sample(1000 + n, f"main;name{n}") for n in range(len(HOSTILE)))
    names = [{1: stacks.frames[f"name{n}"] * 16, 2: {1: name}} for n, name in enumerate(HOSTILE)]
    return trace.timebase() + samples + trace.packet({61: {1: "/lib/libapp.so", 2: b"\x01" * 20, 3: names}})


class Exporting(Case):
    def export(self, path, name, *query):
        self.stacktop("export", path, "-o", self.folder / name, *query)
        return self.folder / name


class RoundTrips(Exporting):
    def test_every_stack_keeps_its_weight(self):
        folded = self.write("in.folded", "a;b 3\na;c 1000000\na 2\n")
        for path, metric in [(KNOWN / "cpu.pftrace", "samples"), (KNOWN / "two_processes.pftrace", "allocated-bytes"),
                             (KNOWN / "continuous.pftrace", "unreleased-bytes"), (folded, "samples")]:
            for query in (), ("--hide", "main"):
                wanted = self.folded(path, "--metric", metric, *query)
                for name in "out.pprof", "out.pftrace":
                    with self.subTest(path=path.name, name=name, query=query):
                        self.assertEqual(self.folded(self.export(path, name, *query), "--metric", metric), wanted)

    def test_totals_gain_no_count_of_samples_in_a_trace(self):
        heap = self.export(KNOWN / "exact.pftrace", "heap.pprof")
        for path in heap, self.write("large.folded", "a;b 30000000\na 1\n"), self.write("signed.folded", "a 5\nb -2\n"):
            with self.subTest(path.name):
                written = self.export(path, "out.pftrace")
                wanted = {name: total for name, total in self.totals(path).items() if total}
                self.assertEqual(self.totals(written), wanted)
                self.assertEqual(self.folded(written), self.folded(path))

    def test_a_range_of_a_trace_is_a_trace(self):
        query = "--from", "2s", "--to", "3s", "--thread", 23
        part = self.export(KNOWN / "cpu.pftrace", "part.pftrace", *query)
        self.assertEqual(self.folded(part), self.folded(KNOWN / "cpu.pftrace", *query))

    def test_a_trace_keeps_its_packets_and_gains_its_names(self):
        stripped = KNOWN / "stripped.pftrace"
        named = self.export(stripped, "named.pftrace", "--symbols", KNOWN / "elf")
        self.assertTrue(named.read_bytes().startswith(stripped.read_bytes()))
        self.assertEqual(self.top(named)["inlined_allocate"]["total"], 70000)
        rows = trace.query(self.need("trace_processor_shell"), named,
                           "select count(*) > 0 from stack_profile_symbol where name glob '*leak_steadily*'")
        self.assertEqual(rows, [["1"]])

    def test_go_opens_pprof_with_the_same_totals(self):
        path = self.export(KNOWN / "exact.pftrace", "heap.pprof")
        text = subprocess.run([self.need("go"), "tool", "pprof", "-top", "-unit=B", "-nodefraction=0", path],
                              capture_output=True, text=True, check=True).stdout
        self.assertIn("of 2455078B total", text)
        self.assertIn("File: heap_workload", text)
        self.assertRegex(text, r"1920000B +\S+ +leak_steadily")

    def test_pprof_keeps_labels(self):
        samples = [{1: 1, 2: 5, 3: [{1: 4, 2: 5}, {1: 6, 3: 64}]}, {1: 1, 2: 7, 3: [{1: 4, 2: 7}, {1: 6, 2: 8}]},
                   {1: 1, 2: 11}]
        path = self.write("in", trace.message({
            1: {1: 1, 2: 2}, 2: samples, 4: {1: 1, 4: {1: 1}}, 5: {1: 1, 2: 3},
            6: ["", "space", "bytes", "main", "user", "a=b", "size", "007", "-01"]}))
        written = self.export(path, "out.pprof")
        self.assertEqual(self.folded(written), {"main": 23})
        for label, total in ("user=a=b", 5), ("size=64", 5), ("user=007", 7), ("size=-01", 7):
            self.assertEqual(self.folded(written, "--label", label), {"main": total})

    def test_an_export_that_is_killed_leaves_nothing(self):
        old = self.write("out/old.html", "precious")
        try:
            os.close(os.open(old.parent, os.O_TMPFILE | os.O_WRONLY))
        except OSError:
            self.skipTest("this file system has no files without a name")
        self.stacktop("export", KNOWN / "cpu.pftrace", "-o", old, status=-signal.SIGXFSZ,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
        self.assertEqual({path.name: path.read_text() for path in old.parent.iterdir()}, {"old.html": "precious"})

    def test_an_export_needs_no_proc(self):
        (self.folder / "out").mkdir()
        hide = 'mount -t tmpfs none /proc/$$/fd || exit 77; exec "$@"'
        done = subprocess.run([*self.need_namespace(), "sh", "-c", hide, "-", STACKTOP, "export",
                               self.write("in.folded", "a;b 5\n"), "-o", self.folder / "out/new.folded"],
                              env=self.env, capture_output=True, text=True)
        if done.returncode == 77:
            self.skipTest("nothing can be mounted here")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual({path.name: path.read_text() for path in (self.folder / "out").iterdir()},
                         {"new.folded": "a;b 5\n"})

    def test_a_difference_exports_signed(self):
        before, after = self.write("1.folded", "a;b 5\na;c 1\n"), self.write("2.folded", "a;c 3\n")
        self.assertEqual(self.folded(self.export(after, "d.pprof", "--before", before)), {"a;b": -5, "a;c": 2})
        self.assertEqual(self.export(after, "d.folded", "--before", before).read_text(), "a;b 5 0\na;c 1 3\n")

    def test_a_failed_export_leaves_the_old_file(self):
        def limit_size():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        for name in "old.html", "old.pprof", "old.pftrace":
            old = self.write(f"out/{name}", "precious")
            self.stacktop("export", KNOWN / "cpu.pftrace", "-o", old, "--metric", "samples", "--thread", "none",
                          status=1)
            done = self.stacktop("export", KNOWN / "cpu.pftrace", "-o", old, status=1, preexec_fn=limit_size)
            self.assertIn("too large", done.stderr)
            self.assertEqual(old.read_text(), "precious")
        self.assertEqual(len(os.listdir(self.folder / "out")), 3)

    def test_the_profile_is_never_its_own_output(self):
        path = self.write("only.folded", "a;b 1\n")
        self.stacktop("export", path, "--hide", "b", "-o", path, status=1)
        self.assertEqual(path.read_text(), "a;b 1\n")


class HostileNames(Exporting):
    def setUp(self):
        super().setUp()
        self.path = self.write("hostile.pftrace", hostile_trace())

    def test_json_and_pprof_keep_them_whole(self):
        for path in self.path, self.export(self.path, "out.pprof"):
            self.assertEqual(set(self.top(path)), {"main", *HOSTILE})

    def test_text_holds_no_control_character(self):
        for view in "top", "tree", "bottom-up", "flame", "callers":
            self.assertNotRegex(self.stacktop("report", self.path, "--view", view).stdout, "[\x00-\x09\x0b-\x1f]")
        self.assertEqual([stack.count(";") for stack in self.folded(self.path)], [1] * len(HOSTILE))

    def test_csv_has_no_formula(self):
        names = [row["name"] for row in csv.DictReader(io.StringIO(self.export(self.path, "t.csv").read_text()))]
        self.assertEqual(len(names), len(HOSTILE) + 1)
        for name in "'=cmd|' /C calc'!A0", 'say "hi", \'all\'', "a;b", "two\nlines":
            self.assertIn(name, names)

    def test_svg_is_well_formed_and_has_no_script(self):
        root = ElementTree.parse(self.export(self.path, "t.svg")).getroot()
        self.assertEqual({node.tag.split("}")[1] for node in root.iter()}, {"svg", "g", "title", "rect", "text"})
        self.assertIn(f"{HOSTILE[0]} in libapp.so: 1, 11.1%", [node.text for node in root.iter()])

    def test_html_has_only_its_own_scripts(self):
        page = self.export(self.path, "t.html").read_text()
        self.assertEqual((page.count("<script"), page.count("<!--")), (2, 0))
        data = json.loads(re.search('application/json">(.*?)</script>', page, re.S)[1])
        self.assertLessEqual(set(HOSTILE), set(data[0]["functions"]))


class InABrowser(Exporting):
    def drive(self, page, steps):
        """Run `steps` in the page, and return what they put in `seen`."""
        page.write_text(page.read_text() + f"""<script>
            const seen = {{}}, boxes = () => [...document.querySelectorAll("#graph div")];
            const box = name => boxes().find(box => box.textContent === name);
            {steps}
            document.body.textContent = JSON.stringify(seen);</script>""")
        flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
                   --disable-component-update --disable-sync --window-size=1600,900 --dump-dom""".split()
        done = subprocess.run([self.need("chromium"), *flags, *["--no-sandbox"] * (os.geteuid() == 0),
                               f"--user-data-dir={self.folder}/browser", page.as_uri()],
                              capture_output=True, text=True, timeout=120, env=self.env)
        return json.loads(html.unescape(re.search(r"<body>(\{.*\})", done.stdout, re.S)[1]))

    def test_zoom_search_and_metrics(self):
        seen = self.drive(self.export(KNOWN / "exact.pftrace", "heap.html"), """
            const type = (id, value, event) => {
                byId(id).value = value;
                byId(id).dispatchEvent(new Event(event));
            };
            seen.width = box("leak_steadily()").style.width;
            type("search", "leak_st", "input");
            seen.matched = [byId("matched").textContent, document.querySelectorAll(".match").length];
            box("leak_steadily()").click();
            seen.zoomed = box("leak_steadily()").style.width;
            type("metric", "allocated-bytes", "change");
            box("churn_and_free()").dispatchEvent(new Event("mouseover", {bubbles: true}));
            seen.details = byId("details").textContent;""")
        self.assertAlmostEqual(float(seen.pop("width")[:-1]), 100 * 1920000 / 2455078, places=2)
        self.assertEqual(seen, {"matched": ["78.2% matched", 1], "zoomed": "100%",
                                "details": "churn_and_free() in heap_workload: total 14.65 MiB (58.3%), self 0 B"})

    def test_a_difference_with_hostile_names(self):
        before = self.write("before.folded", "main;gone 9\n")
        seen = self.drive(self.export(self.write("after.pftrace", hostile_trace()), "d.html", "--before", before), """
            seen.names = boxes().map(({dataset}) => {
                zoomTo(+dataset.node);
                return boxes().at(tree.depth[zoom]).textContent;
            });
            zoomTo(0);
            seen.colours = ["gone", "a;b"].map(name => box(name).style.backgroundColor.match(/\\d+/g).map(Number));
            seen.title = document.title;""")
        self.assertEqual(set(seen["names"]), {"all", "main", "gone", *HOSTILE})
        self.assertEqual([red > blue for red, _, blue in seen["colours"]], [False, True])
        self.assertEqual(seen["title"], "before.folded (before) and after.pftrace (after)")
