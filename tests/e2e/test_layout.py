"""The shape of the source tree."""
import re

from support.case import SOURCE, Case

LAYERS = "base model symbols readers analysis loader export device capture ui cli".split()


def includes():
    for path in sorted((SOURCE / "src").rglob("*.[ch]")):
        for header in re.findall(r'^#include [<"](.*)[>"]', path.read_text(), re.M):
            yield path.relative_to(SOURCE / "src"), header


class Layout(Case):
    def test_a_folder_includes_only_those_above_it(self):
        for path, header in includes():
            folder, used = path.parts[0], header.split("/")[0]
            if used == "agent" and folder != "agent":
                self.assertEqual((folder, header), ("capture", "agent/protocol.h"), path)
            elif used in LAYERS:
                self.assertNotEqual(folder, "agent", f"{path} includes {header}")
                self.assertLessEqual(LAYERS.index(used), LAYERS.index(folder), f"{path}: {header}")

    def test_only_the_interface_includes_curses(self):
        self.assertEqual([path for path, header in includes()
                          if "curses" in header and path.parts[0] != "ui"], [])
