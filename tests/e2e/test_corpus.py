"""Public profiles, against the numbers that other tools give for them."""
import subprocess

from support.case import STACKTOP, Case


class Corpus(Case):
    def test_every_expected_number(self):
        done = subprocess.run([self.corpus("../tools/check-corpus"), STACKTOP], capture_output=True, text=True,
                              env=self.env)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
