"""The benchmark's inputs, each made on first use and kept in one folder."""
import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional

from measure import Command, run_once

BENCH = Path(__file__).resolve().parent
SYSTEM_PYTHON = "/usr/bin/python3"


@dataclass
class Setup:
    stacktop: Path
    folder: Path
    seed: int
    sizes: list[int]

    def ask(self, *arguments: Any) -> Any:
        return json.loads(run_once([self.stacktop, *arguments, "--format", "json"]).output)

    def trace(self, kind: str, megabytes: int, seed_offset: int = 0) -> tuple[Path, Any]:
        """A synthetic trace, and its true totals."""
        seed, stacks = self.seed + seed_offset, min(300_000, megabytes * 1000)
        path = self.folder / f"{kind}-{megabytes}-{stacks}-{seed}.pftrace"
        truth = path.with_suffix(".json")
        if not truth.exists():
            truth.write_text(run_once([sys.executable, BENCH / "make-trace", kind, megabytes, path, "--seed", seed,
                                       "--stacks", stacks]).output)
        return path, json.loads(truth.read_text())

    def made(self, name: str, command: Command) -> Path:
        """The output of a command, which is run unless the file is there."""
        path = self.folder / name
        if not path.exists():
            with open(path.with_suffix(".part"), "wb") as output:
                subprocess.run(list(map(str, command)), stdout=output, stderr=subprocess.DEVNULL, check=True)
            path.with_suffix(".part").rename(path)
        return path

    def recording(self, name: str, *arguments: Any) -> Path:
        path = self.folder / f"{name}.data"
        if not path.exists():
            run_once(["perf", "record", "-N", "-e", "cpu-clock", "-m", "8M", "-o", path, *arguments])
        return path


def compiler_job() -> Command:
    return ["g++", "-O2", "-S", "-o", "/dev/null", BENCH / "compiled.cc"]


def python_job(rounds: int) -> Command:
    return [SYSTEM_PYTHON, BENCH / "allocating.py", rounds]


def corpus(name: str) -> Optional[Path]:
    path = BENCH.parents[1] / "shared/corpus" / name
    return path if path.exists() else None


def has(*programs: str) -> bool:
    missing = [program for program in programs if not shutil.which(program)]
    if missing:
        print(f"skipped: {', '.join(missing)} is not on PATH", file=sys.stderr)
    return not missing
