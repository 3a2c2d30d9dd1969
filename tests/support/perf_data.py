"""Small perf recordings, written record by record."""
import struct

IP, TID, TIME, READ, CALLCHAIN, CPU, PERIOD = 1, 2, 4, 16, 32, 128, 256
BRANCH_STACK, REGISTERS, STACK, IDENTIFIER = 1 << 11, 1 << 12, 1 << 13, 1 << 16
INHERIT, PRECISE = 1 << 1, 2 << 15
X86_FRAME_STACK_AND_INSTRUCTION_POINTERS = 7 << 6
KERNEL, USER = 1, 2
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
CPU_CYCLES, CPU_CLOCK, PAGE_FAULTS, TRACEPOINT = (0, 0), (1, 0), (1, 2), (2, 91)
BUILD_IDS, ARCHITECTURE, EVENTS, FILES, META_INFO, INITIAL_MAPPINGS = 2, 6, 12, 128, 129, 134
ELF, DEX = 2, 3


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def listed_file(path, symbols, kind=ELF, code_address=0, code_offset=0):
    """An entry of simpleperf's FILE section. `symbols` are (name, start, size)."""
    entry = path.encode() + struct.pack("<xIQI", kind, code_address, len(symbols))
    for name, start, size in symbols:
        entry += struct.pack("<QI", start, size) + name.encode() + b"\0"
    entry += bytes(4) if kind == DEX else words(code_offset)
    return struct.pack("<I", len(entry)) + entry


def meta_info(**pairs):
    return b"".join(f"{key}\0{value}\0".encode() for key, value in pairs.items())


class Recording:
    """Event number N has the id 100 + N. A task is a pid, or (pid, tid)."""

    def __init__(self, *events, fields=0, read_format=0, branch_type=0, flags=0):
        self.events = events or [CPU_CLOCK]
        self.fields = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CALLCHAIN | fields
        self.read_format, self.branch_type, self.flags = read_format, branch_type, flags
        self.records, self.features = [], {}

    @staticmethod
    def task(task):
        return struct.pack("<ii", *(task if isinstance(task, tuple) else (task, task)))

    def add(self, kind, body, time=0, task=1, misc=USER):
        self.records.append(record(kind, body + self.task(task) + words(time, 0, 100), misc))

    def sample(self, time, task, *chain, event=0, period=1, mode=USER, counters=b"", tail=b"",
               ip=None):
        """The chain starts with the leaf."""
        marker = CONTEXT_KERNEL if mode == KERNEL else CONTEXT_USER
        body = (words(100 + event, ip or chain[0]) + self.task(task) + words(time, 0, period)
                + counters + words(len(chain) + 1, marker, *chain) + tail)
        self.records.append(record(9, body, mode))

    def map(self, time, task, path, start, size, offset=0, protection=5):
        body = words(start, size, offset, 0, 0, 0) + struct.pack("<II", protection, 0)
        self.add(10, self.task(task) + body + padded(path), time, task)

    def name(self, time, task, name, is_exec=False):
        self.add(3, self.task(task) + padded(name), time, task, USER | is_exec << 13)

    def fork(self, time, child, parent, kind=7):
        pid, tid = struct.unpack("<ii", self.task(child))
        self.add(kind, struct.pack("<iiiiQ", pid, parent, tid, parent, time), time, child)

    def exit(self, time, task):
        self.fork(time, task, 1, kind=4)

    def end_round(self):
        self.records.append(record(68))

    def attr(self, event):
        sample_id_all = 1 << 18
        fields = words(event[1], 1000, self.fields, self.read_format, sample_id_all | self.flags,
                       0, 0, 0, self.branch_type, X86_FRAME_STACK_AND_INSTRUCTION_POINTERS)
        return (struct.pack("<II", event[0], 128) + fields).ljust(128, b"\0")

    def name_events(self, *names):
        self.features[EVENTS] = struct.pack("<II", len(names), 128) + b"".join(
            self.attr(event) + struct.pack("<II", 0, len(padded(name))) + padded(name)
            for event, name in zip(self.events, names))

    def as_pipe(self):
        attrs = [record(64, self.attr(event) + words(100 + number))
                 for number, event in enumerate(self.events)]
        features = [record(80, words(bit) + body) for bit, body in self.features.items()]
        return b"".join([b"PERFILE2", words(16), *attrs, *features, *self.records])

    def as_file(self):
        count, data = len(self.events), b"".join(self.records)
        ids = words(*range(100, 100 + count))
        attrs = b"".join(self.attr(event) + words(104 + 8 * number, 8)
                         for number, event in enumerate(self.events))
        start = 104 + len(ids) + len(attrs)
        table, sections = b"", b""
        for bit in sorted(self.features):
            offset = start + len(data) + 16 * len(self.features) + len(sections)
            table += words(offset, len(self.features[bit]))
            sections += self.features[bit]
        bits = sum(1 << bit for bit in self.features).to_bytes(32, "little")
        header = words(104, 144, 104 + len(ids), len(attrs), start, len(data), 0, 0) + bits
        return b"PERFILE2" + header + ids + attrs + data + table + sections
