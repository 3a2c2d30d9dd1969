"""pprof profiles, written here field by field."""
import gzip
import subprocess

from support.case import KNOWN, Case
from support.trace import message, packed

STRINGS = ["", "objects", "count", "space", "bytes", "main", "inlined", "leaf", "user", "ann", "size"]


def profile(samples, extra=None):
    return gzip.compress(message({
        1: [{1: 1, 2: 2}, {1: 3, 2: 4}], 2: samples,
        4: [{1: 2**40, 4: [{1: 2, 2: 7}, {1: 1, 2: 3}]}, {1: 2, 4: {1: 3}}, {1: 3, 4: {1: 1, 2: 3}}],
        5: [{1: 1, 2: 5}, {1: 2, 2: 6}, {1: 3, 2: 7}], 6: STRINGS, **(extra or {})}))


SAMPLES = [{1: packed([2, 2**40]), 2: packed([3, 300]), 3: {1: 8, 2: 9}},
           {1: [2, 3], 2: [-1, -100], 3: {1: 10, 3: 64}}]


class Pprof(Case):
    def test_sample_types_inlining_and_negative_values(self):
        path = self.write("p", profile(SAMPLES))
        self.assertEqual(self.totals(path), {"objects": 2, "space": 200})
        self.assertEqual(self.folded(path), {"main;inlined;leaf": 300, "main;leaf": -100})
        self.assertEqual(self.folded(path, "--no-inline"), {"main;leaf": 200})
        self.assertEqual(self.json("report", self.write("p", profile(SAMPLES, {14: 1})))["metric"], "objects")

    def test_labels_select_samples(self):
        path = self.write("p", profile(SAMPLES))
        self.assertEqual(self.json("info", path)["labels"], [{"label": "user=ann"}, {"label": "size=64"}])
        self.assertEqual(self.folded(path, "--label", "size=64"), {"main;leaf": -100})
        self.stacktop("report", path, "--label", "user=bo", status=1)

    def test_damaged_samples_are_findings(self):
        path = self.write("p", profile([*SAMPLES, {1: 99, 2: [1, 1]}, {1: 2, 2: 1}]))
        self.assertEqual(self.totals(path), {"objects": 3, "space": 201})
        self.assertEqual(self.health(path), {"malformed-records": 1, "invalid-callstack": 1})

    def test_a_name_in_another_unit_is_not_compared(self):
        other = self.write("q", profile([], {1: [{1: 3, 2: 2}]}))
        self.assertIn("space (count)", self.stacktop("diff", self.write("p", profile(SAMPLES)), other, status=1).stderr)

    def test_bare_addresses_are_named_by_build_id(self):
        modules = self.json("report", KNOWN / "stripped.pftrace", "--view", "modules")["rows"]
        build_id = next(row["build_id"] for row in modules if row["name"] == "heap_workload")
        names = self.folded(KNOWN / "stripped.pftrace", "--skip-allocator", "--no-inline")
        offset = int(max(names, key=names.get).rpartition("+")[2], 16)
        path = self.write("p", message({
            1: {1: 1, 2: 2}, 2: {1: 1, 2: 5}, 3: {1: 1, 2: 0x5000, 3: 0x9000, 4: 0x1000, 5: 3, 6: 4},
            4: {1: 1, 2: 1, 3: 0x4000 + offset}, 6: ["", "samples", "count", "/srv/heap_workload", build_id]}))
        self.assertEqual(self.folded(path, "--symbols", KNOWN / "elf"), {"leak_steadily()": 5})
        path = self.write("p", path.read_bytes() + message({
            2: {1: [1, 2], 2: 3}, 4: {1: 2, 4: {1: 1}}, 5: {1: 1, 2: 5}, 6: ["main", "leak_.*"], 7: 6}))
        self.assertEqual(self.folded(path, "--symbols", KNOWN / "elf"), {"leak_steadily()": 5, "main": 3})


def pruned(stacks, drop, keep=""):
    """Each stack weighs twice the one before. "a+b" is b inlined into a, and "=f" is not a linker's name."""
    places = sorted({place for stack in stacks for place in stack.split(";")})
    names = sorted({name for place in places for name in place.split("+")})
    return message({
        1: {1: 1, 2: 2}, 7: 3, 8: 4, 6: ["", "samples", "count", drop, keep, *(name.lstrip("=") for name in names)],
        2: [{1: [places.index(place) + 1 for place in stack.split(";")[::-1]], 2: 1 << i}
            for i, stack in enumerate(stacks)],
        4: [{1: i, 4: [{1: names.index(name) + 1} for name in place.split("+")[::-1]]}
            for i, place in enumerate(places, 1)],
        5: [{1: i, 2: i + 4, 3: None if name[0] == "=" else i + 4} for i, name in enumerate(names, 1)]})


class DroppedFrames(Case):
    STACKS = ["main;a;malloc;brk", "main;b+malloc+brk;mmap", "rt.start;main;rt.panic;c", "rt.start;rt.gc",
              "main;xmalloc", "main;d;_Znwm", "main;e;_ZN2tc4slowIiEEPvT_", "main;f;=tc::slow<int>(int)",
              "main;g;=(anonymous namespace)::take(int)"]
    PATTERNS = r"malloc|rt\..*|operator new|tc::slow|\(anonymous namespace\)::take", r"rt\.panic"

    def test_the_caller_takes_the_weight(self):
        path = self.write("p", pruned(self.STACKS, *self.PATTERNS))
        self.assertEqual(self.folded(path), {
            "main;a": 1, "main;b": 2, "rt.start;main;rt.panic;c": 4, "rt.start;rt.gc": 8, "main;xmalloc": 16,
            "main;d": 32, "main;e": 64, "main;f;tc::slow<int>(int)": 128, "main;g": 256})
        self.assertEqual(self.health(path), {})

    def test_weights_are_those_of_pprof(self):
        path = self.write("p", pruned(self.STACKS, *self.PATTERNS))
        text = subprocess.run([self.need("go"), "tool", "pprof", "-top", "-nodefraction=0", path], check=True,
                              capture_output=True, text=True).stdout
        rows = [line.split(None, 5) for line in text.partition("cum%\n")[2].splitlines()]
        self.assertEqual({name: (row["self"], row["total"]) for name, row in self.top(path).items()},
                         {row[5]: (int(row[0]), int(row[3])) for row in rows})

    def test_a_bad_pattern_drops_nothing(self):
        for patterns in ("(",), ("malloc", "["):
            path = self.write("p", pruned(["main;malloc"], *patterns))
            self.assertEqual((self.folded(path), self.health(path)), ({"main;malloc": 1}, {"frames-not-dropped": 1}))
