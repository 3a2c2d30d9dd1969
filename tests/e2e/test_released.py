"""What users stored with each release opens whole. A folder of tests/released holds captures of the
demo that the release made, its own answers for them, and settings and a theme that use every key."""
import json
import shutil

from support.case import SOURCE, Case
from support.screen import Screen

RELEASES = sorted((SOURCE / "tests/released").iterdir())


class Released(Case):
    def test_captures_give_the_answers_that_they_gave(self):
        self.assertTrue(RELEASES)
        for release in RELEASES:
            for name, answer in json.loads((release / "answers.json").read_text()).items():
                with self.subTest(release=release.name, name=name):
                    info = self.json("info", release / name)
                    self.assertEqual({key: info[key] for key in answer["info"]}, answer["info"])
                    metric = "samples" if "cpu" in name else "allocated-bytes"
                    stacks = self.folded(release / name, "--metric", metric, "--group", "line")
                    self.assertCountEqual([f"{stack} {weight}" for stack, weight in stacks.items()],
                                          answer["stacks"])

    def test_settings_and_themes_apply(self):
        for release in RELEASES:
            with self.subTest(release.name):
                shutil.copytree(release, self.folder / ".config/stacktop", dirs_exist_ok=True)
                screen = Screen(self, release / "cpu.pftrace")
                self.assertTrue(screen.wait("game_loop").isascii())
                self.assertIn("38;5;196m", screen.text(colours=True))
