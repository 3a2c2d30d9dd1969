"""Sampling a whole machine, which only the lab's guest may be."""
from support.lab import LabCase
from support.recording import workload


class WholeMachine(LabCase):
    def test_processes_from_before_and_after_the_start_are_sampled(self):
        work, trace = self.push(workload()), "/data/local/tmp/all.pftrace"
        self.addCleanup(self.shell, f"rm -f {work} {work}-late {trace}")
        self.shell(f"""set -e
            cp {work} {work}-late
            {work} split 600000 >/dev/null & trap "kill $!" EXIT
            stacktop record --all --frequency 100 --detach -o {trace}
            {work}-late maze 1500
            stacktop stop {trace}""")
        self.adb("pull", trace, self.folder / "all.pftrace")
        self.assertIn("sixty", self.top("all.pftrace", "--process", "work"))
        late = self.top("all.pftrace", "--process", "work-late")
        self.assertGreaterEqual(late["main"]["total"], late["wander"]["total"])
        self.assertNotIn("swapper", str(self.json("info", "all.pftrace")["processes"]))
