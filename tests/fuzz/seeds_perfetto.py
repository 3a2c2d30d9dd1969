"""The Perfetto fuzzer's first inputs. Each kind of packet is in one, since chance seldom finds
fields that mean something only together."""
import re

from support import hostile, trace
from support.case import KNOWN
from support.trace import kernel_event, packed, packet

START = (trace.snapshot({trace.BOOTTIME: 100, trace.REALTIME: 5000, trace.MONOTONIC: 50})
         + trace.process(10, "game", {11: "render"}))


def recorded():
    """With other build ids: reading this machine's libc would take nearly all of each run."""
    for path in sorted(KNOWN.glob("*.pftrace")):
        yield re.sub(rb"(?s)(?<=\x12\x14).{20}", lambda id: id[0][::-1], path.read_bytes()[:8000])


def stacks():
    cpu = trace.Stacks()
    yield (trace.timebase() + cpu.sample(1000, "main;draw", count=5)
           + cpu.sample(2000, "main;_Z4waiti", tid=11, count=9)
           + packet({54: {1: [1, 2], 2: [5, 7]}}, 3000)
           + packet({61: {1: "/lib/libapp.so", 2: "01" * 20,
                          3: {1: 16, 2: [{1: "inner", 2: "a.c", 3: 4}, {1: "main"}]}}}))
    heap = trace.Stacks()
    yield b"".join(
        heap.dump(time, {"main;load;malloc": (time * 9, time, time, 1), "main;new": (8, 8, 1, 1)})
        for time in (1000, 2000, 3000))
    java = trace.Stacks("/data/app/com.game-1/base.apk")
    methods = [{1: "a", 2: "tick", 3: 1, 4: 4, 5: 10, 6: 13}, {1: "a", 2: "other.Scene.add"}]
    yield (trace.timebase() + java.sample(1000, "x.y.a;x.y.b")
           + packet({64: {1: "com.game", 3: {1: "x.y", 2: "com.game.Scene", 4: methods}}}))
    general = trace.Stacks()
    yield (packet({135: {1: {2: 10, 3: 11}, 5: {1: [{1: "main"}]}, 9: {2: "wall", 3: 1}, 11: 7}}, 200)
           + packet({12: {48: {1: 1, 2: 10}, 49: {1: 1, 2: 3}, 50: {1: 1, 2: "size", 3: 4, 5: 8}}})
           + general.packet({135: {2: 1, 4: 1, 6: general.intern("main;draw"), 10: 1}}, 300))


def track_events():
    tracks = (trace.thread_track(1, 10, 11) + trace.track(2, "work", parent=1)
              + trace.track(3, "level", counter={}))
    events = (tracks + trace.event(200, trace.BEGIN, 1, "frame")
              + trace.span(300, 400, 1, "draw", arguments={"name": "a", "size": 3}, category="gfx")
              + trace.event(500, trace.END, 1) + trace.span(250, 900, 2, "load")
              + trace.event(600, trace.INSTANT, 2, "mark")
              + trace.event(300, trace.COUNTER, 3, value=4)
              + trace.event(700, trace.COUNTER, 3, value=9))
    yield events
    yield trace.deflated(events)
    yield packet({133: hostile.zstd(events, b"", 0)})
    interned = {**{kind: {1: 1, 2: "subject"} for kind in (1, 2, 3, 20, 29)},
                4: {1: 1, 2: "a.c", 3: "main", 4: 7}}
    arguments = [{1: 1, 17: 1}, {10: "map", 11: {10: "key", 12: [{5: 1.5}, {2: 1}]}},
                 {10: "old", 8: {2: "key", 3: {4: [{5: 1}, {8: "text"}]}}}]
    yield (tracks + packet({12: interned, 59: {11: {11: 1, 31: 3}}}, flags=trace.STATE_CLEARED)
           + packet({11: {3: 1, 4: arguments, 5: {1: 1}, 9: trace.BEGIN, 10: 1, 12: 5, 34: 1}}, 200)
           + packet({11: {9: trace.INSTANT, 21: {1: 1, 2: 1, 3: 4}, 45: 3, 46: 0.5}}, 300))
    yield (packet({43: {1: 10, 6: "game"}}) + packet({44: {1: 10, 2: 11, 5: "render", 6: 1}})
           + b"".join(packet({11: {1: 1, 23: "load", 6: {2: ord(phase), 3: 2, 10: 7, 7: "scope"}}})
                      for phase in "BXiEbneSTFC"))


def kernel_events():
    marks = ["B|10|draw", "C|10|level|7", "S|10|load|3", "E|10", "F|10|load|3", "I|10|now"]
    yield (trace.bundle(0, trace.switch(200, 0, trace.RUNNABLE, 10),
                        *(trace.mark(300 + i, 10, text) for i, text in enumerate(marks)),
                        trace.waking(400, 10, 11), trace.switch(500, 10, trace.BLOCKED, 11))
           + trace.log(5300, "game", "started"))
    events = [(11, {1: 900, 2: 0}), (13, {1: 1, 2: 0}), (113, {1: "timekeeping_freeze", 3: 1}),
              (235, {1: 12, 2: "child"}), (236, {1: 12, 3: "renamed"}), (240, {2: 12}),
              (235, {1: 12, 2: "again"}), (313, {1: 1, 2: 4096, 3: 1}), (332, {1: 0, 2: 500}),
              (340, {2: 10, 3: 64})]
    compact = {1: packed([400, 5]), 2: packed([1, 0]), 3: packed([10, 11]), 5: "game",
               6: packed([0, 0]), 7: packed([402]), 8: packed([11]), 11: packed([0])}
    yield (trace.bundle(0, *(kernel_event(200 + i, 10, *event) for i, event in enumerate(events)))
           + trace.bundle(0, fields={3: 1, 4: compact})
           + b"".join(packet({34: {1: phase, 2: {1: 0, 3: phase}, 6: "a/b"}}) for phase in (1, 2)))


def counters():
    yield packet({38: {1: 900, 3: -40}}, 200) + packet({38: {1: 800, 3: -50}}, 900)
    yield b"".join(packet({7: {1: {1: 2, 2: time}, 11: time, 17: time}}, time)
                   + packet({9: {1: {1: 10, 3: time}}}, time)
                   + packet({40: {1: {1: 1, 2: "cpu"}, 2: {1: 1, 2: time, 3: time}}}, time)
                   + packet({52: {1: {1: {1: 1, 2: "busy"}}, 2: {1: 1, 2: time}}}, time)
                   for time in (200, 300))


def descriptions():
    yield b"".join(packet({76: {kind: {1: kind, 2: 7, 3 if kind < 3 else 4: 10}}}, 200)
                   + packet({76: {5: {1: kind}}}, 300) for kind in range(1, 5))
    yield (packet({1789: {1: {1: "samples-lost", 2: "Why.", 3: 2, 4: 5}, 2: {1: "host", 2: "lab"}}})
           + packet({35: {1: {3: 2, 18: 1}, 15: 2}}) + packet({47: {1: {1: "com.game", 2: 10001}}})
           + packet({69: {7: {1: {1: "probes", 2: "linux.ftrace"}}}}))


def seeds():
    yield from recorded()
    for kind in stacks, track_events, kernel_events, counters, descriptions:
        yield from (START + packets for packets in kind())
