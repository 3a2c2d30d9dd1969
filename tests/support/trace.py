"""Builds small Perfetto traces. Each function gives bytes, and a trace is its packets joined:

    stacks = Stacks()
    data = process(10, "game") + timebase() + stacks.sample(1000, "main;draw", pid=10)

Field numbers are those of proto/trace*.proto.
"""
import csv
import io
import struct
import subprocess
import zlib

from support.case import Case

REALTIME, MONOTONIC, MONOTONIC_COARSE, MONOTONIC_RAW, BOOTTIME = 1, 3, 4, 5, 6
STATE_CLEARED, NEEDS_STATE = 1, 2
BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
RUNNABLE, SLEEPING, BLOCKED, EXITED = 0, 1, 2, 0x10


def varint(value):
    value &= 2**64 - 1
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes([*out, value])


def field(number, value):
    """An int is a varint, a float a double, a dict a message, a list repeats, None is absent."""
    if value is None:
        return b""
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 1) + struct.pack("<d", value)
    if isinstance(value, dict):
        value = message(value)
    body = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(body)) + body


def message(fields):
    return b"".join(field(number, value) for number, value in fields.items())


def packed(values):
    return b"".join(map(varint, values))


def packet(fields, time=None, sequence=2, flags=None, clock=None):
    return field(1, {8: time, 58: clock, 13: flags, **fields, 10: sequence})


def deflated(packets):
    return packet({50: zlib.compress(packets)})


def snapshot(times):
    """A clock snapshot, from the time of each clock id."""
    return packet({6: {1: [{1: clock, 2: time} for clock, time in times.items()]}}, sequence=1)


def process(pid, name, threads=None):
    """`threads` gives the name of each tid."""
    members = [{1: tid, 2: thread, 3: pid} for tid, thread in (threads or {}).items()]
    return packet({2: {1: {1: pid, 3: name}, 2: members}}, sequence=1)


def timebase(frequency=1000, counter=1, name=None, period=None, sequence=2):
    """Starts a sequence of perf samples; counter 1 is the CPU's clock."""
    rate = {1: period} if period else {2: frequency}
    return packet({59: {12: {1: {**rate, 4: counter, 10: name}}}}, None, sequence, STATE_CLEARED)


class Stacks:
    """A sequence that interns stacks, written as "root;...;leaf", with their first use.

    A frame's address is 16 times its id, and ids count from 1 in the order of first use.
    """

    def __init__(self, module="/lib/libapp.so", build_id=b"\x01" * 20, sequence=2):
        self.sequence, self.frames, self.stacks, self.dump_count = sequence, {}, {}, 0
        parts = module.strip("/").split("/")
        self.unsent = message({16: {1: 1, 2: build_id},
                               17: [{1: iid, 2: part} for iid, part in enumerate(parts, 1)],
                               19: {1: 1, 2: 1, 7: list(range(1, len(parts) + 1))}})

    def intern(self, stack):
        for name in stack.split(";"):
            if name not in self.frames:
                iid = self.frames[name] = len(self.frames) + 1
                self.unsent += message({5: {1: iid, 2: name},
                                        6: {1: iid, 2: iid, 3: 1, 4: iid * 16}})
        if stack not in self.stacks:
            iid = self.stacks[stack] = len(self.stacks) + 1
            self.unsent += field(7, {1: iid, 2: [self.frames[name] for name in stack.split(";")]})
        return self.stacks[stack]

    def packet(self, fields, time=None):
        """A packet that carries what was interned since the last one."""
        interned, self.unsent = self.unsent or None, b""
        return packet({12: interned, **fields}, time, self.sequence)

    def sample(self, time, stack, pid=10, tid=None, cpu=0, count=None):
        sample = {1: cpu, 2: pid, 3: tid or pid, 4: self.intern(stack), 5: 2, 6: count}
        return self.packet({66: sample}, time)

    def dump(self, time, totals, pid=10, heap="libc.malloc", continued=False, flags=None):
        """A heap dump, from the running (allocated, freed, allocations, frees) of each stack."""
        samples = [dict(zip((1, 2, 3, 5, 6), (self.intern(stack), *numbers)))
                   for stack, numbers in totals.items()]
        dump = {1: pid, 2: samples, 9: time, 11: heap, 12: 4096, 13: 4096, **(flags or {})}
        self.dump_count += 1
        return self.packet({37: {5: dump, 6: continued, 7: self.dump_count - 1}}, time)


def thread_track(uuid, pid, tid, name=None):
    return packet({60: {1: uuid, 4: {1: pid, 2: tid, 5: name}}})


def track(uuid, name, parent=None, counter=None):
    """`counter` holds the fields of a counter's descriptor, and may be empty."""
    return packet({60: {1: uuid, 2: name, 5: parent, 8: counter}})


def event(time, kind, uuid, name=None, arguments=None, category=None, value=None, sequence=2):
    """A track event. Arguments are texts or integers, by name."""
    annotations = [{10: key, 6 if isinstance(item, str) else 4: item}
                   for key, item in (arguments or {}).items()]
    return packet({11: {9: kind, 11: uuid, 23: name, 22: category, 4: annotations, 30: value}},
                  time, sequence)


def span(start, end, uuid, name, **options):
    return event(start, BEGIN, uuid, name, **options) + event(end, END, uuid)


def bundle(cpu, *events, fields=None):
    """Kernel events of one CPU, from the four functions below."""
    return packet({1: {1: cpu, 2: list(events), **(fields or {})}}, sequence=3)


def kernel_event(time, tid, number, fields):
    return {1: time, 2: tid, number: fields}


def switch(time, leaving, state, arriving):
    return kernel_event(time, leaving, 4, {1: f"t{leaving}", 2: leaving, 4: state,
                                           5: f"t{arriving}", 6: arriving})


def waking(time, waker, woken):
    return kernel_event(time, waker, 20, {1: f"t{woken}", 2: woken})


def mark(time, tid, text):
    return kernel_event(time, tid, 3, {2: text + "\n"})


def log(time, tag, text, priority=4, pid=10, tid=None, buffer=0, arguments=None):
    """An Android log line. Its time is on the real-time clock, so the trace needs a snapshot."""
    line = {1: buffer, 2: pid, 3: tid or pid, 5: time, 6: tag, 7: priority, 8: text, 9: arguments}
    return packet({39: {1: line}}, sequence=4)


def query(program, path, sql):
    """The rows that trace_processor_shell gives, as lists of texts."""
    done = subprocess.run([program, "query", path, sql], capture_output=True, check=True,
                          encoding="utf-8", errors="replace", timeout=120)
    return [row for row in csv.reader(io.StringIO(done.stdout)) if row][1:]


class TraceCase(Case):
    def trace(self, *packets):
        return self.write("test.pftrace", b"".join(packets))

    def rows(self, path, view, *options):
        return self.json("report", path, "--view", view, "--limit", 0, *options)["rows"]

    def reference(self, path, sql):
        return query(self.need("trace_processor_shell"), path, sql)
