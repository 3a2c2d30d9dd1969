"""The rules of perf.data, each on a recording small enough to work out by hand."""
import struct

from support import perf_data as perf
from support.case import Case
from support.perf_data import Recording, record, words


class RecordsCase(Case):
    def save(self, recording):
        return self.write("perf.data", recording.as_file())

    def stacks(self, recording, *query):
        return self.folded(self.save(recording), *query)


class LinuxRecords(RecordsCase):
    def test_records_apply_in_order_of_time_across_rounds(self):
        recording = Recording()
        recording.map(10, 7, "/no/old", 0x1000, 0x1000)
        recording.sample(30, 7, 0x1010)
        recording.end_round()
        recording.map(20, 7, "/no/new", 0x1000, 0x1000)
        recording.sample(15, 7, 0x1020)
        recording.end_round()
        expected = {"new+0x10": 1, "old+0x20": 1}
        self.assertEqual(self.stacks(recording), expected)
        self.assertEqual(self.folded(self.write("pipe", recording.as_pipe())), expected)

    def test_tracing_data_may_follow_its_record_or_be_inside_it(self):
        for data in record(66, words(64)) + bytes(64), record(66, words(60) + bytes(56)):
            recording = Recording()
            recording.records.append(data)
            recording.map(1, 7, "/no/app", 0x1000, 0x1000)
            recording.sample(2, 7, 0x1010)
            self.assertEqual(self.stacks(recording), {"app+0x10": 1})

    def test_a_mapping_splits_the_one_below_it(self):
        recording = Recording()
        recording.map(1, 7, "/no/wide", 0x1000, 0x3000, offset=0x100)
        recording.map(2, 7, "/no/hole", 0x2000, 0x1000)
        recording.sample(3, 7, 0x1010, 0x2021, 0x3031)
        self.assertEqual(self.stacks(recording), {"wide+0x2130;hole+0x20;wide+0x110": 1})

    def test_fork_copies_mappings_and_exec_drops_them(self):
        recording = Recording()
        recording.name(1, 7, "shell")
        recording.map(2, 7, "/no/shell", 0x1000, 0x1000)
        recording.fork(3, 8, 7)
        recording.map(4, 7, "/no/later", 0x1000, 0x1000)
        recording.sample(5, 8, 0x1001)
        recording.name(6, 8, "tool", is_exec=True)
        recording.sample(7, 8, 2**63, perf.CONTEXT_USER, 0x1002, mode=perf.KERNEL)
        recording.sample(8, 8, 0x1003)
        self.assertEqual(self.stacks(recording, "--process", "tool"), {
            "shell+0x1": 1, "shell+0x2;[kernel.kallsyms]+0x8000000000000000": 1, "[unknown]": 1})

    def test_threads_outlive_the_main_one_and_pids_are_reused(self):
        recording = Recording()
        recording.map(1, 7, "/no/first", 0x1000, 0x1000)
        recording.fork(2, (7, 8), 7)
        recording.exit(3, 7)
        recording.map(4, 9, "/no/second", 0x1000, 0x1000)
        for pid in range(1000, 1600):
            recording.fork(pid, pid, 9)
            recording.exit(pid, pid)
        recording.sample(2000, (7, 8), 0x1001)
        recording.exit(2001, (7, 8))
        recording.fork(2002, 7, 9)
        recording.sample(2003, 7, 0x1002)
        self.assertEqual(self.stacks(recording), {"first+0x1": 1, "second+0x2": 1})

    def test_events_are_kept_apart_and_the_busy_one_opens(self):
        recording = Recording(perf.PAGE_FAULTS, perf.CPU_CYCLES, perf.CPU_CYCLES, perf.TRACEPOINT)
        recording.name_events("faults", "cycles:u", "cycles:k", "sched:sched_wakeup")
        for time, (event, period) in enumerate([(0, 5), (1, 10), (1, 30), (2, 7), (3, 1)], 1):
            recording.sample(time, 7, 0x1000, event=event, period=period)
        path = self.save(recording)
        self.assertEqual(self.totals(path), {"samples": 2, "page-faults": 5, "cycles:u": 40,
                                             "cycles:k": 7, "sched:sched_wakeup": 1})
        self.assertEqual(self.json("report", path, "--view", "top")["metric"], "cycles:u")

    def test_a_group_weighs_each_member_by_its_change(self):
        with_id, group = 4, 8
        recording = Recording(perf.CPU_CLOCK, perf.PAGE_FAULTS, fields=perf.READ,
                              read_format=with_id | group)
        for time, (clock, faults) in enumerate([(100, 3), (250, 3), (300, 9)], 1):
            recording.sample(time, 7, 0x1000, counters=words(2, clock, 100, faults, 101))
        self.assertEqual(self.totals(self.save(recording)),
                         {"samples": 3, "cpu-clock": 300, "page-faults": 9})

    def test_threads_that_inherit_a_group_count_apart(self):
        with_id, group = 4, 8
        recording = Recording(fields=perf.READ, read_format=with_id | group, flags=perf.INHERIT)
        for time, (thread, clock) in enumerate([(7, 100), (8, 100), (7, 200), (8, 150)], 1):
            recording.sample(time, (7, thread), 0x1000, counters=words(1, clock, 100))
        self.assertEqual(self.totals(self.save(recording)), {"samples": 4, "cpu-clock": 350})

    def test_where_the_interrupt_of_a_precise_sample_came_is_no_frame(self):
        recording = Recording(flags=perf.PRECISE)
        recording.map(1, 7, "/no/a", 0x1000, 0x1000)
        recording.sample(2, 7, 0x1008, 0x1031, ip=0x1001)
        recording.sample(3, 7, perf.CONTEXT_KERNEL, 2**63, perf.CONTEXT_USER, 0x1008, 0x1031,
                         ip=0x1001)
        self.assertEqual(self.stacks(recording), {"a+0x30;a+0x1": 2})

    def broken_stacks(self, recording):
        return {finding["message"]: finding["count"]
                for finding in self.json("info", self.save(recording))["health"]
                if finding["id"] == "broken-stacks"}

    def test_chains_that_plainly_lack_callers_are_counted(self):
        for chain, cause in [([0x1001] * 126, None), ([0x1001] * 127, "perf_event_max_stack"),
                             ([0x1001], "frame pointers"), ([0x1001, 0x9000], "frame pointers")]:
            recording = Recording()
            recording.map(1, 7, "/no/a", 0x1000, 0x1000)
            recording.sample(2, 7, *chain)
            found = self.broken_stacks(recording)
            self.assertEqual([(cause in message, count) for message, count in found.items()],
                             [(True, 1)] if cause else [])

    def test_a_copy_that_ends_early_is_counted_with_its_cause(self):
        registers = words(2, 0x8010, 0x8000, 0x1001)
        for room, used, cause in (16, 0, "in memory"), (24, 16, "in memory"), (16, 16, "deeper"):
            recording = Recording(fields=perf.REGISTERS | perf.STACK)
            recording.features[perf.ARCHITECTURE] = struct.pack("<I8s", 8, b"x86_64")
            recording.map(1, 7, "//anon", 0x1000, 0x1000)
            tail = registers + words(room) + bytes(room) + words(used)
            recording.sample(2, 7, 2**63, mode=perf.KERNEL, tail=tail)
            recording.sample(3, 7, 0x1001, tail=tail)
            self.assertEqual([(cause in message, count) for message, count
                              in self.broken_stacks(recording).items()], [(True, 2)])

    def test_a_branch_call_stack_gives_the_callers(self):
        recording = Recording(fields=perf.BRANCH_STACK, branch_type=1 << 11)
        recording.map(1, 7, "/no/a", 0x1000, 0x1000)
        recording.sample(2, 7, 0x1001, tail=words(2, 0x1020, 0x1000, 0, 0x1030, 0x1018, 0))
        self.assertEqual(self.stacks(recording), {"a+0x30;a+0x20;a+0x1": 1})

    def test_losses_are_counted_once(self):
        recording = Recording()
        recording.sample(1, 7, 0x1000)
        recording.add(2, words(100, 40), time=2)
        recording.add(13, words(40))
        self.assertEqual(self.health(self.save(recording))["perf-records-lost"], 40)

    def test_data_beyond_a_record_is_skipped(self):
        recording = Recording()
        recording.records += [record(66, words(24)) + bytes(24),
                              record(71, words(300000, 0, 0, 0, 0)) + bytes(300000), record(999)]
        recording.sample(1, 7, 0x1000)
        path = self.write("pipe", recording.as_pipe())
        self.assertEqual(self.totals(path)["samples"], 1)
        self.assertEqual(self.health(path), {"not-decoded": 1})

    def test_damage_keeps_what_came_before(self):
        recording = Recording()
        recording.sample(1, 7, 0x1000)
        recording.records += [record(9, words(100, 1, 2, 3, 4, 5, 2**61)), record(10), bytes(8)]
        recording.sample(2, 7, 0x1000)
        path = self.save(recording)
        self.assertEqual(self.totals(path)["samples"], 1)
        self.assertEqual(self.health(path),
                         {"perf-samples-skipped": 1, "perf-records-skipped": 1, "truncated": 1})

    def test_a_cut_file_opens_with_what_it_has(self):
        recording = Recording()
        recording.name_events("cpu-clock")
        for time in range(1, 4):
            recording.sample(time, 7, 0x1000)
        whole = recording.as_file()
        data_end = sum(struct.unpack_from("<QQ", whole, 40))
        for content, samples in (whole[:-1], 3), (whole[:data_end - 1], 2), (
                recording.as_pipe()[:-1], 2):
            path = self.write("cut", content)
            self.assertEqual(self.totals(path)["samples"], samples)
            self.assertIn("truncated", self.health(path))

    def test_unreadable_files_name_the_cause(self):
        recording = Recording()
        recording.sample(1, 7, 0x1000)
        whole = recording.as_file()
        for content, cause in [(whole[:50], "header"), (whole[:120], "events"),
                               (whole[:-1], "cut short"), (b"2ELIFREP" + whole[8:], "big-endian"),
                               (recording.as_pipe()[:16], "events"),
                               (b"SIMPLEPERF\2\0" + bytes(4), "version 2")]:
            self.assertIn(cause, self.stacktop("info", self.write("bad", content), status=1).stderr)

    def test_a_file_of_this_host_is_not_taken_on_its_path_alone(self):
        program = self.compile("perf_workload.c", "-pthread")
        recording = Recording()
        recording.map(1, 7, str(program), 0x10000, 0x10000)
        for address in range(0x10000, 0x12000, 16):
            recording.sample(2, 7, address)
        self.assertNotIn("main", self.top(self.save(recording)))
        self.assertIn("main", self.top(self.save(recording), "--symbols", program))


class SimpleperfRecords(RecordsCase):
    def test_embedded_symbols_follow_the_segment_of_an_lld_file(self):
        recording = Recording()
        recording.features[perf.FILES] = perf.listed_file(
            "/data/app/base.apk!/lib/x86/liba.so", [("caller", 0x5000, 16), ("leaf", 0x5010, 16)],
            code_address=0x5000, code_offset=0x4000)
        recording.map(0, 7, "/data/app/base.apk!/lib/x86/liba.so", 0x70000, 0x2000, offset=0x3000)
        recording.features[perf.INITIAL_MAPPINGS] = recording.records.pop()
        recording.sample(1, 7, 0x71020, 0x71010, 0x71000)
        self.assertEqual(self.stacks(recording), {"caller;leaf;liba.so+0x5020": 1})

    def test_a_split_record_is_joined(self):
        symbols = "".join(f"{0xc0000000 + 16 * i:x} T function_{i}\n" for i in range(6000)).encode()
        size = 12 + len(symbols)
        whole = struct.pack("<IHHI", 32769, size >> 16, size & 0xffff, len(symbols)) + symbols
        recording = Recording()
        recording.features[perf.META_INFO] = perf.meta_info(clockid="monotonic")
        recording.records += [record(32772, whole[i:i + 65527]) for i in range(0, size, 65527)]
        recording.records.append(record(32773))
        recording.sample(1, 7, 0xc0000000 + 16 * 5998, mode=perf.KERNEL)
        self.assertEqual(self.stacks(recording), {"function_5998": 1})

    def test_interpreter_frames_are_hidden_by_simpleperfs_rules(self):
        art, dex, jit = "/apex/lib64/libart.so", "/data/base.vdex", "/data/x_jit_app_cache:0-9"
        recording = Recording()
        recording.features[perf.FILES] = (
            perf.listed_file(art, [("gc", 0, 1), ("interpret", 1, 1), ("art_jni_trampoline", 2, 1),
                                   ("Method_invoke", 3, 1)])
            + perf.listed_file(dex, [("a.B.run", 0, 1)], kind=perf.DEX)
            + perf.listed_file(jit, [("void a.B.run(int)", 0x3000, 1), ("a.B.hot", 0x3001, 1)]))
        recording.map(0, 7, art, 0x1000, 0x100)
        recording.map(0, 7, dex, 0x2000, 0x100, protection=1)
        recording.map(0, 7, jit, 0x3000, 0x100, protection=0x4005)
        recording.sample(1, 7, 0x1000, 0x1001)
        recording.sample(2, 7, 0x1001, 0x3001, 0x3000, 0x1001, 0x2000, 0x1001)
        recording.sample(3, 7, 0x1000, 0x1003, 0x1002, 0x2000)
        self.assertEqual(self.stacks(recording),
                         {"interpret;gc": 1, "a.B.run;a.B.hot": 1, "a.B.run;Method_invoke": 1})
        self.assertIn("a.B.run;art_jni_trampoline;Method_invoke;gc",
                      self.stacks(recording, "--show-interpreter"))
        self.assertEqual(self.top(self.save(recording))["a.B.hot"]["module"], "[JIT app cache]")

    def test_a_wait_lasts_until_the_thread_runs_again(self):
        recording = Recording(perf.CPU_CLOCK, perf.TRACEPOINT)
        recording.features[perf.META_INFO] = perf.meta_info(
            trace_offcpu="true", event_type_info="cpu-clock:u,1,0\nsched:sched_switch,2,91",
            record_stat="userspace_lost_samples=4,userspace_truncated_stack_samples=5")
        recording.sample(100, 7, 0x1000, event=1)
        recording.add(14, b"", time=101, task=7, misc=1 << 13)
        recording.add(14, b"", time=400, task=7)
        recording.sample(500, 7, 0x1000, event=1)
        recording.sample(520, 7, 0x1000, period=250)
        recording.sample(600, 7, 0x1000, event=1)
        path = self.save(recording)
        self.assertEqual(self.totals(path), {"samples": 1, "cpu-clock": 250, "off-cpu": 320})
        self.assertEqual(self.health(path),
                         {"unfinished-waits": 1, "perf-records-lost": 4, "broken-stacks": 5})
