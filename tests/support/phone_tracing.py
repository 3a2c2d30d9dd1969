"""What the stand-in phone's perfetto and simpleperf share: its state, and protobuf's wire form."""
import os
from pathlib import Path

KNOWN = Path(__file__).resolve().parents[1] / "known"


def state(name):
    return Path(os.environ["PHONE_STATE"]) / name


def records(name):
    return state(name).read_text().splitlines() if state(name).exists() else []


def getprop(name):
    return dict(line.split("=", 1) for line in records("props")).get(name, "")


def log(name, line):
    with open(state(name), "a") as file:
        print(line, file=file)


def processes():
    """(pid, uid, name) of the phone's scripted processes, and of the real ones that it started."""
    for line in records("processes"):
        pid, uid, _, _, name = line.split(" ", 4)
        yield int(pid), int(uid), name
    yield from started_processes(os.environ["PHONE_ROOT"])


def started_processes(root):
    mark = b"PHONE_ROOT=" + os.fsencode(root)
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if mark in (folder / "environ").read_bytes().split(b"\0"):
                name = (folder / "cmdline").read_bytes().split(b"\0")[0]
                yield int(folder.name), 2000, os.fsdecode(name)
        except OSError:
            pass


def app_kind(uid):
    return next((line.split()[2] for line in records("apps") if int(line.split()[1]) == uid), None)


def read_varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 0x7f) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def decode(data):
    """A message as a dict of each field's values: numbers, or bytes."""
    fields, at = {}, 0
    while at < len(data):
        tag, at = read_varint(data, at)
        if tag & 7 in (0, 2):
            value, at = read_varint(data, at)
        if tag & 7:
            size = {1: 8, 5: 4}.get(tag & 7) or value
            value, at = data[at:at + size], at + size
        fields.setdefault(tag >> 3, []).append(value)
    return fields


def varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def one(fields, number, default=0):
    return fields.get(number, [default])[-1]


def data_sources(config):
    """A decoded TraceConfig's sources by name, each with its own decoded config."""
    sources = [decode(one(decode(slot), 1)) for slot in config.get(2, [])]
    return {one(source, 1).decode(): decode(next((values[0] for number, values in source.items()
                                                  if number >= 100), b""))
            for source in sources}
