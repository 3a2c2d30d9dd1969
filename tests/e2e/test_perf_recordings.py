"""What Linux perf records here, against what perf itself reports of it."""
import collections
import os
import platform
import struct
import subprocess
import unittest

from support.case import Case

DWARF = ("--call-graph", "dwarf")
WORK = {"inner", "outer", "in_thread", "in_child"}


class PerfRecordings(Case):
    def setUp(self):
        super().setUp()
        self.perf = self.need("perf")
        self.path = self.folder / "perf.data"

    def build(self, *flags):
        return self.compile("perf_workload.c", "-O2", "-pthread", *flags)

    def record(self, *arguments, events="cpu-clock", is_pipe=False):
        # The event for BPF programs only makes perf a second slower to stop.
        command = [self.perf, "record", "-q", "-N", "--no-bpf-event", "-F", "999", "-e", events,
                   "-o", "-" if is_pipe else self.path, *arguments]
        done = subprocess.run(command, capture_output=True, env=self.env, cwd=self.folder)
        if done.returncode:
            self.skipTest(f"perf cannot record here: {done.stderr[:200]}")
        if is_pipe:
            self.path.write_bytes(done.stdout)
        return done.stdout

    def reported_by_perf(self):
        text = subprocess.run(
            [self.perf, "report", "-i", self.path, "--stdio", "--no-inline", "--no-children", "-g",
             "none", "-F", "sample,sym", "-t", "\t"],
            capture_output=True, text=True, env=self.env, check=True).stdout
        weights = collections.Counter()
        for line in text.splitlines():
            if line.strip() and not line.startswith("#"):
                count, name = line.split("\t")
                weights[name.strip()[len("[.] "):]] += int(count)
        return weights

    def assert_agrees_with_perf(self):
        """Compares the total, and the functions whose names no version of perf spells anew."""
        expected = self.reported_by_perf()
        rows = self.top(self.path, "--no-inline", "--metric", "samples")
        self.assertEqual(sum(row["self"] for row in rows.values()), sum(expected.values()))
        for name in WORK | ({"do_syscall_64"} & set(expected)):
            self.assertEqual(rows.get(name, {}).get("self", 0), expected[name], name)
        self.assertGreater(expected["inner"], 0)

    def assert_whole_stacks(self):
        stacks = [stack for stack in self.folded(self.path) if stack.endswith(";inner")]
        self.assertTrue(stacks)
        for stack in stacks:
            self.assertRegex(stack, r"^_start;.*;main;outer;inner$")

    def test_frame_pointers(self):
        self.record("-g", self.build("-fno-omit-frame-pointer"))
        self.assert_agrees_with_perf()
        self.assertTrue(any(stack.endswith("main;outer;inner") for stack in self.folded(self.path)))

    def test_dwarf(self):
        self.record(*DWARF, self.build("-fomit-frame-pointer"))
        self.assert_agrees_with_perf()
        self.assert_whole_stacks()

    def test_compressed(self):
        self.record("-z", *DWARF, self.build("-no-pie"))
        self.assert_agrees_with_perf()
        self.assert_whole_stacks()

    def test_pipe(self):
        content = self.record(*DWARF, self.build(), is_pipe=True)
        self.assert_agrees_with_perf()
        self.assert_whole_stacks()
        piped = self.stacktop("export", "-", "--format", "folded", input=content, text=False)
        self.assertEqual(piped.stdout.decode(),
                         self.stacktop("export", self.path, "--format", "folded").stdout)

    def test_a_short_stack_copy_is_a_finding(self):
        self.record("--call-graph", "dwarf,16", self.build())
        self.assertGreaterEqual(self.health(self.path)["broken-stacks"],
                                self.top(self.path)["inner"]["self"])

    def test_several_events_open_on_the_busy_one(self):
        self.record(self.build(), events="alignment-faults,cpu-clock")
        totals = self.totals(self.path)
        self.assertEqual(totals["cpu-clock"], totals["samples"] * (10**9 // 999))
        self.assertIn("inner", self.top(self.path))

    def test_a_killed_recorder_leaves_a_file_that_opens_with_names(self):
        self.record(*DWARF, self.build())
        whole = self.top(self.path)["inner"]["self"]
        content = bytearray(self.path.read_bytes())
        start, size = struct.unpack_from("<QQ", content, 40)
        struct.pack_into("<Q", content, 48, 0)
        self.path.write_bytes(content[:start + size - 4])
        self.assertIn("truncated", self.health(self.path))
        self.assertAlmostEqual(self.top(self.path)["inner"]["self"], whole, delta=1)

    def test_a_rebuilt_program_gives_no_names(self):
        for is_pipe in False, True:
            program = self.build()
            self.record(program, is_pipe=is_pipe)
            self.assertIn("inner", self.top(self.path))
            recorded_ns = self.path.stat().st_mtime_ns
            self.build("-O0")
            os.utime(program, ns=(recorded_ns + 10**9,) * 2)
            self.assertFalse(WORK & set(self.top(self.path)))
            self.assertIn("missing-symbols", self.health(self.path))

    @unittest.skipUnless(platform.machine() == "x86_64", "the generated code is x86-64")
    def test_generated_code_is_named_from_its_map(self):
        self.addCleanup(os.remove, self.record(self.build(), "generate").strip())
        self.assertEqual(self.top(self.path)["generated loop"]["self"],
                         self.reported_by_perf()["generated loop"])
