"""Reading profiles, beside the fastest peer for each format."""
import json
import os
import re

from inputs import BENCH, Setup, compiler_job, corpus, has
from measure import agree, cost, print_head, print_race, print_race_head, print_row, race, run_once

PROCESSOR = ["trace_processor_shell", "query", "--no-ftrace-raw"]
# For each kind of trace: a question that is as cheap as can be, and the true total that answers it.
QUESTIONS = {"cpu": ("select count(*) from perf_sample", "samples"),
             "heap": ("select sum(size) from heap_profile_allocation", "unreleased_bytes"),
             "system": ("select count(*) from slice", "slices"),
             "slices": ("select count(*) from slice", "slices")}
TREES = {"cpu": "include perfetto module linux.perf.samples; "
                "select sum(self_count) from linux_perf_samples_summary_tree",
         "heap": "include perfetto module android.memory.heap_profile.summary_tree; "
                 "select sum(self_size) from android_heap_profile_summary_tree"}


def last_number(text: str) -> int:
    return int(text.split()[-1])


def traces(setup: Setup) -> None:
    if not has(PROCESSOR[0]):
        return
    print_race_head("Perfetto traces: load and print the top table, beside trace_processor's load alone")
    for size in setup.sizes:
        for kind, (question, key) in QUESTIONS.items():
            path, truth = setup.trace(kind, size)
            ours, theirs = race([setup.stacktop, "report", path, "--limit", 50, "--format", "json"],
                                [*PROCESSOR, path, question])
            answer = setup.ask("info", path)["counts"][key] if key == "slices" else json.loads(ours.output)["total"]
            agree(kind, answer, last_number(theirs.output), truth[key])
            print_race(f"`{kind}`, {size} MB", ours, "trace_processor", theirs)
    for name in "track-events-chrome", "system-pixel7-atrace":
        if path := corpus(f"perfetto/{name}.pftrace"):
            ours, theirs = race([setup.stacktop, "report", path], [*PROCESSOR, path, QUESTIONS["slices"][0]])
            agree(name, setup.ask("info", path)["counts"]["slices"], last_number(theirs.output), tolerance=0.01)
            print_race(f"a real trace: {name}, {path.stat().st_size / 1e6:.1f} MB", ours, "trace_processor", theirs)


def trees(setup: Setup) -> None:
    if not has(PROCESSOR[0]):
        return
    print_race_head("Load and print the whole call tree, beside trace_processor's summary-tree modules")
    for kind, question in TREES.items():
        size = min(max(setup.sizes), 100)
        path, truth = setup.trace(kind, size)
        ours, theirs = race([setup.stacktop, "report", path, "--view", "tree", "--format", "csv"],
                            [*PROCESSOR, path, question])
        agree(kind, sum(int(row.split(",")[1]) for row in ours.output.splitlines()[1:]), last_number(theirs.output),
              truth[QUESTIONS[kind][1]])
        print_race(f"`{kind}`, {size} MB", ours, "trace_processor", theirs)


def perf_files(setup: Setup) -> None:
    print_race_head("perf.data")
    if not has("perf", "g++"):
        return
    demo = setup.folder / "demo-with-pointers"
    if not demo.exists():
        run_once(["gcc", "-O2", "-g", "-fno-omit-frame-pointer", "-pthread", "-D_GNU_SOURCE",
                  BENCH.parent / "examples/demo.c", "-lm", "-o", demo])
    recordings = {"the demo, frame pointers": setup.recording("demo", "-F", 25000, "-g", "--", demo, 12),
                  "g++, DWARF": setup.recording("dwarf", "-F", 4000, "--call-graph", "dwarf", "--", *compiler_job())}
    for name, path in recordings.items():
        report = [setup.stacktop, "report", path, "--no-inline", "--metric", "samples", "--format", "json"]
        ours, theirs = race(report, ["perf", "report", "-i", path, "--stdio", "--no-inline", "-g", "none"])
        count = json.loads(ours.output)["total"]
        statistics = run_once(["perf", "report", "-i", path, "--stats"]).output
        agree(name, count, int(re.findall(r"SAMPLE events: +(\d+)", statistics)[0]))
        work = f"{name}: {count:,} samples, {path.stat().st_size / 1e6:.0f} MB"
        print_race(work, ours, "perf report", theirs)
        if has("samply"):
            saved = setup.folder / "samply.json"
            ours, theirs = race(report, ["samply", "import", "--save-only", "-o", saved, path])
            threads = json.loads(saved.read_text())["threads"]
            agree(name, count, sum(thread["samples"]["length"] for thread in threads), tolerance=0.01)
            print_race(work, ours, "samply import", theirs)


def other_files(setup: Setup) -> None:
    print_race_head("pprof, gmon.out and symbols")
    if has("go"):
        source = setup.trace("cpu", min(max(setup.sizes), 100))[0]
        made = setup.made(f"{source.stem}.pprof", [setup.stacktop, "export", source, "--format", "pprof"])
        # The tool is run directly, which spares it the go command's start-up.
        pprof = run_once(["go", "tool", "-n", "pprof"]).output.strip()
        for path in filter(None, [made, corpus("pprof/go-cpu-large.pprof")]):
            ours, theirs = race([setup.stacktop, "report", path, "--metric", "samples", "--limit", 50,
                                 "--format", "json"],
                                [pprof, "-top", "-symbolize=none", "-sample_index=samples", path])
            agree(path.name, json.loads(ours.output)["total"], int(re.findall(r"of (\d+) total", theirs.output)[0]))
            print_race(f"pprof, {path.stat().st_size / 1e6:.1f} MB", ours, "go tool pprof", theirs)
    if has("gprof", "gcc"):
        program, calls = setup.folder / "counted", setup.folder / "gmon.out"
        run_once(["gcc", "-pg", "-O1", "-static", BENCH.parent / "tests/programs/call_graph.c", "-o", program])
        run_once(["env", "-C", setup.folder, program])
        ours, theirs = race([setup.stacktop, "report", calls, "--symbols", program, "--format", "json"],
                            ["gprof", "-b", "-p", program, calls])
        agree("gmon.out", json.loads(ours.output)["rows"][0]["calls"], int(theirs.output.splitlines()[5].split()[3]))
        print_race("gmon.out of a small static program", ours, "gprof", theirs)
    if has("llvm-symbolizer", "nm"):
        symbols(setup)


def symbols(setup: Setup) -> None:
    """BENCH_ELF names a binary with much DWARF; stacktop itself stands in for one."""
    binary = os.environ.get("BENCH_ELF", str(setup.stacktop))
    starts = re.findall(r"^(\w+) [tT] ", run_once(["nm", binary]).output, re.M)
    addresses = setup.folder / "addresses"
    addresses.write_text("".join(f"{int(start, 16) + 4:#x}\n" for start in starts[::len(starts) // 5000 + 1]))
    fed = ["sh", "-c", 'exec "$@" <"$0"', addresses]
    ours, theirs = race([*fed, setup.stacktop.parent / "describe-addresses", binary],
                        [*fed, "llvm-symbolizer", "--no-demangle", "-e", binary])
    agree("symbols", *(len(re.findall(r"^\S.*:[1-9]\d*", run.output, re.M)) for run in (ours, theirs)), tolerance=0.02)
    count, size = addresses.read_text().count("\n"), os.path.getsize(binary) / 1e6
    print_race(f"{count:,} addresses in a {size:.0f} MB binary, with inlined calls", ours, "llvm-symbolizer", theirs)


def breadth(setup: Setup) -> None:
    """What has no peer, at two sizes ten times apart."""
    large = min(max(setup.sizes), 100)
    sizes = max(large // 10, 1), large
    print_head("Every view and export, loading included", "Work", *(f"{size} MB" for size in sizes), "Growth")
    jobs = [("cpu", ["report", "--view", view]) for view in ("bottom-up", "flame", "callers", "threads")]
    jobs += [("cpu", ["export", "--format", kind]) for kind in ("folded", "pprof", "svg", "html", "perfetto", "json")]
    jobs += [("cpu", ["report", "--group", "thread"]), ("cpu", ["report", "--focus", "Stage1", "--hide", "7::"]),
             ("cpu", ["diff"]), ("heap", ["report", "--view", "growth"]), ("slices", ["report", "--view", "slices"]),
             ("system", ["report", "--view", "threads"]), ("folded", ["report"])]
    for kind, words in jobs:
        commands = []
        for size in sizes:
            paths = [setup.trace("cpu" if kind == "folded" else kind, size)[0]]
            if kind == "folded":
                paths = [setup.made(f"{paths[0].stem}.folded", [setup.stacktop, "export", *paths, "--format", kind])]
            if words == ["diff"]:
                paths.append(setup.trace(kind, size, seed_offset=1)[0])
            commands.append([setup.stacktop, *words, *paths])
        small, big = race(*commands, keeps_output=False)
        print_row(f"`{' '.join(words)}` on `{kind}`", cost(small), cost(big), f"{big.seconds / small.seconds:.1f}x")
