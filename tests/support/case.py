"""What every end-to-end test starts from: the real binary, in a home folder of its own."""
import json
import os
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STACKTOP_BUILD", SOURCE / "build"))
STACKTOP = BUILD / "stacktop"
CORPUS = SOURCE.parent / "shared/corpus"
KNOWN = SOURCE / "tests/known"


def has_sanitizer():
    return any(name in STACKTOP.read_bytes() for name in (b"__asan_init", b"__tsan_init"))


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="stacktop-test-"))
        self.addCleanup(shutil.rmtree, self.folder, ignore_errors=True)
        inherited = ("XDG_", "ANDROID_", "ADB_", "DEBUGINFOD_", "TMUX", "LC_", "NO_COLOR", "COL")
        self.env = {key: value for key, value in os.environ.items()
                    if not key.startswith(inherited)}
        # No test may reach an adb server that it did not start.
        self.env.update(HOME=str(self.folder), LANG="C.UTF-8",
                        ADB_SERVER_SOCKET=f"localfilesystem:{self.folder}/no-adb-server")

    def stacktop(self, *arguments, status=0, timeout=120, text=True, **options):
        """Run the binary to its end and check its exit status, unless that is None."""
        if text:
            options.update(encoding="utf-8", errors="replace")
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("env", self.env)
        options.setdefault("cwd", self.folder)
        done = subprocess.run([STACKTOP, *map(str, arguments)], capture_output=True,
                              timeout=timeout, **options)
        self.assertNotRegex(str(done.stderr), r"Sanitizer|runtime error:")
        if status is not None:
            self.assertEqual(done.returncode, status, done.stderr)
        return done

    def json(self, *arguments, **options):
        return json.loads(self.stacktop(*arguments, "--format", "json", **options).stdout)

    def totals(self, path, *query):
        return {row["name"]: row["total"] for row in self.json("info", path, *query)["metrics"]}

    def health(self, path, *query):
        """The count of each finding, by id."""
        counts = {}
        for finding in self.json("info", path, *query)["health"]:
            counts[finding["id"]] = counts.get(finding["id"], 0) + finding["count"]
        return counts

    def top(self, path, *query):
        """The rows of the top table, by name."""
        rows = self.json("report", path, "--view", "top", "--limit", 0, *query)["rows"]
        return {row["name"]: row for row in reversed(rows)}

    def folded(self, path, *query):
        """The weight of each stack, by its folded text."""
        text = self.stacktop("export", path, "--format", "folded", *query).stdout
        return {stack: int(weight)
                for stack, _, weight in (line.rpartition(" ") for line in text.splitlines())}

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def start(self, command, **options):
        """Start a program, which is killed when the test ends."""
        options.setdefault("env", self.env)
        options.setdefault("cwd", self.folder)
        options.setdefault("stdin", subprocess.DEVNULL)
        process = subprocess.Popen(list(map(str, command)), **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def compile(self, source, *flags, compiler="gcc", name=None):
        """Build a source file, or one in tests/programs, and return the program's path."""
        source = SOURCE / "tests/programs" / source
        program = self.folder / (name or source.stem)
        subprocess.run([self.need(compiler), source, "-o", program, *map(str, flags)], check=True)
        return program

    def need(self, program):
        """The path of a program on PATH, without which the test is skipped."""
        return shutil.which(program) or self.skipTest(f"{program} is not on PATH")

    def need_library(self, name, compiler="gcc"):
        """The path of an installed shared library, without which the test is skipped."""
        found = subprocess.run([self.need(compiler), f"-print-file-name={name}"],
                               capture_output=True, text=True).stdout.strip()
        return found if os.path.isabs(found) else self.skipTest(f"{name} is not installed")

    def need_namespace(self):
        """The words that run a command with mounts of its own."""
        words = [self.need("unshare"), "-m" if os.geteuid() == 0 else "-rm"]
        if subprocess.run([*words, "true"], capture_output=True).returncode:
            self.skipTest("mount namespaces are denied")
        return words

    def mount_disk(self, options):
        """A folder that is a real tmpfs with these options, until the test ends."""
        point = tempfile.mkdtemp(dir=self.folder)
        script = f"mount -t tmpfs -o {options} none {point} && echo mounted && exec cat"
        holder = self.start([*self.need_namespace(), "sh", "-c", script], stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE)
        if not holder.stdout.readline():
            self.skipTest("mounts are denied")
        return Path(f"/proc/{holder.pid}/root{point}")

    def corpus(self, name):
        """A public file from the shared corpus, without which the test is skipped."""
        if not (CORPUS / name).exists():
            self.skipTest("the shared corpus is not here")
        return CORPUS / name

    def wait_until(self, condition, what, timeout=30):
        """Return the first true value of condition()."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            self.assertLess(time.monotonic(), deadline, f"timed out waiting for {what}")
            time.sleep(0.02)
        return value
