"""Small files that ask for much, if a reader is careless. Each function gives a file's bytes."""
import struct

from support import perf_data, trace
from support.trace import message, packed, packet

HUGE = 2**63 - 1
ZSTD_BLOCK_BYTES = 128 << 10


def zstd(start, byte, size):
    """A frame of `start` and then `size` copies of a byte, which takes 4 bytes for each block."""
    def block(kind, length, body):
        return (length << 3 | kind).to_bytes(3, "little") + body

    stored, repeated, last = 0, 2, 1
    return (b"\x28\xb5\x2f\xfd\0\x38" + block(stored, len(start), start)
            + block(repeated, ZSTD_BLOCK_BYTES, byte) * (size // ZSTD_BLOCK_BYTES)
            + block(last, 0, b""))


def joined(make, count):
    return b"".join(map(make, range(1, count + 1)))


def one_sample():
    return trace.timebase() + trace.Stacks().sample(1000, "main")


def pprof(samples, locations, names=("f",), types=1, mappings=None):
    """Function N has name N, and the string after the names is the next."""
    return message({1: [{1: 1, 2: 1}] * types, 2: samples, 3: mappings, 4: locations,
                    5: [{1: n, 2: n} for n in range(1, len(names) + 1)], 6: ["", *names]})


def huge_numbers_in_perfetto():
    pid, stacks = 2**31 - 1, trace.Stacks(sequence=2**32 - 1)
    interned = {5: {1: HUGE, 2: "far"}, 6: {1: HUGE, 2: HUGE, 4: HUGE}, 7: {1: HUGE, 2: HUGE}}
    return (trace.process(pid, "game") + trace.timebase(sequence=stacks.sequence)
            + stacks.sample(1, "main", pid=pid, cpu=2**32 - 1)
            + packet({12: interned, 66: {2: pid, 3: pid, 4: HUGE}}, HUGE - 1, stacks.sequence)
            + trace.thread_track(HUGE, pid, pid) + trace.span(1, HUGE - 1, HUGE, "long")
            + trace.bundle(2**32 - 1, trace.switch(5, 0, 0, pid))
            + trace.bundle(4000, trace.switch(5, 0, 0, pid), trace.switch(HUGE - 1, pid, 1, 0))
            + trace.Stacks(sequence=9).dump(HUGE - 1, {"main": (HUGE, 0, HUGE, 0)}, pid=pid))


def huge_numbers_in_perf():
    recording = perf_data.Recording()
    recording.map(1, 2**31 - 1, "/app", 0x1000, 2**62)
    recording.sample(2, 2**31 - 1, 2**61, period=HUGE)
    recording.sample(HUGE, (2**31 - 1, 2**31 - 2), 2**61, period=HUGE)
    return recording.as_file()


def huge_numbers_in_studio():
    records = [{1: {1: HUGE, 2: 2**31 - 1, 3: {1: HUGE, 2: 2**32 - 1, 3: 2**31 - 1}, 4: HUGE}},
               {3: {1: 2**32 - 1, 2: "/app", 3: "main"}}, {5: {1: "cpu-clock"}}]
    return b"SIMPLEPERF\1\0" + b"".join(
        struct.pack("<I", len(body)) + body for body in [*map(message, records), b""])


def huge_numbers_in_pprof():
    return pprof({1: HUGE, 2: HUGE}, {1: HUGE, 2: HUGE, 4: {1: 1, 2: HUGE}}, mappings={1: HUGE})


def huge_numbers_in_perf_script():
    return b"".join(b"app 2147483647/2147483647 [2147483647] %d.000000: 5 cycles: 1 main (/app)\n"
                    % time for time in (0, 9_000_000_000))


def one_deep_stack(count):
    stacks = trace.Stacks()
    first = stacks.sample(1, ";".join(["a", "b", "c"] * (count // 3)))
    return trace.timebase() + first + joined(
        lambda n: packet({66: {2: 10, 3: 10, 4: 1}}, n + 1), count)


def one_deep_stack_that_lacks_a_frame(count):
    interned = {6: {1: 1, 4: 16}, 7: {1: 1, 2: [1] * count + [2]}}
    return one_sample() + packet({12: interned}) + joined(
        lambda n: packet({66: {2: 10, 3: 10, 4: 1}}, n), count)


def one_deep_stack_interned_again_and_again(count):
    interned = packet({12: {6: {1: 1, 4: 16}, 7: {1: 1, 2: packed([1] * 1000)}},
                       66: {2: 10, 3: 10, 4: 1}}, 5, flags=trace.STATE_CLEARED)
    return trace.timebase() + trace.deflated(interned * 100) * (count // 1000)


def one_deep_stack_in_many_dumps(count):
    stacks = trace.Stacks()
    first = stacks.dump(1, {";".join(["a", "b"] * (count // 2)): (1, 0, 1, 0)})
    return first + joined(lambda n: packet(
        {37: {5: {1: 10, 2: {1: 1, 2: n, 5: n}, 9: n + 1}, 7: n}}, n + 1), count)


def one_deep_stack_in_many_threads(count):
    first = trace.Stacks().sample(1, ";".join(["a", "b"] * (count // 2)))
    return trace.timebase() + first + joined(
        lambda n: packet({66: {2: n, 3: n, 4: 1}}, n + 1), count)


def one_long_name_in_many_frames(count):
    return pprof([{1: n, 2: 1} for n in range(1, count + 1)],
                 [{1: n, 4: {1: 1, 2: n}} for n in range(1, count + 1)], ["n" * (4 << 20)])


def one_long_name_in_many_perfetto_frames(count):
    interned = {5: {1: 1, 2: "n" * (4 << 20)}, 6: [{1: n, 2: 1, 4: n} for n in range(1, count)],
                7: {1: 1, 2: list(range(1, count))}}
    return trace.timebase() + packet({12: interned, 66: {2: 10, 3: 10, 4: 1}}, 1)


def one_long_name_in_many_slices(count):
    return (trace.track(1, "work") + packet({12: {2: {1: 1, 2: "n" * (4 << 20)}}})
            + joined(lambda n: packet({11: {9: trace.INSTANT, 11: 1, 10: 1}}, n), count))


def one_long_argument_in_many_slices(count):
    return (trace.track(1, "work") + packet({12: {29: {1: 1, 2: "n" * (4 << 20)}}}) + joined(
        lambda n: packet({11: {9: trace.INSTANT, 11: 1, 23: "a",
                               4: [{10: "n", 4: n}, {10: "text", 17: 1}]}}, n), count))


def one_long_category_in_many_slices(count):
    return (trace.track(1, "work") + packet({12: {1: {1: 1, 2: "n" * (4 << 20)}}})
            + joined(lambda n: packet({11: {9: trace.INSTANT, 11: 1, 23: "a", 3: 1}}, n), count))


def one_long_name_in_many_counters(count):
    return one_sample() + packet({12: {2: {1: 1, 2: "n" * (4 << 20)}}}) + joined(
        lambda n: packet({11: {10: 1, 4: {10: f"k{n}", 4: 1}, 6: {2: ord("C")}}}, n), count)


def one_long_path_in_many_mappings(count):
    interned = {17: {1: 1, 2: "p" * (4 << 20)}, 19: [{1: n, 7: 1} for n in range(1, count)]}
    return one_sample() + packet({12: interned})


def one_long_path_in_many_frames(count):
    return pprof([{1: n, 2: 1} for n in range(1, count + 1)],
                 [{1: n, 2: 1, 3: n} for n in range(1, count + 1)], ["p" * (4 << 20)],
                 mappings={1: 1, 5: 1})


def many_inlined_calls_in_a_recursion(count):
    return pprof({1: packed([1] * count), 2: 1}, {1: 1, 4: [{1: 1}] * count})


def many_modules(count):
    return pprof([{1: n, 2: 1} for n in range(1, count + 1)],
                 [{1: n, 2: n, 3: 16} for n in range(1, count + 1)],
                 [f"/absent/{n}.so" for n in range(count)],
                 mappings=[{1: n, 5: n} for n in range(1, count + 1)])


def many_sample_types(count):
    return pprof([{1: n, 2: packed([1] * 256)} for n in range(1, count // 50)],
                 [{1: n, 3: n} for n in range(1, count)], types=256)


def many_events_in_perf_script(count):
    return joined(lambda n: b"app 1 1.%06d: 5 event%d: 1 f%d (/app)\n" % (n, n, n), count)


def many_events_in_studio(count):
    records = [{5: {1: ["event"] * count}},
               *({1: {1: n, 2: 1, 3: {1: n, 3: -1}, 4: 1, 5: n}} for n in range(count))]
    return b"SIMPLEPERF\1\0" + b"".join(
        struct.pack("<I", len(body)) + body for body in [*map(message, records), b""])


def many_events_in_perf(count):
    recording = perf_data.Recording(*[perf_data.CPU_CLOCK] * 4096)
    for n in range(count):
        recording.sample(n, n + 1, n, event=n % 4096)
    return recording.as_file()


def many_forks_of_many_mappings(count):
    """Each child maps more: in a gap, or over half of what it inherited."""
    recording = perf_data.Recording()
    for n in range(1, count + 1):
        recording.map(1, 1, "/app", n << 16, 0x1000)
    for n in range(2, count + 2):
        recording.fork(n, n, 1)
        recording.map(n, n, "/plugin", (n << 16) + 0x2000, 0x1000 if n % 2 else count << 15)
        recording.sample(n, n, (n << 16) + 0x2000, (1 << 16) + 1)
    return recording.as_file()


def many_tracks(count):
    return joined(lambda n: trace.track(n, f"t{n}") + trace.span(n, n + 1, n, "a"), count)


def many_tracks_in_a_chain(count):
    return joined(lambda n: trace.track(n, "t", parent=n + 1) + trace.span(n, n + 1, n, "a"), count)


def many_counters(count):
    return joined(lambda n: trace.track(n, f"t{n}", counter={})
                  + trace.event(n, trace.COUNTER, n, value=n), count)


def many_lanes(count):
    return trace.track(1, "t1") + joined(lambda n: trace.event(n, trace.BEGIN, 1, "a"), count)


def many_overlapping_slices(count):
    return trace.bundle(0, *(trace.mark(n, 10, f"S|10|load|{n}") for n in range(1, count)),
                        *(trace.mark(count + n, 10, f"F|10|load|{n}") for n in range(1, count)))


def many_slices_in_falling_time(count):
    return trace.track(1, "t") + joined(
        lambda n: trace.span(2 * (count - n) + 1, 2 * (count - n) + 2, 1, "a"), count)


def many_processes(count):
    return joined(lambda n: trace.process(n, f"p{n}") + trace.thread_track(n, n, n)
                  + trace.span(n, n + 1, n, "a"), count)


def many_heaps(count):
    stacks = trace.Stacks()
    return joined(lambda n: stacks.dump(n, {"main": (n, 0, 1, 0)}, pid=n, heap=f"h{n}"), count)


def many_empty_dumps_after_a_large_one(count):
    stacks = trace.Stacks()
    return (stacks.dump(1, {f"f{n}": (8, 0, 1, 0) for n in range(count)})
            + joined(lambda n: stacks.dump(n + 1, {}), count))


def many_findings_and_facts(count):
    return one_sample() + joined(lambda n: packet(
        {1789: {1: {1: f"id{n}", 2: f"m{n}", 4: 1}, 2: {1: f"k{n}", 2: "v"}}}), count)


def many_clocks(count):
    return one_sample() + joined(
        lambda n: trace.snapshot({trace.BOOTTIME: count - n, 128 + n: n, 129 + n: n, 3: count - n})
        + packet({66: {2: 10, 3: 10, 4: 1}}, n, clock=128 + n), count)


def many_writers(count):
    return one_sample() + joined(
        lambda n: packet({12: {2: {1: 1000, 2: "a"}, 5: {1: 1000, 2: "a"}}}, sequence=n + 2), count)
