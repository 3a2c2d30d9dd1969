"""Recordings that simpleperf made on phones."""
import collections
import gzip
import re

from support.case import Case


class SimpleperfFiles(Case):
    def test_stacks_equal_those_of_simpleperfs_own_script(self):
        expected = collections.Counter()
        published = self.corpus("simpleperf/perf_with_jit_symbol.foldedstack").read_text()
        for line in published.splitlines():
            stack, weight = line.removeprefix("BusyThread;").rsplit(" ", 1)
            expected[stack.replace("_[j]", "")] += int(weight)
        stacks = self.folded(self.corpus("simpleperf/perf_with_jit_symbol.data"))
        ours = collections.Counter()
        for stack, weight in stacks.items():
            callers = stack.rpartition(";")[0]  # the script leaves each leaf out
            ours[re.sub(r"\[kernel.kallsyms\]\+0x\w+", "unknown", callers)] += weight
        self.assertEqual(ours, expected)

    def test_kernel_symbols_come_with_the_file(self):
        rows = self.top(self.corpus("simpleperf/perf_with_callchain_record.data"))
        self.assertEqual(rows["__fput"]["module"], "[kernel.kallsyms]")
        self.assertEqual(rows["__fput"]["self"], 725921)

    def test_counters_that_were_read_along_are_metrics(self):
        self.assertEqual(self.totals(self.corpus("simpleperf/perf_with_add_counter.data")),
                         {"samples": 12, "cpu-cycles": 1262572, "instructions": 2048526})

    def test_off_cpu_time_from_android_13(self):
        path = self.corpus("simpleperf/perf_with_trace_offcpu_v2.data")
        self.assertEqual(self.totals(path),
                         {"samples": 208, "cpu-clock": 52000000, "off-cpu": 344124304})
        self.assertIn("android.view.ViewGroup.dispatchTouchEvent", self.top(path))

    def test_copied_stacks_without_their_binaries_name_the_cure(self):
        path = self.corpus("simpleperf/has_embedded_native_libs_apk_perf.data")
        findings = {finding["id"]: finding for finding in self.json("info", path)["health"]}
        self.assertIn("--symbols", findings["broken-stacks"]["message"])

    def test_an_android_studio_trace(self):
        path = self.corpus("simpleperf/studio-cpu-clock.trace.gz")
        self.assertEqual(self.totals(path),
                         {"samples": 1234, "cpu-clock": 231750000, "off-cpu": 3794127346})
        self.assertEqual(self.json("report", path, "--view", "top")["metric"], "cpu-clock")
        self.assertIn("android.os.Looper.loop",
                      self.top(path, "--process", "com.example.sampleapplication"))
        cut = self.write("cut.trace", gzip.decompress(path.read_bytes())[:100000])
        self.assertIn("truncated", self.health(cut))
