"""CPU samples and heap dumps in Perfetto traces, and what is said of damaged ones."""
import subprocess

from support.case import KNOWN
from support.trace import (BOOTTIME, MONOTONIC_RAW, NEEDS_STATE, STATE_CLEARED, Stacks, TraceCase,
                           deflated,
                           field, packet, process, snapshot, timebase, varint)

MS = 1_000_000
MARKER = bytes.fromhex("82477a76b28d42ba81dc33326d57a079")


class CpuSamples(TraceCase):
    def test_known_trace(self):
        top = self.top(KNOWN / "cpu.pftrace")
        totals = {name.partition("(")[0]: row["total"] for name, row in top.items()}
        self.assertEqual([totals["burn_sixty"], totals["burn_thirty"], totals["burn_ten"]],
                         [600, 299, 100])
        self.assertEqual(self.totals(KNOWN / "cpu.pftrace"),
                         {"samples": 999, "cpu-clock": 3996 * MS})

    def test_news_of_the_profiler_is_no_sample(self):
        stacks = Stacks()
        path = self.trace(
            timebase(), stacks.sample(1, "main"),
            packet({66: {1: 3, 17: 7}}, 2), packet({66: {1: 4, 17: 2}}, 2),
            *(packet({66: {2: 10, 3: 10, 18: reason}}, 3) for reason in (1, 2, 3, 4, 4)),
            packet({66: {19: {1: 1}}}, 4), packet({66: {2: 10, 3: 10, 4: 99}}, 5),
            packet({66: {2: 10, 3: 10, 4: 1, 16: 2}}, 6))
        self.assertEqual(self.folded(path), {"main": 2, "[unknown stack]": 1})
        self.assertEqual(self.health(path), {"perf-records-lost": 9, "perf-samples-skipped": 3,
                                             "profiler-stopped": 1, "invalid-callstack": 1,
                                             "broken-stacks": 1})

    def test_events_are_kept_apart_and_weighed_by_the_rise_on_their_cpu(self):
        cycles, faults, waits = Stacks(), Stacks(sequence=3), Stacks(sequence=4)
        path = self.trace(
            timebase(name="off-cpu", sequence=4), timebase(counter=10),
            timebase(counter=2, period=5, sequence=3),
            waits.sample(1, "main;read", count=700), waits.sample(2, "main;read", count=1000),
            faults.sample(1, "main;touch"), cycles.sample(1, "main;a", cpu=0, count=100),
            cycles.sample(2, "main;b", cpu=1, count=30), packet({66: {1: 0, 6: 150, 18: 4}}, 3),
            cycles.sample(4, "main;b", cpu=0, count=170))
        self.assertEqual(self.totals(path),
                         {"samples": 3, "cpu-cycles": 150, "page-faults": 5, "off-cpu": 1000})
        self.assertEqual(self.folded(path, "--metric", "cpu-cycles"), {"main;a": 100, "main;b": 50})

    def test_a_trace_opens_on_its_event_when_the_periods_differ(self):
        for counts, metric in ((10, 20), "samples"), ((10, 900), "page-faults"):
            stacks = Stacks()
            path = self.trace(timebase(counter=2), *(stacks.sample(count, "main", count=count) for count in counts))
            self.assertEqual(self.json("report", path)["metric"], metric)
        path = self.trace(path.read_bytes(), Stacks(sequence=3).dump(1000, {"main": (8, 0, 1, 0)}))
        self.assertEqual(self.json("report", path)["metric"], "unreleased-bytes")

    def test_counts_of_an_old_service_give_no_metric(self):
        path = self.trace(packet({45: {4: "Perfetto v34.0"}}, sequence=1), timebase(counter=10),
                          Stacks().sample(1, "main", count=100))
        self.assertEqual(self.totals(path), {"samples": 1})

    def test_ids_belong_to_a_sequence_until_it_is_cleared(self):
        path = self.trace(timebase(), Stacks().sample(1, "first"),
                          Stacks(sequence=3).sample(2, "other"),
                          timebase(), Stacks().sample(3, "second"))
        self.assertEqual(self.json("info", path)["metrics"][0]["total"], 2)
        self.assertEqual(self.folded(path), {"first": 1, "second": 1})
        self.assertEqual(self.folded(path, "--metric", "other-samples"), {"other": 1})

    def test_packets_that_need_lost_state_are_skipped(self):
        sample = {66: {2: 10, 3: 10, 4: 1}}
        path = self.trace(packet({42: 1}, flags=STATE_CLEARED), Stacks().sample(1, "main"),
                          packet(sample, 2, flags=NEEDS_STATE),
                          packet({**sample, 42: 64}, 3, flags=NEEDS_STATE),
                          packet(sample, 4, flags=NEEDS_STATE))
        self.assertEqual(self.folded(path), {"main": 2})
        self.assertEqual(self.health(path), {"packets-lost": 3})

    def test_interned_entries_in_any_order_with_sparse_ids(self):
        big = 2**63 + 5
        path = self.trace(packet({12: {7: {1: big, 2: [big, 1]}}}),
                          packet({12: {6: [{1: big, 2: 9}, {1: 1, 2: big}]}}),
                          packet({12: {5: [{1: 9, 2: "main"}, {1: big, 2: "leaf"}]}}),
                          packet({66: {2: 10, 3: 10, 4: big}}, 1))
        self.assertEqual(self.folded(path), {"main;leaf": 1})

    def test_a_suspend_moves_the_offset_between_clocks(self):
        sample = {66: {2: 10, 3: 10, 4: 1}}
        stacks = Stacks()
        stacks.intern("main")
        path = self.trace(snapshot({MONOTONIC_RAW: 100, BOOTTIME: 1000}),
                          snapshot({MONOTONIC_RAW: 200, BOOTTIME: 9000}), stacks.packet({}),
                          packet(sample, 150, clock=MONOTONIC_RAW),
                          packet(sample, 210, clock=MONOTONIC_RAW))
        self.assertEqual(self.json("info", path)["duration_ns"], 9010 - 1050)
        self.assertEqual(self.health(path), {})

    def test_a_missing_snapshot_is_a_finding_and_no_loss(self):
        path = self.trace(Stacks().sample(1, "main"),
                          packet({66: {2: 10, 3: 10, 4: 1}}, 5, clock=70))
        self.assertEqual(self.folded(path), {"main": 2})
        self.assertEqual(self.health(path), {"clock-snapshot-missing": 1})

    def test_other_encodings_of_samples(self):
        stacks = Stacks()
        stacks.intern("main;paint")
        chrome = self.trace(snapshot({3: 0, 6: 0}), stacks.packet({44: {1: 10, 2: 11, 6: 500}}),
                            packet({54: {1: [1, 1], 2: [10, 30]}}))
        self.assertEqual(self.folded(chrome, "--thread", 11), {"main;paint": 2})
        self.assertEqual(self.json("info", chrome)["duration_ns"], 30_000)
        sample = {1: {2: 10}, 5: {1: [{1: "run"}, {1: "step"}]}, 9: {2: "wall", 3: 1, 5: 1000},
                  11: 7}
        self.assertEqual(self.folded(self.trace(packet({135: sample}, 1)), "--metric", "wall"),
                         {"run;step": 7000})
        self.assertEqual(self.health(self.trace(packet({135: {**sample, 14: 5}}, 1))), {"not-decoded": 1})


class Names(TraceCase):
    def test_symbols_name_frames_before_and_after_them(self):
        def symbols(address, *names, build_id=b"\x01" * 20):
            return packet({61: {1: "/lib/libapp.so", 2: build_id,
                                3: {1: address, 2: [{1: name} for name in names]}}})
        stacks = Stacks()
        path = self.trace(stacks.sample(1, "a"), symbols(16, "inlined", "outer"),
                          symbols(32, "later"),
                          symbols(32, "other_build", build_id=b"\x02" * 20),
                          stacks.sample(2, "a;b"))
        self.assertEqual(self.folded(path), {"outer;inlined": 1, "outer;inlined;later": 1})

    def test_deobfuscation_holds_within_its_package(self):
        methods = [{1: "a", 2: "draw"}, {1: "b", 2: "com.game.Other.moved"},
                   {1: "c", 2: "one"}, {1: "c", 2: "two"}]
        mapping = packet({64: {1: "com.game", 3: {1: "x.y", 2: "com.game.Scene", 4: methods}}})
        ours = Stacks("/data/app/~~r==/com.game-s==/oat/arm64/base.odex")
        theirs = Stacks("/data/app/~~r==/com.game.two-s==/base.apk", b"", sequence=3)
        path = self.trace(ours.sample(1, "x.y.a;x.y.b;x.y.c;x.y.kept"), theirs.sample(2, "x.y.a"),
                          mapping)
        self.assertEqual(self.folded(path), {
            "com.game.Scene.draw;com.game.Other.moved;com.game.Scene.one | com.game.Scene.two;"
            "com.game.Scene.kept": 1, "x.y.a": 1})


class HeapDumps(TraceCase):
    def test_known_traces(self):
        for name, allocated, live in (("exact", 26353730, 2455078),
                                      ("continuous", 26296442, 2449530),
                                      ("two_processes", 44067156, 3949940),
                                      ("reappearing", 130000, 0)):
            totals = self.totals(KNOWN / f"{name}.pftrace")
            self.assertEqual((totals["allocated-bytes"], totals["unreleased-bytes"]),
                             (allocated, live), name)
        self.assertEqual(self.totals(KNOWN / "at_max.pftrace")["peak-bytes"], 10204198)
        self.assertEqual(self.health(KNOWN / "overrun.pftrace")["heap-buffer-overran"], 1)

    def test_a_stack_restarts_from_zero_after_it_left_or_shrank(self):
        stacks = Stacks()
        path = self.trace(stacks.dump(1, {"left": (100, 100, 1, 1), "shrank": (500, 500, 5, 5)}),
                          stacks.dump(2, {"shrank": (40, 0, 1, 0)}),
                          stacks.dump(3, {"left": (300, 0, 3, 0), "shrank": (40, 0, 1, 0)}))
        self.assertEqual(self.folded(path, "--metric", "allocated-bytes"),
                         {"left": 400, "shrank": 540})
        self.assertEqual(self.folded(path), {"left": 300, "shrank": 40})

    def test_processes_and_heaps_have_their_own_totals(self):
        stacks = Stacks()
        path = self.trace(process(10, "game"), stacks.dump(1, {"f": (100, 0, 1, 0)}),
                          stacks.dump(2, {"f": (20, 0, 1, 0)}, pid=11),
                          stacks.dump(3, {"f": (7, 7, 1, 1)}, heap="com.android.art"),
                          stacks.dump(4, {"f": (150, 30, 2, 1)}))
        self.assertEqual(self.folded(path, "--process", "game"), {"f": 120})
        self.assertEqual(self.folded(path, "--process", 11), {"f": 20})
        self.assertEqual(self.folded(path, "--metric", "allocated-bytes", "--label",
                                     "heap=com.android.art"), {"f": 7})

    def test_android_10_reuses_ids_for_other_stacks(self):
        def dump(time, name, size):
            return packet({37: {1: [{1: 1, 2: name}, {1: 2, 2: "libc.so"}], 4: {1: 1, 7: 2},
                                2: {1: 1, 2: 1, 3: 1, 4: time}, 3: {1: 0xbeef, 2: 1},
                                5: {1: 10, 2: {1: 0xbeef, 2: size, 5: 1}}}}, time)
        path = self.trace(dump(1, "first", 10), dump(2, "second", 30))
        self.assertEqual(self.folded(path, "--metric", "allocated-bytes"),
                         {"first": 10, "second": 30})
        self.assertEqual(self.folded(path), {"second": 30})

    def test_a_part_of_a_dump_frees_nothing(self):
        stacks = Stacks()
        whole = stacks.dump(1, {"a": (10, 0, 1, 0), "b": (20, 0, 1, 0)})
        cut = self.trace(whole, stacks.dump(2, {"a": (15, 0, 2, 0)}, continued=True))
        self.assertEqual(self.folded(cut), {"a": 10, "b": 20})
        self.assertEqual(self.health(cut), {"heap-dump-unfinished": 1})
        gap = self.trace(whole, stacks.dump(3, {"b": (25, 0, 2, 0)}))
        self.assertEqual(self.folded(gap), {"a": 10, "b": 25})
        self.assertEqual(self.health(gap), {"packets-lost": 1})

    def test_a_rejected_process(self):
        self.assertEqual(self.health(self.trace(Stacks().dump(1, {},
                                                              flags={4: 1})))["heap-rejected"], 1)


class Packets(TraceCase):
    def samples(self, count):
        stacks = Stacks()
        return b"".join(stacks.sample(time, f"main;f{time % 7}") for time in range(1, count + 1))

    def test_compressed_packets(self):
        samples = self.samples(5000)
        self.assertEqual(self.totals(self.trace(deflated(samples), deflated(samples))),
                         {"samples": 10000})
        zstd = subprocess.run([self.need("zstd")], input=samples, capture_output=True, check=True)
        self.assertEqual(self.totals(self.trace(packet({133: zstd.stdout}))), {"samples": 5000})

    def test_bad_packets_are_skipped_and_counted(self):
        good = self.samples(3)
        for bad in (field(1, b"\x0f\xff"), packet({66: b"\x08"}), packet({66: 5}),
                    packet({50: b"not zlib"}),
                    packet({133: b"not zstd"}), deflated(deflated(good))):
            path = self.trace(good, bad, good)
            self.assertEqual((self.totals(path), self.health(path)),
                             ({"samples": 6}, {"damaged-data": 1}), bad)

    def test_reading_resumes_at_a_marker(self):
        good = self.samples(3)
        for damage in (b"\0" * 100, b"\x0a" + varint(2**40)):
            marker = field(1, {10: 1, 36: MARKER})
            path = self.trace(good, damage, good, marker, good)
            self.assertEqual(self.totals(path), {"samples": 6})
            self.assertEqual(self.health(path), {"damaged-data": len(damage + good + marker)})

    def test_a_cut_inside_a_packet(self):
        path = self.trace(self.samples(3)[:-1])
        self.assertEqual((self.totals(path), self.health(path)), ({"samples": 2}, {"truncated": 1}))

    def test_a_first_packet_larger_than_the_head(self):
        self.assertEqual(self.totals(self.trace(process(10, "x" * 100_000), self.samples(2))),
                         {"samples": 2})

    def test_text_after_a_line_break_is_no_trace(self):
        path = self.write("stacks.txt", "\n\nP1P2P3P4P5\nmain;work 3\n")
        self.assertNotIn("perfetto", self.stacktop("info", path, status=None).stdout)

    def test_stats_are_running_totals(self):
        path = self.trace(self.samples(1),
                          *(packet({35: {1: {3: count}}}, sequence=1) for count in (2, 5, 5)))
        self.assertEqual(self.health(path), {"packets-lost": 5})

    def test_what_is_not_decoded_is_named(self):
        health = self.json("info", self.trace(self.samples(1), packet({56: {1: 10}})))["health"]
        self.assertEqual([finding["id"] for finding in health], ["not-decoded"])
        self.assertIn("Java heap graph", health[0]["message"])

    def test_notes_of_a_recorder(self):
        note = packet({1789: {1: {1: "timer-samples", 2: "By timers.", 3: 1, 4: 2},
                              2: {1: "device", 2: "here"}}})
        path = self.trace(self.samples(1), note, note)
        self.assertEqual(self.health(path), {"timer-samples": 4})
        self.assertEqual(self.json("info", path)["facts"], {"device": "here"})
