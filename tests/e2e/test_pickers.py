"""The pickers, in tmux, with stand-in phones."""
import json
import re

from support.case import KNOWN, Case
from support.phone import Adbd, AdbServer, Phone
from support.screen import Screen, line
from support.sshd import Sshd

DEVICES, PROCESSES, OPTIONS = "Choose a device", "Type to filter", "Choose the options"


def command_line(words):
    return re.compile(rf"^ stacktop {re.escape(words)} *$", re.MULTILINE)


class PickerCase(Case):
    def attach(self, **properties):
        self.phone = Phone(self, **properties)
        self.server = AdbServer(self, self.phone)

    def processes(self, size=(100, 40), **properties):
        self.attach(**properties)
        screen = Screen(self, size=size)
        screen.wait(line("PHONE1", "ready"))
        screen.press("Enter").wait(PROCESSES)
        return screen

    def options(self, **properties):
        screen = self.processes(**properties)
        screen.type("debug").press("Enter").wait(OPTIONS)
        return screen


class Devices(PickerCase):
    def test_phones_come_and_go(self):
        self.attach(android=12, build="userdebug")
        screen = Screen(self)
        screen.wait(line("local", "ready"),
                    line("PHONE1", "Pixel 8", "Android 12", "userdebug", "ready"))
        other = Phone(self, "OTHER", model="Nexus", state="unauthorized")
        self.server.phones.append(other)
        screen.wait(line("OTHER", "unauthorized"))
        screen.press("Down").wait("accept the prompt")
        other.plug()
        self.phone.unplug()
        screen.wait(line("OTHER", "Nexus", "Android 14", "user", "ready"), without="PHONE1")
        screen.press("Enter").wait(PROCESSES, "Nexus")

    def test_a_silent_phone_holds_up_nothing(self):
        self.env["STACKTOP_DEVICE_TIMEOUT"] = "1h"
        self.attach(state="silent")
        self.server.phones.append(Phone(self, "OTHER"))
        screen = Screen(self)
        screen.wait(line("PHONE1", "connecting"), line("OTHER", "Android 14"))
        screen.press("Enter").wait("Reading the processes")
        screen.press("Escape").wait(DEVICES)
        screen.press("q").wait_exit()

    def test_a_trace_on_the_phone_is_fetched_opened_and_then_recent(self):
        self.attach()
        content = (KNOWN / "cpu.pftrace").read_bytes()
        self.phone.write("/data/local/traces/startup.perfetto-trace", content)
        screen = Screen(self)
        screen.wait(line("startup.perfetto-trace", "on PHONE1"))
        screen.press("Tab", "Enter").wait("Flame", without=DEVICES)
        copy, = self.folder.glob(".local/share/**/startup.perfetto-trace")
        self.assertEqual(copy.read_bytes(), content)
        self.phone.unplug()
        screen = Screen(self)
        screen.wait("startup.perfetto-trace")
        screen.press("Down", "Enter").wait("Flame", without=DEVICES)

    def test_an_address_is_typed_once_and_waits_for_the_prompt(self):
        adbd = Adbd(self, Phone(self), secure=True)
        screen = Screen(self)
        screen.wait(DEVICES)
        screen.press("a").type("pixel").press("Enter").wait("Type tcp:HOST:PORT for a phone")
        screen.press("C-u").type(adbd.id).press("Enter").wait("accept the prompt")
        self.wait_until(lambda: adbd.prompts, "the prompt")
        adbd.accept_prompt()
        screen.wait("com.example.game")
        screen = Screen(self)
        screen.wait(line(adbd.id[:15], "not connected"))
        screen.press("G", "DC").wait(DEVICES, without="tcp:127")

    def test_a_host_over_ssh(self):
        child = self.start(["sleep", "604"])
        screen = Screen(self, "--device", Sshd(self).id)
        screen.wait(PROCESSES)
        screen.type(child.pid).wait(line("sleep", "604"))
        screen.press("Enter").wait(f"--pid {child.pid} --device ssh:testhost --cpu")


class Processes(PickerCase):
    def test_marks_reasons_and_idle_apps(self):
        screen = self.processes()
        screen.wait(line("✓", "com.example.game", "195 MiB"),
                    line("✓", "com.example.idle", "not running"),
                    line("com.example.store", "not profileable"),
                    line("surfaceflinger", "needs userdebug"), without="com.android.settings")
        screen.type("SETT").wait("com.android.settings", without="com.example")
        screen.press("C-u").type("idle").press("Enter")
        screen.wait(command_line("--app com.example.idle --launch --device PHONE1 --cpu"))

    def test_sorting(self):
        screen = self.processes(build="userdebug")
        self.phone.add_process("a-large-one", resident_kib=900000)
        self.phone.add_process("0-small-one", resident_kib=10)

        def order(*names):
            return re.compile(".*".join(names), re.DOTALL)

        screen.press("Tab").wait(order("a-large-one", "com.example.game", "surface", "0-small-one"))
        screen.press("Tab").wait(order("0-small-one", "a-large-one", "com.example.game", "surface"))
        screen.press("Tab").wait(order("surface", "com.example.game", "a-large-one", "0-small-one"))

    def test_cpu_is_live(self):
        child = self.start(["sh", "-c", "while :; do :; done"])
        screen = Screen(self, "--device", "local")
        screen.wait(PROCESSES)
        screen.type(child.pid).wait(re.compile(rf"sh +{child.pid} +(?!0\.0%)[\d.]+%"))

    def test_an_unplugged_phone_is_reported_and_waited_for(self):
        screen = self.processes()
        self.phone.unplug()
        screen.wait("was not found", without="com.example")
        self.phone.plug()
        screen.wait("com.example.game")

    def test_a_command_keeps_its_words(self):
        screen = self.processes()
        screen.type("/data/local/tmp/bench 'two words' $x").press("Enter").wait("Command:")
        screen.type(' "').press("Enter").wait("never closed")
        screen.type('"').press("Enter")
        screen.wait("-- /data/local/tmp/bench 'two words' '$x' ''")


class Options(PickerCase):
    def test_values_are_checked_as_they_are_typed(self):
        screen = self.options()
        screen.wait("Stop after this long")
        screen.type("10").wait("unit", without="Stop after this long")
        screen.press("Enter").type("s").wait("Stop after this long")
        screen.press("Enter").wait("--duration 10s --cpu")
        screen.press("Tab", "Down").type("0").wait("1 to 100")
        screen.press("Escape").type("250").press("Down").wait("--cpu --frequency 250")
        screen.press("Up", "DC").wait(OPTIONS, without="--frequency")

    def test_what_the_device_lacks_is_greyed_with_the_reason(self):
        screen = self.options(android=10)
        screen.press("Tab", "Space", "Tab", "Space")
        screen.wait(line("All heaps", "needs Android 12"), line("Shared memory", "tuned"),
                    command_line("--app com.example.debug --device PHONE1 --heap"))
        screen.press("Tab", "Space", "Down", "Space")
        screen.wait(line("Log", "needs a userdebug build"), "--heap --system --without sched")

    def test_the_choices_are_saved_as_a_spec(self):
        screen = self.options()
        old = self.write("stacktop-spec.json", "old")
        screen.press("Tab", "Space", "Tab", "Space", "Down").type("8k").press("Enter")
        screen.press("s", "Enter").wait("Press Enter again")
        self.assertEqual(old.read_text(), "old")
        screen.press("Enter").wait("Saved")
        self.assertIn("sampling_interval_bytes: 8192",
                      self.stacktop("config", "--spec", old, "--app", "a.b").stdout)

    def test_a_refusal_leads_back_to_the_form_and_the_choice_is_remembered(self):
        screen = self.processes()
        screen.type("store").press("Enter").wait("No CPU or heap profile")
        screen.type("7s").press("Enter", "Enter").wait(OPTIONS, "manifest")
        screen.press("q").wait_exit()
        screen = Screen(self)
        screen.wait(line("PHONE1", "ready"))
        screen.press("Enter", "Enter")
        screen.wait(command_line("--app com.example.store --device PHONE1 --duration 7s --cpu"))

    def test_a_damaged_memory_is_ignored(self):
        self.write(".local/state/stacktop/pickers.json", json.dumps(
            {"device": 3, "addresses": [1], "android": {"frequency": "-4", "all-heaps": "on"}}))
        self.options(android=10).wait(command_line("--app com.example.debug --device PHONE1 --cpu"))

    def test_three_presses_of_enter_start_a_capture(self):
        self.attach(android=14)
        screen = Screen(self)
        screen.wait(line("PHONE1", "ready"))
        screen.press("Enter", "Enter", "Enter").wait("com.example.game", "Health", without="Choose")
        screen.press("q").wait_exit()

    def test_a_command_is_launched_here(self):
        self.write("bin/mark", '#!/bin/sh\necho "$1" >made').chmod(0o755)
        screen = Screen(self, "--device", "local")
        screen.wait(PROCESSES)
        screen.press("C-r").type("~/bin/mark 'a b'").press("Enter", "Enter")
        made = self.folder / "made"
        self.wait_until(lambda: made.exists() and made.read_text() == "a b\n", "the program")
        screen.wait("Health")
        screen.press("q").wait("[exit")

    def test_every_step_fits_a_small_plain_terminal(self):
        self.attach()
        screen = Screen(self, size=(40, 10), env={"TERM": "vt100", "LANG": "C"})
        for wanted in ("ready", "com.example", "Duration"):
            self.assertTrue(screen.wait(wanted, without="connecting").isascii())
            screen.press("Enter" if wanted != "Duration" else "q")
        screen.wait_exit()
