"""Runs commands side by side, and prints their times and peak memory as rows of a table."""
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Sequence, Union

Command = Sequence[Union[str, int, Path]]
ENOUGH_SECONDS = 4.0
MOST_RUNS = 7


@dataclass
class Run:
    seconds: float
    megabytes: float
    output: str


def run_once(command: Command, keeps_output: bool = True, env: Optional[dict[str, str]] = None) -> Run:
    """GNU time starts the command, because a child of this process would inherit its peak memory."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors, \
            tempfile.NamedTemporaryFile("r") as usage:
        started = time.perf_counter()
        status = subprocess.run(["time", "-f", "%M", "-o", usage.name, *map(str, command)], stdin=subprocess.DEVNULL,
                                stdout=output if keeps_output else subprocess.DEVNULL, stderr=errors,
                                env={**os.environ, **(env or {})}).returncode
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()[-2000:].decode(errors='replace')}")
        return Run(seconds, int(usage.read()) * 1024 / 1e6, output.read().decode(errors="replace"))


def cache_inputs(command: Command) -> None:
    """Whichever command came first would otherwise pay for the disk."""
    for word in command:
        if isinstance(word, Path) and word.is_file():
            with word.open("rb", buffering=0) as file:
                while file.read(1 << 20):
                    pass


def race(*commands: Command, keeps_output: bool = True, env: Optional[dict[str, str]] = None) -> list[Run]:
    """The median run of each. They take turns, and one that is slow runs fewer times."""
    runs: list[list[Run]] = [[] for _ in commands]
    for _ in range(MOST_RUNS):
        for command, done in zip(commands, runs):
            if sum(run.seconds for run in done) < ENOUGH_SECONDS:
                cache_inputs(command)
                done.append(run_once(command, keeps_output, env))
    return [sorted(done, key=lambda run: run.seconds)[len(done) // 2] for done in runs]


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def cost(run: Run) -> str:
    return f"{duration(run.seconds)}, {run.megabytes:.0f} MB"


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_head(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    print_row(*columns)
    print("|---" * len(columns) + "|")


def print_race_head(title: str) -> None:
    print_head(title, "Work", "stacktop", "Peer", "Peer's cost", "Faster", "Memory")


def print_race(work: str, ours: Run, peer: str, theirs: Run) -> None:
    print_row(work, cost(ours), peer, cost(theirs), f"{theirs.seconds / ours.seconds:.1f}x",
              f"1/{theirs.megabytes / ours.megabytes:.1f}")


def agree(work: str, *answers: float, tolerance: float = 0) -> None:
    if max(answers) - min(answers) > tolerance * max(map(abs, answers)):
        sys.exit(f"{work}: the answers differ: {answers}")
