"""The three adb routes, against the real adbd, the real adb server and real USB."""
import hashlib
import json
import random
import shlex
import subprocess
from unittest import mock

from support.lab import LabCase
from support.screen import Screen, line

CONTENT = random.Random(1).randbytes(2_000_001)
REMOTE = "/data/local/tmp/a 'name' $x;"
# Debian's adbd clears this flag when it starts. Its address differs from build to build.
AUTH_REQUIRED_OFFSETS = {"adbd_34.0.5-13_amd64.deb": 0x6a780}


class RouteCase(LabCase):
    def setUp(self):
        super().setUp()
        self.push(self.write("content", CONTENT), REMOTE)

    def check_from_host(self, device):
        self.assertEqual(self.json("devices", "--device", device)[0]["model"], "lab-vm")
        self.assertIn("traced_probes", [row["name"] for row in self.json("ps", "--device", device)])
        self.stacktop("pull", "--device", device, REMOTE, "-o", "copy")
        self.assertEqual((self.folder / "copy").read_bytes(), CONTENT)

    def usb_entry(self):
        entries = json.loads(self.guest_stacktop("devices", "--format", "json").stdout)
        return entries[1] if entries[1:] else None

    def check_over_usb(self):
        entry = self.usb_entry()
        self.assertEqual((entry["kind"], entry["state"]), ("usb", "device"))
        self.assertIn("traced_probes", self.guest_stacktop("ps", "--device", entry["id"]).stdout)
        self.guest_stacktop("pull", REMOTE, "-o", "/tmp/copy")
        self.assertIn(hashlib.sha256(CONTENT).hexdigest(),
                      self.shell("sha256sum /tmp/copy && rm /tmp/copy").stdout)


class Routes(RouteCase):
    def test_through_the_server(self):
        entry = self.json("devices")[1]
        self.assertEqual((entry["id"], entry["state"]), (self.serial, "device"))
        self.check_from_host(self.serial)

    def test_over_tcp(self):
        self.check_from_host(self.device)

    def test_over_usb(self):
        self.check_over_usb()

    def test_a_server_is_asked_for_a_usb_port_with_either_of_its_backends(self):
        release = "adb kill-server; while [ -e /sys/bus/usb/devices/1-1:1.0/driver ]; do :; done"
        self.addCleanup(self.shell, release, status=None)
        for uses_libusb in (0, 1):
            self.shell(f"ADB_EMU=0 ADB_MDNS=0 ADB_LIBUSB={uses_libusb} adb -d wait-for-device")
            self.assertEqual((self.usb_entry()["kind"], self.usb_entry()["state"]), ("adb", "device"))
            self.assertIn("lab-vm", self.guest_stacktop("devices", "--device", "usb:1-1").stdout)
            self.shell(release)

    def test_a_size_past_4_gib_is_listed(self):
        self.addCleanup(self.shell, "rm /data/misc/perfetto-traces/long /sdcard/gmon.out")
        self.shell("mkdir -p /sdcard; truncate -s 5368709120 /data/misc/perfetto-traces/long"
                   " /sdcard/gmon.out; touch -d @1700000000 /data/misc/perfetto-traces/long")
        rows = self.json("pull", "--list", env=self.env | {"TZ": "UTC"})
        self.assertEqual([row["size_bytes"] for row in rows], [5 << 30] * 2)
        self.assertEqual(rows[1]["modified"], "2023-11-14 22:13:20")

    def test_transfers_that_end_on_a_whole_usb_packet(self):
        # A request is 8 bytes and the path; the reply is the content and 16 bytes.
        path = "/tmp/" + "d" * 250 + "/" + "f" * 248
        self.push(self.write("content", CONTENT[:512 * 3 - 16]), path)
        self.assertEqual(self.guest_stacktop("pull", path, "-o", "-", text=False).stdout,
                         CONTENT[:512 * 3 - 16])

    def start_slow_pull(self):
        """A pull over USB that waits for a pipe on the phone, until the test ends."""
        self.shell("rm -f /tmp/slow; mkfifo /tmp/slow")
        self.addCleanup(self.shell, "true <>/tmp/slow")
        pull = self.start(["adb", "-s", self.serial, "shell",
                           "STACKTOP_DEVICE_TIMEOUT=60s stacktop pull /tmp/slow -o /dev/null"],
                          stderr=subprocess.PIPE, text=True)
        self.wait_until(lambda: self.usb_entry()["state"] == "busy", "the claim")
        return pull

    def test_a_busy_interface_names_its_holder(self):
        pull = self.start_slow_pull()
        self.assertRegex(self.guest_stacktop("pull", REMOTE, status=1).stderr,
                         r"busy: stacktop \(pid \d+\).*adb server")
        self.shell("echo >/tmp/slow")
        self.assertEqual(pull.wait(), 0)

    def test_losing_the_interface_ends_a_transfer(self):
        # The guest's adbd hangs when its gadget is disconnected, so only the host's end is cut.
        pull = self.start_slow_pull()
        self.shell("echo 1-1:1.0 >/sys/bus/usb/drivers/usbfs/unbind")
        self.assertIn("was lost", pull.communicate(timeout=60)[1])
        self.shell("true <>/tmp/slow")
        self.check_over_usb()

    def test_the_picker_hands_a_usb_phone_to_the_recorder(self):
        terminfo = subprocess.check_output(["infocmp", "-0", "-Q2", "-q", "vt100"], text=True)
        screen = Screen(self, command=shlex.join([
            "adb", "-s", self.serial, "shell", "-t",
            f"TERM=vt100 TERMINFO={terminfo.split()[-1]} STACKTOP_DEVICE_TIMEOUT=30s stacktop"]))
        screen.wait(line("usb:", "ready"), timeout=60)
        screen.press("Enter").wait("Android 14", "traced_probes", timeout=60)
        screen.press("Up", "Enter").wait("Duration")
        screen.press("Tab", "Space", "Tab", "Tab", "Space").wait("--system", without="--cpu")
        screen.press("Enter").wait("Timeline", timeout=90)
        self.assertEqual(self.usb_entry()["state"], "busy")
        screen.press("q").wait("[exit 0]", timeout=90)
        self.assertEqual(self.usb_entry()["state"], "device")

    def test_a_missing_udev_rule_is_named(self):
        self.shell("grep -q ^guest: /etc/passwd || echo guest:x:1000:1000::/tmp:/bin/sh >>/etc/passwd")
        for command, status in [("devices", 0), ("pull /none", 1)]:
            self.assertIn("udev rule",
                          self.shell(f"su guest -c 'stacktop {command}'", status=status).stderr)


class Authentication(RouteCase):
    def require_keys(self, is_required):
        self.shell(f"""pid=$(pidof adbd); base=$(head -1 /proc/$pid/maps | cut -d- -f1)
            printf '\\{int(is_required)}' |
                dd of=/proc/$pid/mem bs=1 seek=$((0x$base + {self.offset})) conv=notrunc""")

    def setUp(self):
        super().setUp()
        package, = self.guest.image.glob("apt/archives/adbd_*")
        self.offset = AUTH_REQUIRED_OFFSETS.get(package.name) or self.skipTest(
            f"no known way to make {package.name} ask for keys")
        # The connection that is already up stays authorised, and undoes this.
        self.addCleanup(self.require_keys, False)
        self.require_keys(True)

    def trust(self, public_key):
        self.shell("cat >>/data/misc/adb/adb_keys", input=public_key + "\n")

    def test_over_tcp_with_a_key_of_our_own_and_then_through_a_server_that_shares_it(self):
        home = self.folder / "other"
        env = self.env | {"HOME": str(home)}
        refusal = self.stacktop("ps", "--device", self.device, status=1,
                                env=env | {"STACKTOP_DEVICE_TIMEOUT": "2s"}).stderr
        self.assertIn("is unauthorized", refusal)
        self.trust((home / ".android/adbkey.pub").read_text())
        with mock.patch.object(self, "env", env):
            self.check_from_host(self.device)
            self.start_server()
            self.check_from_host(self.serial)

    def test_over_tcp_with_the_key_that_adb_made(self):
        self.trust((self.folder / ".android/adbkey.pub").read_text())
        self.check_from_host(self.device)

    def test_over_usb(self):
        self.assertIn("is unauthorized", self.shell(
            "rm -rf ~/.android; STACKTOP_DEVICE_TIMEOUT=3s stacktop pull", status=1).stderr)
        self.trust(self.shell("cat ~/.android/adbkey.pub").stdout)
        self.check_over_usb()
