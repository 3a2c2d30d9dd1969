"""Files that are huge, hostile or changing: each is read or refused, in little memory and time."""
import fcntl
import gzip
import os
import resource
import subprocess
import unittest

from support import hostile, perf_data, trace
from support.case import KNOWN, STACKTOP, Case, has_sanitizer
from support.screen import Screen
from support.trace import field, varint

MEMORY_BYTES = 512 << 20
CPU_SECONDS = 10
# A cost that grows with the square of this is far past both limits.
MANY = 20_000


def confine():
    """CPU time stands in for a timeout, because a busy machine does not stretch it."""
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


@unittest.skipIf(has_sanitizer(), "sanitizers reserve more addresses than the limit")
class Confined(Case):
    def stacktop(self, *arguments, **options):
        return super().stacktop(*arguments, preexec_fn=confine, **options)

    def refusal(self, content, *command):
        return self.stacktop(*command or ["info"], self.write("input", content), status=1).stderr


class PastALimit(Confined):
    def test_compressed_data_that_expands_without_end(self):
        pipe, whole = perf_data.Recording().as_pipe(), perf_data.Recording().as_file()
        for start, byte in (whole, b"\0"), (pipe, b"\x45"):
            with self.subTest(byte):
                self.assertIn("expands more than 500 times",
                              self.refusal(hostile.zstd(start, byte, 16 << 30)))

    def test_compression_inside_compression(self):
        self.assertIn("not a profile", self.refusal(gzip.compress(gzip.compress(b"main 1\n"))))
        nested = trace.span(1, 2, 1, "deep")
        for _ in range(1000):
            nested = trace.deflated(nested)
        info = self.json("info", self.write("input", hostile.one_sample() + nested))
        self.assertEqual(info["counts"]["slices"], 0)
        self.assertIn("Compressed packets were skipped", str(info["health"]))

    def test_a_compressed_packet_that_is_too_large(self):
        bomb = field(1, {133: hostile.zstd(b"", b"\0", 1 << 30)})
        info = self.json("info", self.write("input", hostile.one_sample() + bomb * 10))
        self.assertEqual(info["metrics"][0]["total"], 1)
        self.assertIn("Compressed packets were skipped", str(info["health"]))

    def test_compressed_records_that_expand_without_end(self):
        recording = perf_data.Recording()
        recording.sample(1, 10, 0x1000)
        recording.records += [perf_data.record(81, hostile.zstd(b"", b"\x45", 1 << 30))] * 100
        info = self.json("info", self.write("input", recording.as_pipe()))
        self.assertEqual(info["metrics"][0]["total"], 1)
        self.assertIn("expand more than 5,000 times", str(info["health"]))

    def test_a_size_that_the_file_does_not_have(self):
        recording = perf_data.Recording()
        recording.sample(1, 10, 0x1000)
        recording.features[perf_data.META_INFO] = b""
        for name, content in {
                "packet": hostile.one_sample() + b"\x0a" + varint(2**62) + bytes(100),
                "section": recording.as_file()[:-8] + perf_data.words(2**62),
                "pprof": hostile.pprof({1: 1, 2: 1}, {1: 1}) + b"\x12" + varint(2**62)}.items():
            with self.subTest(name):
                info = self.json("info", self.write("input", content))
                self.assertEqual(info["metrics"][0]["total"], 1)
                self.assertTrue(info["health"])

    def test_a_line_that_never_ends(self):
        self.assertIn("line 2 is longer than the limit of 64 MiB",
                      self.refusal(hostile.zstd(b"main 1\n", b"a", 65 << 20)))

    def test_too_many_metrics(self):
        self.assertIn("the limit is 256", self.refusal(hostile.pprof({}, {1: 1}, types=257)))
        recording = perf_data.Recording(*[perf_data.CPU_CLOCK] * 4097)
        for content in recording.as_file(), recording.as_pipe():
            self.assertRegex(self.refusal(content), "4,?096")

    def test_a_device_that_never_ends(self):
        self.assertIn("not a profile", self.stacktop("info", "/dev/zero", status=1).stderr)
        self.assertIn("limit", self.stacktop("config", "--spec", "/dev/zero", status=2).stderr)
        self.assertIn("/dev/zero", self.refusal("main 1\n", "info", "--symbols", "/dev/zero"))

    def test_json_that_nests_too_deeply(self):
        path = self.write("spec.json", "[" * 1_000_000)
        self.assertIn("line 1", self.stacktop("config", "--spec", path, status=2).stderr)

    def test_more_than_the_process_may_use(self):
        content = hostile.many_inlined_calls_in_a_recursion(MANY)
        self.assertIn("out of memory", self.refusal(content, "report"))


class HugeNumbers(Confined):
    def test_they_size_no_array(self):
        for make in (hostile.huge_numbers_in_perfetto, hostile.huge_numbers_in_perf,
                     hostile.huge_numbers_in_studio, hostile.huge_numbers_in_pprof,
                     hostile.huge_numbers_in_perf_script):
            with self.subTest(make.__name__):
                path = self.write("input", make())
                self.assertTrue(self.top(path))
                for kind in "html", "pprof", "perfetto":
                    self.stacktop("export", path, "--format", kind, "-o", "output")


class SmallFilesThatAskMuch(Confined):
    def check(self, *cases):
        """A case is a function that makes a file, and the total of its default metric."""
        for make, total in cases:
            with self.subTest(make.__name__):
                path = self.write("input", make(MANY))
                self.assertEqual(self.json("report", path, "--limit", 1)["total"], total)

    def test_one_deep_stack_used_often(self):
        self.check((hostile.one_deep_stack, MANY + 1),
                   (hostile.one_deep_stack_that_lacks_a_frame, MANY + 1),
                   (hostile.one_deep_stack_interned_again_and_again, MANY // 10),
                   (hostile.one_deep_stack_in_many_dumps, MANY),
                   (hostile.one_deep_stack_in_many_threads, MANY + 1))

    def test_one_long_text_used_often(self):
        self.check((hostile.one_long_name_in_many_frames, MANY),
                   (hostile.one_long_name_in_many_perfetto_frames, 1),
                   (hostile.one_long_path_in_many_frames, MANY),
                   (hostile.one_long_path_in_many_mappings, 1),
                   (hostile.one_long_name_in_many_slices, 0),
                   (hostile.one_long_argument_in_many_slices, 0))

    def test_one_long_text_in_many_made_up_names(self):
        self.check((hostile.one_long_category_in_many_slices, 0),
                   (hostile.one_long_name_in_many_counters, 1))

    def test_many_metrics_and_modules(self):
        self.check((hostile.many_sample_types, MANY // 50 - 1), (hostile.many_modules, MANY),
                   (hostile.many_events_in_perf, 5), (hostile.many_events_in_studio, 1),
                   (hostile.many_events_in_perf_script, 1))

    def test_many_forks_of_many_mappings(self):
        path = self.write("input", hostile.many_forks_of_many_mappings(MANY))
        self.assertEqual(self.folded(path), {"app;plugin": MANY})

    def test_many_tracks_and_lanes(self):
        self.check((hostile.many_tracks, MANY), (hostile.many_tracks_in_a_chain, MANY),
                   (hostile.many_processes, MANY), (hostile.many_slices_in_falling_time, MANY),
                   (hostile.many_overlapping_slices, MANY * (MANY - 1)))

    def test_many_dumps_clocks_and_writers(self):
        self.check((hostile.many_heaps, MANY * (MANY + 1) // 2),
                   (hostile.many_empty_dumps_after_a_large_one, 0),
                   (hostile.many_clocks, MANY + 1), (hostile.many_writers, 1),
                   (hostile.many_findings_and_facts, 1))

    def test_the_timeline_of_many_rows(self):
        for make in hostile.many_lanes, hostile.many_counters, hostile.many_tracks:
            with self.subTest(make.__name__):
                path = self.write("input", make(MANY))
                screen = Screen(self, command=f"ulimit -v {MEMORY_BYTES >> 10}; "
                                              f"ulimit -t {CPU_SECONDS}; {STACKTOP} {path}")
                screen.wait("Timeline")
                screen.press("5").wait("t1")
                screen.press("G", "w", "q").wait_exit()


class Budget(Case):
    def test_input_without_end_is_stopped_at_the_budget(self):
        self.env["STACKTOP_MEMORY"] = "64M"
        stacks = self.start(["seq", "-f", "main;f%.0f 1", 10**7], stdout=subprocess.PIPE)
        self.assertRegex(self.stacktop("info", "-", stdin=stacks.stdout, status=1).stderr,
                         "memory budget of 64(.0)? MiB.*STACKTOP_MEMORY")

    def test_the_default_budget_is_most_of_what_is_free_or_of_the_cgroups_limit(self):
        """The kernel's files are stand-ins, mounted over the real ones."""
        limit = "mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir memory && " \
                "echo 52428800 | tee memory.max > memory/memory.limit_in_bytes"
        self.write("meminfo", "MemTotal: 204800 kB\nMemAvailable: 81920 kB\nSwapFree: 20480 kB\n")
        for setup, budget in ("mount --bind meminfo /proc/meminfo", 90), (limit, 45):
            script = f"{setup} || exit 77; seq -f 'main;f%.0f 1' 10000000 | {STACKTOP} info -"
            done = subprocess.run([*self.need_namespace(), "sh", "-c", script], cwd=self.folder,
                                  env=self.env, capture_output=True, text=True)
            if done.returncode == 77:
                self.skipTest("mounts are denied")
            self.assertIn(f"memory budget of {budget}.0 MiB", done.stderr)

    def test_a_budget_that_is_no_size_is_refused(self):
        for value in "plenty", "8":
            self.env["STACKTOP_MEMORY"] = value
            self.assertIn("STACKTOP_MEMORY",
                          self.stacktop("info", KNOWN / "cpu.pftrace", status=1).stderr)

    def test_a_launched_program_is_not_held_to_it(self):
        self.env["STACKTOP_MEMORY"] = "256M"
        program = "open('length', 'w').write(str(len(b'x' * (300 << 20))))"
        self.stacktop("record", "-o", "capture.pftrace", "--", self.need("python3"), "-c", program)
        self.assertEqual((self.folder / "length").read_text(), str(300 << 20))


class FilesThatShrink(Case):
    def test_while_it_is_followed(self):
        path = self.write("input", hostile.one_sample())
        with open(path, "r+b") as recorder:
            fcntl.flock(recorder, fcntl.LOCK_EX)
            screen = Screen(self, path)
            screen.wait("main", "live")
            recorder.truncate(3)
        screen.wait("main", without="live")
        screen.press("q").wait_exit()

    def test_while_it_is_read(self):
        recording = perf_data.Recording()
        recording.sample(1, 10, 0x1000)
        recording.records *= 200_000
        samples = trace.packet({66: {2: 10, 3: 10, 4: 1}}, 5) * 1_000_000
        for content in recording.as_file(), hostile.one_sample() + samples:
            path = self.write("input", content)
            reader = self.start([STACKTOP, "info", path], stdout=subprocess.DEVNULL,
                                stderr=subprocess.PIPE, text=True)
            while reader.poll() is None and bytes_read(reader.pid) < 1 << 20:
                continue
            os.truncate(path, 1 << 20)
            self.assertEqual(reader.wait(), 0, reader.stderr.read())


def bytes_read(pid):
    """All there are, where the kernel does not say."""
    try:
        with open(f"/proc/{pid}/io") as counts:
            return int(counts.read().split()[1])
    except OSError:
        return float("inf")
