"""What recording costs the program that is recorded."""
import statistics
import tempfile
from pathlib import Path

from inputs import Setup, compiler_job, has, python_job
from measure import Command, agree, duration, print_head, print_row, run_once

ROUNDS = 7


def target_seconds(job: Command, *recorders: Command) -> list[float]:
    """The job's own median time, alone and then under each recorder, whose start and end do not count."""
    times: list[list[float]] = [[] for _ in range(len(recorders) + 1)]
    with tempfile.NamedTemporaryFile("r") as note:
        timed = ["bash", "-c", 'start=$EPOCHREALTIME; "$@"; echo "$start $EPOCHREALTIME" >"$0"', note.name, *job]
        for _ in range(ROUNDS):
            for recorder, taken in zip([[], *recorders], times):
                run_once([*recorder, *timed], env={"LC_ALL": "C"})
                start, end = map(float, Path(note.name).read_text().split())
                taken.append(end - start)
    return [statistics.median(taken) for taken in times]


def cpu(setup: Setup) -> None:
    if not has("perf", "g++"):
        return
    print_head("CPU capture at 1000 Hz, beside `perf record --call-graph dwarf`", "Program", "Alone", "stacktop",
               "perf", "Our file", "perf's file", "Size")
    ours, theirs = setup.folder / "cpu.pftrace", setup.folder / "cpu.data"
    for name, job in {"python3": python_job(1000), "g++": compiler_job()}.items():
        alone, *recorded = target_seconds(
            job, [setup.stacktop, "record", "--frequency", 1000, "--overwrite", "-o", ours, "--"],
            ["perf", "record", "-N", "-e", "cpu-clock", "-F", 1000, "--call-graph", "dwarf", "-o", theirs, "--"])
        agree(name, *(setup.ask("report", path, "--metric", "samples")["total"] for path in (ours, theirs)),
              tolerance=0.3)
        sizes = [path.stat().st_size for path in (ours, theirs)]
        print_row(name, duration(alone), *(f"{seconds / alone - 1:+.1%}" for seconds in recorded),
                  *(f"{size / 1e6:.2f} MB" for size in sizes), f"1/{sizes[1] / sizes[0]:.0f}")


def heap(setup: Setup) -> None:
    if not has("heaptrack"):
        return
    print_head("Heap capture: time added to the whole command, beside heaptrack", "Program", "Alone", "stacktop",
               "heaptrack", "Added time")
    job, ours = python_job(300), setup.folder / "heap.pftrace"
    recorders: list[Command] = [[], [setup.stacktop, "record", "--heap", "--overwrite", "-o", ours, "--"],
                                ["heaptrack", "-o", setup.folder / "heaptrack"]]
    rounds = [[run_once([*recorder, *job], env={"PYTHONMALLOC": "malloc"}).seconds for recorder in recorders]
              for _ in range(ROUNDS)]
    alone, with_ours, with_theirs = (statistics.median(times) for times in zip(*rounds))
    print_row("python3 with `PYTHONMALLOC=malloc`", duration(alone), f"+{duration(with_ours - alone)}",
              f"+{duration(with_theirs - alone)}", f"1/{(with_theirs - alone) / max(with_ours - alone, 0.001):.0f}")
