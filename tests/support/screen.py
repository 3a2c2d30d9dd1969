"""A real terminal for tests: tmux on a private socket, with keys typed and the text read back."""
import re
import shlex
import subprocess
import tempfile
import time

from support.case import STACKTOP


class Screen:
    """Runs stacktop, or `command` for a shell, until the test ends.

    When the program ends, "[exit N]" is written below whatever it left on the screen.
    """

    def __init__(self, case, *arguments, size=(80, 24), env=None, command=None):
        self.case = case
        self.socket = tempfile.mkdtemp(dir=case.folder) + "/tmux"
        case.need("tmux")
        command = command or shlex.join(map(str, [STACKTOP, *arguments]))
        variables = [f"{key}={value}" for key, value in {"TERM": "tmux-256color", **(env or {})}.items()]
        script = f'trap : INT; {command}; echo "[exit $?]"; exec cat'
        self.tmux("-f", "/dev/null", "start-server", ";", "set", "-g", "status", "off", ";",
                  "set", "-g", "set-clipboard", "on", ";",
                  "new-session", "-d", "-x", size[0], "-y", size[1], "-c", case.folder,
                  "env", *variables, "sh", "-c", script)
        case.addCleanup(self.tmux, "kill-server")

    def tmux(self, *arguments):
        return subprocess.run(["tmux", "-u", "-S", self.socket, *map(str, arguments)], check=True,
                              env=self.case.env, capture_output=True, encoding="utf-8",
                              errors="replace").stdout

    def press(self, *keys):
        """Press keys by their tmux names: "j", "Enter", "Escape", "Down", "C-c"."""
        for key in keys:
            self.tmux("send-keys", "--", "\\;" if key == ";" else key)
            if key == "Escape":
                time.sleep(0.05)  # or the next key could be read as the rest of a sequence
        return self

    def type(self, text):
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in str(text).encode()))
        return self

    def click(self, x, y, button=0):
        """Columns and rows count from 0. Buttons 64 and 65 are the wheel."""
        if self.tmux("display", "-p", "#{mouse_sgr_flag}").strip() == "1":
            press, release = (f"\x1b[<{button};{x + 1};{y + 1}{end}" for end in "Mm")
        else:
            press, release = ("\x1b[M" + "".join(chr(32 + n) for n in (code, x + 1, y + 1)) for code in (button, 3))
        return self.type(press if button >= 64 else press + release)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)
        return self

    def text(self, colours=False):
        return self.tmux("capture-pane", "-p", *(["-e", "-N"] if colours else ["-J"]))

    def lines(self):
        return [line.rstrip() for line in self.tmux("capture-pane", "-p").splitlines()]

    def wait(self, *wanted, without=(), timeout=30):
        """Wait for a screen with every wanted text or compiled pattern, and return its text."""
        def shows(text, item):
            return item.search(text) if isinstance(item, re.Pattern) else item in text

        without = [without] if isinstance(without, (str, re.Pattern)) else without
        deadline = time.monotonic() + timeout
        while True:
            text = self.text()
            self.case.assertNotRegex(text, r"Sanitizer|runtime error:")
            if all(shows(text, item) for item in wanted) and not any(shows(text, item) for item in without):
                return text
            if time.monotonic() > deadline:
                self.case.fail(f"wanted {wanted} without {without}, but the screen is:\n{text}")
            time.sleep(0.02)

    def wait_exit(self, status=0):
        return self.wait(f"[exit {status}]")

    def clipboard(self):
        """What the program has copied, or "" before it has."""
        return self.tmux("show-buffer") if self.tmux("list-buffers") else ""


def line(*words):
    """A row of the screen with these words in turn, whatever lies between them."""
    return re.compile(".*".join(map(re.escape, words)))


def selected(name):
    """The details of a function, at the foot of the screen."""
    return re.compile(rf"^ {re.escape(name)} *\n (total|before|[-+0-9])", re.MULTILINE)
