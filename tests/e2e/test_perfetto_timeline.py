"""Slices, scheduling, counters and logs in Perfetto traces."""
import itertools
import random
from collections import Counter

from support.case import KNOWN
from support.trace import (BEGIN, BLOCKED, BOOTTIME, COUNTER, END, EXITED, INSTANT, MONOTONIC,
                           REALTIME,
                           RUNNABLE, SLEEPING, STATE_CLEARED, TraceCase, bundle, event, field,
                           kernel_event, log, mark,
                           packed, packet, process, snapshot, span, switch, thread_track, track,
                           waking)

STATES = ("running", "runnable", "sleeping", "blocked")


class TimelineCase(TraceCase):
    def slices(self, path, *options):
        return {row["name"]: (row["count"], row["self"], row["total"])
                for row in self.rows(path, "slices", *options)}

    def states(self, path, *options):
        return {row["tid"]: tuple(row[state] for state in STATES)
                for row in self.rows(path, "threads", *options)}

    def counters(self, path):
        return {row["name"]: (row["count"], row["first"], row["last"])
                for row in self.rows(path, "counters")}


class TrackEvents(TimelineCase):
    def test_packets_in_any_order(self):
        packets = [thread_track(1, 10, 11), track(2, "child", parent=1),
                   event(100, BEGIN, 2, "outer"),
                   event(110, BEGIN, 2, "inner"), event(130, END, 2),
                   event(140, INSTANT, 2, "tick"), event(200, END, 2)]
        for seed in range(8):
            random.Random(seed).shuffle(packets)
            self.assertEqual(self.slices(self.trace(*packets), "--thread", 11),
                             {"outer": (1, 80, 100), "inner": (1, 20, 20), "tick": (1, 0, 0)})

    def test_sibling_tracks_overlap_without_nesting(self):
        path = self.trace(track(1, "load"), track(2, "load"), span(10, 50, 1, "a"),
                          span(20, 70, 2, "b"))
        self.assertEqual(self.slices(path), {"a": (1, 40, 40), "b": (1, 50, 50)})

    def test_unbalanced_slices_are_findings(self):
        path = self.trace(thread_track(1, 10, 10), event(5, END, 1), event(10, BEGIN, 1, "open"),
                          span(20, 30, 1, "closed"))
        self.assertEqual(self.slices(path), {"closed": (1, 10, 10)})
        self.assertEqual(self.health(path), {"unmatched-slice-ends": 1, "unfinished-slices": 1})

    def test_arguments_of_the_end_join_the_slice(self):
        path = self.trace(thread_track(1, 10, 10),
                          event(10, BEGIN, 1, "load", {"size": -3}, "mono"),
                          event(30, END, 1, arguments={"Class name": "App.Main\nsize=9"}))
        for key, value in (("size", "-3"), ("category", "mono"), ("Class name", "App.Main size=9")):
            (name,) = self.slices(path, "--by", key)
            self.assertIn(value, name)

    def test_nested_arguments_have_a_depth_limit(self):
        deep = field(4, 1)
        for _ in range(3000):
            deep = field(12, deep)
        annotations = [{10: "job", 11: {10: "sizes", 12: [{4: 4}, {4: 5}]}},
                       field(10, "deep") + deep]
        path = self.trace(packet({11: {9: INSTANT, 23: "tick", 4: annotations}}, 1))
        (name,) = self.slices(path, "--by", "job.sizes[1]")
        self.assertIn("5", name)

    def test_interned_names_defaults_and_an_incremental_clock(self):
        clocks = [{1: 64, 2: 1, 3: 1, 4: 1000}, {1: MONOTONIC, 2: 1000}]
        path = self.trace(
            snapshot({MONOTONIC: 0, BOOTTIME: 500}),
            packet({6: {1: clocks}, 59: {58: 64, 11: {11: 1}}, 12: {2: {1: 1, 2: "work"}}},
                   flags=STATE_CLEARED),
            thread_track(1, 10, 10), packet({11: {9: BEGIN, 10: 1}}, 2), packet({56: {}}, 3),
            packet({11: {9: END}}, 4), packet({11: {9: INSTANT, 10: 9}}, 1))
        self.assertEqual(self.slices(path), {"work": (1, 7000, 7000), "[unknown]": (1, 0, 0)})
        self.assertEqual(self.health(path), {"not-decoded": 1, "unknown-names": 1})

    def test_complete_events_nest_although_the_inner_comes_first(self):
        def complete(start, duration, name):
            return packet({11: {16: start, 23: name, 6: {2: ord("X"), 3: duration}}})
        path = self.trace(snapshot({MONOTONIC: 0, BOOTTIME: 0}), packet({44: {1: 10, 2: 10}}),
                          complete(20, 5, "next"), complete(10, 4, "inner"),
                          complete(10, 10, "outer"))
        self.assertEqual(self.folded(path), {"outer": 6000, "outer;inner": 4000, "next": 5000})

    def test_incremental_counters_restart_when_state_is_cleared(self):
        path = self.trace(track(1, "bytes", counter={4: 10, 5: 1}), event(1, COUNTER, 1, value=2),
                          event(2, COUNTER, 1, value=3), packet({}, flags=STATE_CLEARED),
                          event(3, COUNTER, 1, value=1))
        (row,) = self.rows(path, "counters")
        self.assertEqual((row["first"], row["max"], row["last"]), (20, 50, 10))

    def test_writers_in_pid_namespaces_keep_their_own_threads(self):
        def writer(uuid, pid, tid):
            return packet({60: {1: uuid, 4: {1: 1, 2: tid}}, 79: pid}, sequence=uuid)
        tree = packet({2: {1: [{1: 100, 3: "web", 6: 1}, {1: 200, 3: "db", 6: [7, 1]}],
                           2: {1: 205, 3: 200, 4: [9, 2]}}})
        path = self.trace(tree, writer(1, 100, 1), writer(2, 200, 1), writer(3, 200, 2), writer(4, 100, 2),
                          *(span(10 * uuid, 100 + uuid, uuid, f"s{uuid}") for uuid in (1, 2, 3, 4)))
        self.assertEqual(self.slices(path, "--process", "web"), {"s1": (1, 91, 91), "s4": (1, 64, 64)})
        self.assertEqual(self.slices(path, "--process", 200), {"s2": (1, 82, 82), "s3": (1, 73, 73)})
        self.assertEqual(list(self.slices(path, "--thread", 205)), ["s3"])

    def test_a_sandboxed_tid_is_not_the_kernels(self):
        path = self.trace(bundle(0, mark(10, 1, "B|1|init")),
                          packet({60: {1: 5, 4: {1: 300, 2: 1}, 7: {3: 1}}}), span(20, 50, 5, "paint"),
                          bundle(0, mark(30, 1, "E|1")))
        self.assertEqual(self.slices(path, "--process", 1), {"init": (1, 20, 20)})
        self.assertEqual(self.slices(path, "--process", 300), {"paint": (1, 30, 30)})

    def test_what_an_event_holds_besides_is_named(self):
        path = self.trace(packet({11: {9: INSTANT, 23: "tick", 36: 1, 52: 2, 56: 3, 1001: {1: 1}}}, 1))
        self.assertEqual([finding["message"].split(",")[0] for finding in self.json("info", path)["health"]],
                         [f"The trace holds {what} slices"
                          for what in ("flows between", "call stacks of", "typed arguments of")])

    def test_the_machine_of_the_first_packet_is_read(self):
        path = self.trace(*(packet({11: {9: INSTANT, 23: f"on {machine}"}, 98: machine}, 1) for machine in (7, 8, 7)))
        self.assertEqual((self.slices(path), self.health(path)), ({"on 7": (2, 0, 0)}, {"not-decoded": 1}))


class KernelEvents(TimelineCase):
    def test_a_thread_that_moves_between_cpus_whatever_the_order_of_bundles(self):
        bundles = [bundle(0, switch(100, 0, RUNNABLE, 7), mark(110, 7, "B|7|work|more"),
                          switch(130, 7, SLEEPING, 0),
                          switch(300, 0, RUNNABLE, 7), switch(310, 7, BLOCKED, 0)),
                   bundle(1, waking(120, 0, 7), waking(150, 0, 7), switch(170, 0, RUNNABLE, 7),
                          mark(180, 7, "E|7"), switch(200, 7, 0x100, 0),
                          switch(400, 0, RUNNABLE, 8))]
        for order in (bundles, bundles[::-1]):
            path = self.trace(*order)
            self.assertEqual(self.states(path)[7], (70, 120, 20, 90))
            self.assertEqual(self.slices(path), {"work|more": (1, 70, 70)})

    def test_compact_events(self):
        compact = {5: ["idle", "worker"], 1: packed([100, 50, 30, 20]),
                   2: packed([0, SLEEPING, 0, SLEEPING]),
                   3: packed([7, 0, 7, 0]), 6: packed([1, 0, 1, 0]), 7: packed([160]),
                   8: packed([7]), 11: packed([1])}
        path = self.trace(bundle(0, fields={4: compact}))
        self.assertEqual(self.states(path, "--thread", "worker"), {7: (70, 20, 10, 0)})
        self.assertEqual(self.json("info", path)["counts"]["sched_switches"], 4)

    def test_lost_events_are_a_finding_and_no_running_time(self):
        path = self.trace(bundle(0, switch(100, 0, RUNNABLE, 7), mark(110, 7, "I|7|tick")),
                          bundle(0, switch(900, 8, SLEEPING, 0), fields={3: 1}),
                          packet({34: {1: 1, 2: {3: 10}}}), packet({34: {1: 2, 2: {3: 14}}}))
        self.assertEqual(self.states(path)[7], (10, 0, 0, 0))
        self.assertEqual(self.health(path), {"ftrace-events-lost": 5})

    def test_events_before_every_cpu_was_recorded_are_left_out(self):
        path = self.trace(bundle(0, mark(10, 7, "I|7|early"), mark(600, 7, "I|7|kept"),
                                 fields={10: 5}),
                          bundle(1, mark(700, 8, "I|8|kept"), fields={10: 500}))
        self.assertEqual(self.slices(path), {"kept": (2, 0, 0)})
        self.assertEqual(self.json("info", path)["duration_ns"], 100)
        self.assertEqual(self.health(path), {"early-kernel-events": 1})

    def test_a_reused_number_is_another_thread(self):
        path = self.trace(bundle(0, switch(10, 0, RUNNABLE, 7), switch(20, 7, EXITED, 0),
                                 switch(50, 0, RUNNABLE, 7), switch(80, 7, SLEEPING, 0)))
        self.assertEqual(sorted(row["running"] for row in self.rows(path, "threads")), [10, 30])

    def test_a_new_task_ends_the_thread_whose_exit_was_lost(self):
        path = self.trace(bundle(0, switch(10, 0, RUNNABLE, 7), switch(20, 7, SLEEPING, 0),
                                 kernel_event(40, 0, 235, {1: 7, 2: "new"}),
                                 switch(50, 0, RUNNABLE, 7), switch(80, 7, SLEEPING, 0)))
        self.assertEqual(sorted(row["running"] for row in self.rows(path, "threads")), [10, 30])

    def test_a_list_of_processes_names_whichever_had_the_pid_then(self):
        def listed(time, name):
            return packet({2: {1: {1: 7, 3: name}}}, time)
        path = self.trace(listed(5, "old"), bundle(0, mark(10, 7, "I|7|first"), switch(20, 7, EXITED, 0)),
                          listed(50, "kworker/0:1-events"), listed(15, "renamed"),
                          bundle(0, mark(60, 7, "I|7|second")))
        self.assertEqual(list(self.slices(path, "--process", "renamed")), ["first"])
        self.assertEqual([(row["pid"], row["name"]) for row in self.json("info", path)["processes"]],
                         [(7, "renamed"), (7, "kworker/0:1")])

    def test_a_process_that_was_listed_before_its_exec_has_the_new_name(self):
        parts = [packet({2: {1: [{1: 7, 3: "/bin/sh"}, {1: 8, 3: "zygote"}]}}, 5),
                 bundle(0, kernel_event(10, 7, 236, {3: "cut"}), kernel_event(11, 8, 236, {3: "example.app"})),
                 packet({2: {1: {1: 8, 3: "com.example.app"}}}, 20)]
        for order in itertools.permutations(parts):
            self.assertEqual({row["pid"]: row["name"] for row in self.json("info", self.trace(*order))["processes"]},
                             {7: "cut", 8: "com.example.app"})

    def test_a_suspend_that_fails_ends_when_the_processes_thaw(self):
        def step(action, start, end):
            return [kernel_event(time, 1, 113, {1: action, 2: 3, 3: time == start}) for time in (start, end) if time]
        failed = bundle(0, *step("suspend_enter", 10, None), *step("thaw_processes", 20, 30))
        slept = bundle(1, *step("suspend_enter", 100, 105), *step("thaw_processes", 200, 210))
        for order in (failed, slept), (slept, failed):
            path = self.trace(*order)
            self.assertEqual((self.slices(path)["suspend_enter(3)"], self.health(path)), ((2, 25, 25), {}))

    def test_marks(self):
        texts = ["S|7|load|1", "S|7|load|2", "S|7|load|1", "F|7|load|1", "F|7|load|2",
                 "G|7|jobs|a|b|5",
                 "N|7|jobs|tick", "H|7|jobs|5", "C|7|depth|-4", "C|7|depth|9|category", "B|7|x",
                 "E", "hello"]
        path = self.trace(bundle(0, *(mark(10 * n + 10, 8, text) for n, text in enumerate(texts))))
        self.assertEqual(self.slices(path), {"load": (2, 60, 60), "a|b": (1, 20, 20),
                                             "tick": (1, 0, 0), "x": (1, 10, 10)})
        self.assertEqual(self.counters(path), {"depth": (2, -4, 9)})
        self.assertEqual(self.health(path), {"not-decoded": 1})

    def test_suspend_and_gpu_events(self):
        path = self.trace(bundle(0, kernel_event(10, 1, 113, {1: "machine_suspend", 2: 3, 3: 1}),
                                 kernel_event(40, 1, 113, {1: "machine_suspend", 2: 3, 3: 0}),
                                 kernel_event(50, 1, 332, {2: 300_000}),
                                 kernel_event(60, 1, 340, {3: 4096})),
                          packet({71: {3: 1024}}, 5))
        self.assertEqual(self.slices(path), {"machine_suspend(3)": (1, 30, 30)})
        self.assertEqual(self.counters(path),
                         {"gpufreq": (1, 300_000, 300_000), "GPU Memory": (2, 1024, 4096)})

    def test_absurd_numbers(self):
        top = 2**64 - 1
        path = self.trace(bundle(2**32 - 1, switch(1, 1, 0, 2)),
                          bundle(0, switch(top, -1, top, 2**31 - 1), mark(2**63 - 1, 1, "I|1|x")),
                          bundle(1, fields={4: {1: packed([top, top, 5]), 3: packed([1])}}))
        self.assertEqual(self.health(path)["malformed-events"], 4)


class SystemData(TimelineCase):
    def test_power_is_derived_from_energy(self):
        readings = [{1: 3, 2: time_ms, 3: energy} for time_ms,
                    energy in ((1000, 0), (2000, 5000), (2500, 6000))]
        path = self.trace(packet({40: {1: {1: 3, 2: "S2S_VDD_G3D"}, 2: readings}}))
        self.assertEqual(self.counters(path),
                         {"power.rails.gpu": (3, 0, 6000), "power.rails.gpu (power)": (2, 5, 2)})

    def test_each_power_source_numbers_its_own_rails(self):
        path = self.trace(*(packet({40: {1: {2: name}, 3: session}}) for session, name in ((1, "A"), (2, "B"))),
                          *(packet({40: {2: {2: 1, 3: 10 * session}, 3: session}}) for session in (1, 2)))
        self.assertEqual(self.counters(path), {"power.A_uws": (1, 10, 10), "power.B_uws": (1, 20, 20)})

    def test_a_gpu_reading_covers_the_time_before_it_unless_it_says_otherwise(self):
        specs = [{1: 1, 2: "before"}, {1: 2, 2: "after", 11: 2}]
        path = self.trace(packet({52: {1: {1: specs}}}),
                          *(packet({52: {2: [{1: 1, 2: value}, {1: 2, 2: value}]}}, time)
                            for time, value in ((100, 0), (110, 100), (200, 10))))
        self.assertEqual({row["name"]: row["last"] for row in self.rows(path, "counters", "--to", "50ns")},
                         {"before": 10, "after": 100})

    def test_interned_gpu_counters_belong_to_their_sequence(self):
        path = self.trace(*(packet({12: {47: {1: 1, 2: {1: {1: 1, 2: name}}}}, 52: {4: 1, 2: {1: 1, 2: sequence}}},
                                   10, sequence) for sequence, name in ((2, "pixels"), (3, "vertices"))))
        self.assertEqual((self.counters(path), self.health(path)), ({"pixels": (1, 2, 2), "vertices": (1, 3, 3)}, {}))

    def test_the_cpu_time_of_a_process(self):
        path = self.trace(packet({9: {1: {1: 10, 21: 700, 22: 30}}}, 1))
        self.assertEqual(self.counters(path), {"runtime.user_ns": (1, 700, 700), "runtime.kernel_ns": (1, 30, 30)})

    def test_frames_carry_their_jank(self):
        path = self.trace(packet({76: {4: {1: 1, 2: 77, 4: 10, 9: 64 | 128}}}, 10),
                          packet({76: {4: {1: 2, 2: 78, 4: 10, 9: 1}}}, 20),
                          packet({76: {5: {1: 1}}}, 40), packet({76: {5: {1: 2}}}, 45))
        self.assertEqual(self.slices(path), {"77": (1, 30, 30), "78": (1, 25, 25)})
        janky = [totals for name, totals in self.slices(path, "--by", "jank").items()
                 if "App Deadline Missed, Buffer Stuffing" in name]
        self.assertEqual(janky, [(1, 30, 30)])


class AgreesWithTraceProcessor(TimelineCase):
    def paths(self, *public):
        yield KNOWN / "lab-system.pftrace"
        yield KNOWN / "lab-system-deflate.pftrace"
        yield from (self.corpus(f"perfetto/{name}.pftrace") for name in public)

    def test_counters(self):
        sql = """select name, count(*), total(iif(name = 'cpuidle' and value > 1e9, -1, value))
                 from counter join counter_track t on track_id = t.id group by 1"""
        for path in self.paths("system-app-startup", "system-battery", "power-pixel8"):
            counts, sums = Counter(), Counter()
            for row in self.rows(path, "counters"):
                counts[row["name"]] += row["count"]
                sums[row["name"]] += row["sum"]
            reference = [row for row in self.reference(path, sql) if row[0] != "oom_score_adj"]
            self.assertGreater(len(reference), 3)
            for name, count, total in reference:
                self.assertEqual(counts[name], int(count), (path, name))
                self.assertAlmostEqual(sums[name], float(total),
                                       delta=1e-3 + abs(float(total)) * 1e-9, msg=(path, name))

    def test_thread_states(self):
        """trace_processor drops each CPU's first switch, so this starts after the last of those.

        It also ignores sched_wakeup_new, which in the lab's traces is all that tells of a new
        thread's first wait for a CPU.
        """
        for path in self.paths("system-app-startup", "system-battery"):
            compared = [state for state in STATES if state != "runnable" or path.parent != KNOWN]
            low, high, wanted = self.reference_states(path, compared)
            got = Counter()
            for row in self.rows(path, "threads", "--from", f"{low}ns", "--to", f"{high}ns"):
                got.update({(row["tid"], state): row[state] for state in compared})
            self.assertGreater(len(+wanted), 100)
            self.assertEqual((got - wanted, wanted - got), ({}, {}), path)

    def reference_states(self, path, compared):
        """The range since the capture's start, and the time in it of each (tid, state)."""
        names = {"Running": "running", "R": "runnable", "R+": "runnable", "S": "sleeping",
                 "I": "sleeping", "D": "blocked"}
        (edges,) = self.reference(path, """
            select (select int_value from metadata where name = 'tracing_started_ns'),
                   max(first), max(last)
            from (select min(ts) as first, max(ts) as last from sched group by cpu)""")
        start, low, high = map(int, edges)
        totals, ends = Counter(), {}
        for utid, tid, state, time in self.reference(path, """
                select utid, tid, state, ts from thread_state s join thread using (utid)
                order by s.id desc"""):
            if names.get(state) in compared:
                length = min(ends.get(utid, high), high) - max(int(time), low)
                totals[int(tid), names[state]] += max(0, length)
            ends[utid] = int(time)
        return low - start, high - start, totals

    def test_logs(self):
        arguments = [{1: "count", 2: 3}, {1: "who", 4: "me"}]
        path = self.trace(snapshot({REALTIME: 10**18, BOOTTIME: 1000}), process(10, "game"),
                          log(10**18 + 30, "net", "late", 6, tid=11),
                          log(10**18 + 10, "ui", "early", 3),
                          log(10**18 + 20, "am_event", None, None, buffer=2, arguments=arguments))
        reference = self.reference(path, """
            select ts - 1010, tid, tag, replace(trim(msg), char(34), char(39))
            from android_logs join thread using (utid) order by ts""")
        rows = [[str(row["time_ns"]), str(row["tid"]), row["tag"], row["message"].replace('"', "'")]
                for row in self.rows(path, "logs")]
        self.assertEqual(rows, reference)
