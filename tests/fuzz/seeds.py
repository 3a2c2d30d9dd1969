"""Writes each target's first inputs to FOLDER/TARGET, and the files that they need to HOME.

    seeds.py FOLDER HOME
"""
import gzip
import io
import json
import lzma
import shutil
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import seeds_perfetto
from support import hostile, perf_data
from support.case import KNOWN, SOURCE
from support.perf_data import padded, record, words
from support.trace import field, message, packed

PROGRAM = KNOWN / "elf/cpu_workload"
CODE = range(0x1040, 0x1400, 0x30)
STACK = 0x700000
REPLY_MARK = b"\n~~\n"
MAPPING = """\
# compiler: R8
com.example.Game -> a.b:
    int score -> a
    1:4:void tick(int):10:13 -> c
    5:5:void other.Scene.add():7 -> c
    5:5:void draw():20 -> c
    void lambda$0() -> d
      # {"id":"com.android.tools.r8.synthesized"}
"""


def plain_recording():
    recording = perf_data.Recording(perf_data.CPU_CLOCK, perf_data.PAGE_FAULTS)
    recording.name_events("cpu-clock", "page-faults")
    recording.name(1, 10, "game", is_exec=True)
    recording.map(2, 10, "/app/libgame.so", 0x1000, 0x1000)
    recording.map(2, 10, "/app/base.apk!/classes.dex", 0x4000, 0x1000)
    recording.fork(3, 12, 10)
    recording.sample(5, (10, 11), 0x1010, 0x4010, 0x1110, period=100)
    recording.end_round()
    recording.sample(4, 12, 0xffffffff81000010, event=1, mode=perf_data.KERNEL)
    recording.add(2, words(100, 7), 6)
    recording.add(14, b"", 7, 10, misc=1 << 13)
    recording.exit(8, 12)
    return recording


def simpleperf_recording():
    recording = plain_recording()
    recording.features[perf_data.FILES] = (
        perf_data.listed_file("/app/libgame.so", [("draw", 0, 0x100), ("main", 0x100, 0x100)])
        + perf_data.listed_file("/app/base.apk!/classes.dex", [("a.b.c", 0, 0x100)], perf_data.DEX))
    recording.features[perf_data.META_INFO] = perf_data.meta_info(
        simpleperf_version="1", trace_offcpu="true", event_type_info="cpu-clock,1,0")
    return recording


def counting_recording():
    recording = perf_data.Recording(perf_data.CPU_CYCLES, perf_data.CPU_CLOCK,
                                    fields=perf_data.READ | perf_data.BRANCH_STACK, read_format=12,
                                    branch_type=1 << 11)
    for time in 1, 2:
        recording.sample(time, 10, 0x1010, counters=words(2, time * 5, 100, time * 9, 101),
                         tail=words(1, 0x1110, 0x1000, 0))
    return recording


def with_length(body):
    return struct.pack("<I", len(body)) + body


def described_recording():
    """The sections of a header, and the records that come from the recorder and not the kernel."""
    recording = plain_recording()
    recording.records += [record(32769, with_length(b"ffffffff81000000 T start\n")),
                          record(32772, record(32774, words(1, 0, 100))), record(32773)]
    recording.features |= {bit: with_length(padded("x86_64")) for bit in (3, 4, 5, 6, 8)} | {
        perf_data.BUILD_IDS: record(67, bytes(range(28)) + padded("/app/libgame.so"), 2),
        11: struct.pack("<I", 1) + with_length(padded("perf")),
        132: with_length(message({1: "/app/libgame.so", 2: perf_data.ELF, 6: {1: 0},
                                  4: {1: 0, 2: 64, 3: "draw"}})),
        perf_data.INITIAL_MAPPINGS: recording.records[1]}
    return recording


def packed_recording():
    recording = plain_recording()
    frame = hostile.zstd(b"".join(recording.records), b"", 0)
    recording.records = [record(81, frame[:200]), record(83, words(len(frame) - 200) + frame[200:])]
    return recording


def unwound_recording():
    recording = perf_data.Recording(fields=perf_data.REGISTERS | perf_data.STACK)
    recording.features[perf_data.ARCHITECTURE] = with_length(padded("x86_64"))
    recording.map(1, 10, "//anon", 0x8000, 0x1000)
    recording.map(1, 10, "./program", 0x1000, 0x1000, offset=0x1000)
    stack = words(STACK + 16, 0x1110, 0, 0x8010)
    for start in *CODE[::4], 0x8010:
        recording.sample(start, 10, ip=start,
                         tail=words(2, STACK, STACK, start, len(stack)) + stack + words(len(stack)))
    return recording


def recordings():
    return (plain_recording(), simpleperf_recording(), counting_recording(), described_recording(),
            packed_recording(), unwound_recording())


def studio():
    frames = [{1: 16, 2: 0, 3: 0}, {1: 32, 2: 1, 3: 0, 4: 1}, {1: 48, 2: 0, 3: -1, 4: 3}]
    for waits in 0, 1:
        records = [{5: {1: ["cpu-clock", "sched:sched_switch"], 2: "game", 6: waits}},
                   {1: {1: 100, 2: 11, 3: frames, 4: 50, 5: 0}},
                   {1: {1: 200, 2: 11, 3: frames[1:], 4: 1, 5: 1}}, {6: {1: 0, 2: 210, 3: 11}},
                   {6: {1: 1, 2: 300, 3: 11}}, {2: {2: 3}}, {4: {1: 11, 2: 10, 3: "render"}},
                   {3: {1: 0, 2: "/libart.so", 3: "draw"}}, {3: {1: 1, 2: "/base.apk", 3: "a.b"}}]
        yield b"SIMPLEPERF\1\0" + b"".join(map(with_length, [*map(message, records), b""]))


def pprof():
    yield message({
        1: [{1: 1, 2: 2}, {1: 3, 2: 4}],
        2: [{1: packed([2, 1]), 2: packed([3, 300]), 3: {1: 7, 2: 5}},
            {1: [3, 1], 2: [1, -100], 3: {1: 1, 3: 64}}],
        3: {1: 1, 2: 0x1000, 3: 0x2000, 5: 6, 6: 8},
        4: [{1: 1, 4: [{1: 2, 2: 7}, {1: 1, 2: 3}]}, {1: 2, 4: {1: 2}}, {1: 3, 2: 1, 3: 0x1100}],
        5: [{1: 1, 2: 5, 4: 6}, {1: 2, 2: 7}],
        6: ["", "objects", "count", "space", "bytes", "main", "/app", "user", "abcd", "us.r|[a-c]+"],
    }) + field(7, 9) + field(8, 5) + field(10, 5000) + field(13, 5) + field(14, 3)


def gmon():
    header = b"gmon" + struct.pack("<I12x", 1)
    bins = struct.pack("<BQQII15sc32H", 0, CODE.start, CODE.stop, 32, 100, b"seconds", b"s",
                       *range(32))
    pairs = [*zip(CODE, CODE[1:]), *zip(CODE[4::3], CODE[::3])]
    yield header + bins + b"".join(struct.pack("<BQQI", 1, *pair, 5) for pair in pairs)


def folded():
    yield "main;draw;std::map<int, int>::at 7\r\nmain;_Z4waiti_[k] \"2\"\n\n# note\nmain 1.0\n"
    yield "\ufeffmain;a.b_[j];draw_[i] 3 5\nmain;load 4 0\n"


def perf_script():
    yield ("# ========\n# cmdline : perf record\n"
           "game 1  10/11 [003] 10.000100:     250 cycles:u:\n"
           "\t    1a2b draw(int) const+0x1c (/lib/libx.so (deleted))\n\t    1a2b tiny (inlined)\n"
           "  draw.cc:12\n"
           "\tffffffff81000010 schedule ([kernel.kallsyms])\n\t    3000 [unknown] (/bin/app)\n\n"
           "     app  10 11.000100:  9 page-faults:  2000 main+0x4 (/bin/app)\n")


def compressed():
    for plain in next(folded()).encode(), next(pprof()), plain_recording().as_file():
        yield gzip.compress(plain[:40], 0, mtime=0) + gzip.compress(plain[40:], 0, mtime=0)
        yield hostile.zstd(plain, b"", 0)


def elf(home):
    source, library = SOURCE / "tests/programs/symbols_inlined.cc", home / "library"
    subprocess.run(["g++", "-O2", "-g", "-fPIC", "-shared", "-nostdlib", "-Wl,-z,noseparate-code",
                    "-o", library, source.with_name("symbols_methods.cc")], check=True)
    yield library.read_bytes()
    for flags in (["-gdwarf-5"], ["-gdwarf-4", "-m32", "-gz"],
                  ["-gdwarf-3", "-fno-exceptions", "-fno-asynchronous-unwind-tables"]):
        subprocess.run(["clang", "-xc++", "-O1", "-fPIC", "-shared", "-nostdlib", *flags, "-o",
                        library, "-ffunction-sections", "-Wl,--build-id,-z,noseparate-code", "-"],
                       input=without_library_calls(source.read_text()), text=True, check=True)
        yield library.read_bytes()
    (home / "mini").write_bytes(lzma.compress(library.read_bytes(), check=lzma.CHECK_NONE))
    subprocess.run(["objcopy", "-S", "--add-section", f".gnu_debugdata={home}/mini", library],
                   check=True)
    yield library.read_bytes()


def without_library_calls(text):
    """So that it builds for any machine, with no headers."""
    text = text.replace("#include <cstdio>", "namespace std { int puts(const char *); }")
    return text.replace("statement statement statement statement", "statement")


def apk():
    for method in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED:
        with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
            writer.writestr(zipfile.ZipInfo("lib/x86_64/liba.so"), PROGRAM.read_bytes()[:1024],
                            method)
        yield archive.getvalue()


def unwinder():
    for machine, (count, sp, pc) in enumerate([(17, 7, 8), (33, 31, 32), (9, 7, 8), (16, 13, 15)]):
        for start in CODE[::4]:
            registers = [STACK + 16] * count
            registers[sp], registers[pc] = STACK, start
            frames = [word for i, address in enumerate(CODE) for word in (STACK + 16 * i + 16,
                                                                          address)]
            yield words(machine, *registers, *frames)


def names():
    mangled = ["start", "_ZNSt6vectorIiSaIiEE9push_backERKi@plt", "__dl__Z1fIJicEEvDpT_.llvm.12",
               "_ZN4core3fmt5write17h0123456789abcdefE", "_RINvNtC3std3mem4dropFG_RL0_hEuEB4_"]
    yield "".join(f"ffffffff8100{i}000 T {name}\t[module]\n" for i, name in enumerate(mangled))


def spec():
    options = dict(buffer_size_kb=4096, app_name="bench", include_android_log=True, all_heaps=True,
                   sampling_interval_bytes=512, shmem_size_bytes=8388608, dump_interval_ms=700,
                   dump_phase_ms="300", battery_poll_ms=250, cpu_poll_ms=20, duration_ms=9000,
                   max_file_size_bytes=5000000000, log_cpu_sys_calls=True, without="log,power")
    block = {"enabled": True, "profiler": "perfetto", "types": ["memory", "battery", "cpu", "gpu"],
             "options": options}
    sampled = {"types": ["cpu"], "options": {"frequency": 99, "call_graph": "fp", "off_cpu": True,
                                             "extra_args": "-e 'a b'", "duration": "1.5s"}}
    return map(json.dumps, [block, {"tests": [{"profiler": block}]}, sampled, True])


def config():
    yield ('# "a comment" {\nbuffers { size_kb: 4096 }\nduration_ms: 9000\nwrite_into_file: true\n'
           'data_sources { config { name: "linux.ftrace" } }\nmax_file_size_bytes: 500\n')
    yield message({1: {1: 4096}, 2: {1: {1: "linux.perf"}}, 3: 9000, 8: 1, 10: 500})


def settings():
    yield json.dumps({"theme": "a/b.json", "symbols": ["~/x", "y"], "ascii": True, "mouse": False})
    yield json.dumps({"pid": 7, "phase": "recording", "reason": "", "device": "local",
                      "started_unix_ns": 9, "file_size": 5, "stream_size": 4, "notes": {"a": "b"}})


def sized(word, body=b""):
    return word + struct.pack("<I", len(body)) + body


def service_replies():
    """What a service sends, after the number of the request in adb.c that it answers."""
    entry = b"DENT" + struct.pack("<3I", 0o100644, 5, 99)
    yield 1, sized(b"\1", b"uid=0\n") + sized(b"\2", b"note") + sized(b"\3", b"\0")
    yield 2, sized(b"DATA", b"content") + sized(b"DONE")
    yield 2, sized(b"FAIL", b"No such file")
    yield 3, sized(b"OKAY")
    for number in 4, 5:
        yield number, sized(entry, b"a.perfetto-trace") + b"DONE" + bytes(16)
        wide = b"DNT2" + struct.pack("<I2Q4I4q", 0, 1, 2, 0o100644, 1, 0, 0, 5 << 32, 9, 9, 9)
        yield number, sized(wide, b"a.perfetto-trace") + b"DONE" + bytes(72)


def adb_wire():
    def adb_packet(command, first=7, payload=b""):
        number, = struct.unpack("<I", command)
        return struct.pack("<6I", number, first, 0, len(payload), 0, ~number % 2**32) + payload

    for number, reply in service_replies():
        greeting = adb_packet(b"AUTH", 1, bytes(20)) * 2 if number == 3 else b""
        yield (bytes([number]) + greeting + REPLY_MARK + adb_packet(b"OKAY")
               + adb_packet(b"WRTE", payload=reply) + adb_packet(b"OKAY") + adb_packet(b"CLSE"))


def adb_server():
    for number, reply in service_replies():
        yield bytes([number]) + b"OKAY" + REPLY_MARK + b"OKAYOKAY" + reply
    listing = (b"abc device usb:1-4 model:Pixel_8 transport_id:1\n"
               b"(no serial number) no permissions transport_id:2\n")
    yield b"LOKAY%04x%s" % (len(listing), listing)
    yield b"\1FAIL000edevice offline"


def adb_shell():
    facts = ("[ro.build.version.sdk]: [33]\n[ro.build.version.release]: [13]\n"
             "[ro.build.type]: [user]\n[host.uid]: [2000]\n")
    apps = ("package:com.game uid:10001\n  Package [com.game] (1):\n    flags=[ DEBUGGABLE ]\n"
            "type:com.game profileable\nHidden system packages\n")
    proc = ("4096\n10 (game) S" + " 1" * 22 + "\nowner 10 10001\n==> 10/cmdline <==\ngame\0-x\0")
    for processes in ["10 10001 500 1:02.50 com.game:ui -x\n"], ["", proc]:
        yield REPLY_MARK.join(text.encode() for text in ["\0", facts, apps, *processes])


def huge_numbers(target):
    make = {"perfetto": hostile.huge_numbers_in_perfetto, "studio": hostile.huge_numbers_in_studio,
            "perf-data": hostile.huge_numbers_in_perf, "pprof": hostile.huge_numbers_in_pprof,
            "perf-script": hostile.huge_numbers_in_perf_script}.get(target)
    return [make()] if make else []


def main(folder, home):
    (home / ".config/stacktop").mkdir(parents=True, exist_ok=True)
    shutil.copy(PROGRAM, home / "program")
    targets = {
        "perfetto": seeds_perfetto.seeds(),
        "perf-data": [each.as_file() for each in recordings()],
        "perf-pipe": [each.as_pipe() for each in recordings()], "studio": studio(),
        "pprof": pprof(), "gmon": gmon(), "folded": folded(), "perf-script": perf_script(),
        "compressed": compressed(), "elf": elf(home), "apk": apk(), "unwinder": unwinder(),
        "mapping": [MAPPING], "names": names(), "spec": spec(), "settings": settings(),
        "jit-map": ["1000 20 first\n0x1010 0x400000 Lazy:*second a.js:1\r\n"], "config": config(),
        "theme": map(Path.read_bytes, sorted(SOURCE.glob("themes/*.json"))),
        "adb-wire": adb_wire(), "adb-server": adb_server(), "adb-shell": adb_shell(),
    }
    for target, seeds in targets.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate([*seeds, *huge_numbers(target)]):
            (folder / target / str(number)).write_bytes(
                seed.encode() if isinstance(seed, str) else seed)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
