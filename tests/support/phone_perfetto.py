"""The perfetto command and its daemons. It decodes its config, and replays the traces of
tests/known only where a phone would have had data. In $PHONE_STATE it reads

    heap-trace      the name of the trace to replay for heapprofd, if not continuous.pftrace
    filler          if it exists, the trace keeps growing after its data has run out
    service-error   why traced refuses every capture

and adds a line to perfetto-signals for each signal, with the config in config-PID and a copy of the
trace in trace-PID.
"""
import argparse
import contextlib
import os
import re
import signal
import sys
import threading
import time

from support.phone_tracing import (KNOWN, app_kind, data_sources, decode, field, getprop, log, one,
                                   processes, records, state)

API_LEVEL = int(getprop("ro.build.version.sdk"))
FIRST_API_LEVELS = {"linux.ftrace": 28, "linux.process_stats": 28, "android.heapprofd": 29,
                    "android.power": 29, "android.log": 29, "linux.perf": 31}
SEQUENCE, CLOCKS, PROFILE, PERF_SAMPLE = 10, 6, 37, 66


def say(line):
    print(f"[000.000] perfetto_cmd.cc:1 {line}", file=sys.stderr, flush=True)


def service_packet(number, body):
    return field(SEQUENCE, 1) + field(number, body)


def load(name, sequence_offset):
    """A known trace's clocks, and the packets of its producers, on sequences of their own."""
    packets = decode((KNOWN / name).read_bytes())[1]
    decoded = [(packet, decode(packet)) for packet in packets]
    return (next(packet for packet, fields in decoded if CLOCKS in fields),
            [(packet + field(SEQUENCE, one(fields, SEQUENCE) + sequence_offset), fields)
             for packet, fields in decoded if one(fields, SEQUENCE) > 1])


def normalise(name):
    return name.split("@")[0].rsplit("/", 1)[-1]


def find_target(names, pids, wants_all):
    names = [normalise(name.decode()) for name in names]
    for pid, uid, name in processes():
        is_allowed = (getprop("ro.build.type") != "user" or
                      app_kind(uid) in ("profileable", "debuggable"))
        if is_allowed and (wants_all or pid in pids or normalise(name) in names):
            return normalise(name)
    return None


class Replay:
    """Batches of packets, one each period from when `find` first names a target."""

    def __init__(self, clocks, batches, period, find, pid=0):
        self.clocks, self.batches, self.period = clocks, batches, period
        self.find, self.pid, self.due = find, pid, None

    def take(self, is_last):
        if self.due is None:
            if not (name := self.find()):
                return []
            self.due = time.monotonic() + (self.period or 1e9)
            process = field(1, self.pid) + field(3, name.encode())
            names = [field(SEQUENCE, 999) + field(2, field(1, process))] if self.pid else []
            return names + self.take(is_last)
        if not self.batches or not is_last and time.monotonic() < self.due:
            return []
        self.due += self.period
        count = len(self.batches) if is_last and not self.period else 1
        taken, self.batches = self.batches[:count], self.batches[count:]
        return sum(taken, [])


def replay_heap(config):
    clocks, packets = load((records("heap-trace") or ["continuous.pftrace"])[0], 100)
    dumps, pid = [[]], 0
    for packet, fields in packets:
        dumps[-1].append(packet)
        profile = decode(one(fields, PROFILE, b""))
        pid = pid or one(decode(one(profile, 5, b"")), 1)
        if PROFILE in fields and not one(profile, 6):
            dumps.append([])
    shmem = one(config, 8, 8 << 20)
    is_valid = one(config, 1) and shmem >= 8192 and shmem & (shmem - 1) == 0
    period = one(decode(one(config, 6, b"")), 6) / 1000
    return Replay(clocks, dumps, period, lambda: is_valid and find_target(
        config.get(2, []), config.get(4, []), one(config, 5)), pid)


def in_batches(packets, count):
    size = len(packets) // count + 1
    return [[packet for packet, _ in packets[at:at + size]] for at in range(0, len(packets), size)]


def replay_cpu(config):
    clocks, packets = load("cpu.pftrace", 200)
    scope = decode(one(decode(one(config, 16, b"")), 1, b""))
    pid = next(filter(None, (one(decode(one(fields, PERF_SAMPLE, b"")), 2) for _, fields in packets)))
    return Replay(clocks, in_batches(packets, 16), 0.25, lambda: 16 in config and find_target(
        scope.get(2, []), scope.get(1, []), not scope), pid)


def replay_system(_):
    clocks, packets = load("lab-system.pftrace", 300)
    return Replay(clocks, in_batches(packets, 8), 0.25, lambda: "system")


def parse_text(text):
    """Enough of the text form for a user's own config of sources that need no settings."""
    numbers = {"duration_ms": 3, "write_into_file": 8, "file_write_period_ms": 9}
    config = b"".join(field(2, field(1, field(1, name.encode())))
                      for name in re.findall(r'\bname: *"(.*?)"', text))
    for name, number in numbers.items():
        values = re.findall(rf"^{name}: *(\w+)", text, re.M)
        if len(values) > 1:
            sys.exit(f"error: Saw non-repeating field '{name}' more than once")
        config += b"".join(field(number, int(value.replace("true", "1"))) for value in values)
    return config


class Output:
    def __init__(self, file, config):
        self.file, self.copy = file, open(state(f"trace-{os.getpid()}"), "wb", buffering=0)
        self.room, self.is_live, self.held = one(config, 10) or 1 << 60, one(config, 8), []

    def write(self, packets, is_last):
        """Return whether there was room, under the limit and on the disk."""
        self.held += packets
        while self.held and (self.is_live or is_last):
            data = field(1, self.held.pop(0))
            self.room -= len(data)
            if self.room <= 0:
                return False
            written = 0
            with contextlib.suppress(OSError):
                written = self.file.write(data)
            self.copy.write(data[:written])
            if written < len(data):
                return False
        return True


def record(config, file):
    stop = []

    def hear(number, _):
        log("perfetto-signals", os.getpid())
        if stop:
            os._exit(128 + number)
        stop.append(number)
    if API_LEVEL >= 29:
        signal.signal(signal.SIGTERM, hear)
    signal.signal(signal.SIGINT, hear)
    makers = {"android.heapprofd": replay_heap, "linux.perf": replay_cpu,
              "linux.ftrace": replay_system}
    replays = [makers[name](own) for name, own in data_sources(config).items()
               if name in makers and API_LEVEL >= FIRST_API_LEVELS[name]]
    output = Output(file, config)
    packets = [replays[0].clocks if replays else service_packet(36, bytes(16))]
    packets += [service_packet(69, field(n, 1)) for n in (2, 1)] if API_LEVEL >= 30 else []
    end = time.monotonic() + (one(config, 3) / 1000 or 1e9)
    if "android.heapprofd" in data_sources(config):
        arming = threading.Timer(0.4, log, ("props", "heapprofd.enable=1"))
        arming.daemon = True
        arming.start()
    while True:
        is_last = bool(stop) or time.monotonic() >= end
        if getprop("init.svc.traced") != "running":
            say("Disconnected from the traced service")
            sys.exit(1)
        packets += [packet for replay in replays for packet in replay.take(is_last)]
        packets += [service_packet(900, field(1, bytes(1024)))] * state("filler").exists()
        if not output.write(packets, is_last) or is_last:
            return say("Trace written into the output file")
        packets = []
        time.sleep(min(one(config, 9, 5000) / 1000, 0.1))


def main():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("-c", required=True)
    parser.add_argument("-o", required=True)
    if API_LEVEL >= 29:
        parser.add_argument("--txt", action="store_true")
    arguments = vars(parser.parse_args())
    if arguments["c"] != "-" or "/data/misc/perfetto-traces/" not in arguments["o"]:
        sys.exit("Permission denied")
    config = sys.stdin.buffer.read()
    state(f"config-{os.getpid()}").write_bytes(config)
    file = open(arguments["o"], "wb", buffering=0)
    if getprop("init.svc.traced") != "running":
        say("Could not connect to the traced socket /dev/socket/traced_consumer.")
        sys.exit(1)
    say("Connected to the Perfetto traced service, starting tracing")
    if refusal := records("service-error"):
        return say(f"Service error: {refusal[0]}")
    return record(decode(parse_text(config.decode()) if arguments.get("txt") else config), file)


main()
