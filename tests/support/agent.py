"""What the tests of the agent share."""
import collections
import subprocess

from support.case import Case

NOTES = ("timer-sampling", "heap-attached", "missing-symbols", "target-ended")


class Puppet:
    """Talks to tests/programs/agent_puppet.c through the pipes of a process."""
    PIPES = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __init__(self, process):
        self.process = process
        self.pid = int(process.stdout.readline())

    def do(self, line):
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()
        self.hear()

    def hear(self):
        answer = self.process.stdout.readline()
        assert answer == "ok\n", f"the program answered {answer!r}"

    def finish(self):
        self.process.stdin.close()
        return self.process.wait(60)


class AgentCase(Case):
    def setUp(self):
        super().setUp()
        self.trace = self.folder / "capture.pftrace"

    def record(self, *arguments, **options):
        self.trace.unlink(missing_ok=True)
        return self.stacktop("record", "-o", self.trace, *arguments, **options)

    def weights(self, metric):
        """The total of each function, by its name without parameters."""
        return collections.Counter({name.split("(")[0]: row["total"] for name, row
                                    in self.top(self.trace, "--metric", metric).items()})

    def assert_nothing_lost(self, *allowed):
        found = self.health(self.trace)
        self.assertEqual({name: found[name] for name in found
                          if name not in NOTES + allowed}, {})

    def puppet_program(self):
        return self.compile("agent_puppet.c", "-O1")

    def plugin(self, name):
        return self.compile("agent_plugin.c", "-shared", "-fPIC", f"-DLEAK={name}",
                            name=f"{name}.so")
