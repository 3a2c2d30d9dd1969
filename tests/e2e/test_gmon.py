"""gmon.out, from real -pg programs beside gprof, and as android-ndk-profiler writes it."""
import re
import shutil
import struct
import subprocess

from support.case import Case

CALLS = {"shared": 800, "even": 100, "odd": 100, "often": 20, "recursive": 20}
ARM = "arm-linux-gnueabihf-"


class Gmon(Case):
    def compare_with_gprof(self, program, gprof):
        path = self.folder / "gmon.out"
        rows = self.top(path, "--symbols", program)
        self.assertEqual({name: rows[name]["calls"] for name in CALLS}, CALLS)
        text = subprocess.run([self.need(gprof), "-b", "-q", program, path], capture_output=True, text=True).stdout
        entries = re.findall(r"^\[\d+\] +[\d.]+ +([\d.]+) +([\d.]+) +[\d+]* +([a-z]+) ", text, re.M)
        self.assertLessEqual(set(CALLS), {name for _, _, name in entries})
        for own, below, name in entries:
            # gprof's shares of a bin add up to a little more than the bin.
            self.assertAlmostEqual(rows[name]["self"] / 1e9, float(own), delta=0.011 + float(own) / 100)
            total = float(own) + float(below)
            self.assertAlmostEqual(rows[name]["total"] / 1e9, total, delta=0.011 + total / 100)
        self.assertGreater(rows["shared"]["self"], 0)
        listed = self.json("report", path, "--symbols", program)["rows"]
        order = [(row["self"], row.get("calls") or 0) for row in listed]
        self.assertEqual(order, sorted(order, reverse=True))

    def test_x86_64_equals_gprof(self):
        program = self.compile("call_graph.c", "-pg", "-O1")
        subprocess.run([program], cwd=self.folder, check=True)
        self.compare_with_gprof(program, "gprof")
        report = self.stacktop("report", "gmon.out", "--symbols", program).stdout
        self.assertRegex(report, "estimates.*\n% time +cumulative s +self s +calls +self/call +total/call")
        self.assertEqual(self.folded("gmon.out", "--symbols", program, "--metric", "calls", "--focus", "shared"),
                         {"main;often;shared": 600, "main;recursive;shared": 100, "main;<cycle 1>;odd;shared": 100})

    def test_32_bit_thumb_equals_gprof(self):
        program = self.compile("call_graph.c", "-pg", "-O1", "-static", "-mthumb", compiler=ARM + "gcc")
        subprocess.run([self.need("qemu-arm"), program], cwd=self.folder, check=True)
        self.compare_with_gprof(program, ARM + "gprof")
        other = self.compile("call_graph.c", name="other")
        self.assertIn("32-bit program", self.stacktop("info", "gmon.out", "--symbols", other, status=1).stderr)

    def ndk_project(self, ticks, rate):
        """A library as ndk-build leaves it, and a gmon.out with addresses from its start."""
        for folder in "obj/local/armeabi-v7a", "libs/armeabi-v7a":
            (self.folder / folder).mkdir(parents=True)
        library = self.compile("call_graph.c", "-shared", "-fPIC", "-mthumb", compiler=ARM + "gcc",
                               name="obj/local/armeabi-v7a/libapp.so")
        stripped = self.folder / "libs/armeabi-v7a/libapp.so"
        subprocess.run([ARM + "strip", library, "-o", stripped], check=True)
        listing = subprocess.check_output([ARM + "nm", library], text=True)
        starts = {name: int(address, 16) & ~1 for address, name in re.findall(r"^(\w+) [tT] (\w+)$", listing, re.M)}
        bins = [0] * 2048
        bins[starts["shared"] // 2 + 4] = ticks
        self.write("gmon.out", b"gmon" + struct.pack("<I12s", 1, b"garbage here") +
                   struct.pack("<B4I15sc2048H", 0, 0, 4096, 2048, rate, b"seconds\0junk", b"s", *bins) +
                   struct.pack("<B3I", 1, starts["often"] + 11, starts["shared"] + 5, 42))
        return stripped

    def test_the_ndk_profiler_with_a_stripped_library_and_a_wrong_rate(self):
        stripped = self.ndk_project(ticks=50, rate=1000000)
        query = "gmon.out", "--symbols", stripped, "--gmon-rate", 100
        self.assertEqual(self.folded(*query), {"often;shared": 500 * 10**6})
        shutil.rmtree(self.folder / "obj")
        self.assertIn("obj/local/armeabi-v7a/libapp.so", self.stacktop("report", *query, status=1).stderr)
        self.assertIn("--symbols", self.stacktop("report", "gmon.out", status=1).stderr)

    def test_with_no_time_samples_it_opens_on_calls(self):
        report = self.json("report", "gmon.out", "--symbols", self.ndk_project(ticks=0, rate=0))
        self.assertEqual((report["metric"], report["total"]), ("calls", 42))
