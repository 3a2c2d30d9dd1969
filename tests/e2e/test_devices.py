"""devices, ps and pull, against the stand-in phone and a real sshd."""
import os
import random
import shutil
import signal
import socket
import stat
import struct
import subprocess

from support.case import STACKTOP, Case
from support.lab import free_port
from support.phone import Adbd, AdbServer, Phone
from support.sshd import Sshd

CONTENT = random.Random(1).randbytes(3_000_001)
AWKWARD_NAMES = ["two words", "it's \"quoted\"", "$HOME `id` $(touch made)", "a;touch made", "-rf"]


class DeviceCase(Case):
    def routes(self, phone):
        """The id of the phone through a server, and over TCP."""
        AdbServer(self, phone)
        return [phone.serial, Adbd(self, phone).id]

    def processes(self, device):
        return {row["name"]: row for row in self.json("ps", "--device", device)}

    def pulled(self, path, *options):
        return self.stacktop("pull", "-o", "-", *options, "--", path, text=False).stdout

    def failure(self, *arguments):
        return self.stacktop(*arguments, status=1).stderr

    def be_impatient(self):
        self.env["STACKTOP_DEVICE_TIMEOUT"] = "300ms"


class Listing(DeviceCase):
    def test_with_no_server_there_is_this_machine(self):
        first = self.json("devices")[0]
        self.assertEqual((first["id"], first["kind"], first["state"]), ("local", "local", "device"))

    def test_each_state_comes_with_its_cure(self):
        AdbServer(self, Phone(self), Phone(self, "B", state="offline"),
                  Phone(self, "10.0.0.2:5555", state="unauthorized"),
                  Phone(self, "D", state="no permissions (user in plugdev group); see [url]"),
                  Phone(self, "E", state="detached"), Phone(self, "F", state="recovery"),
                  Phone(self, "G", state="newfangled"))
        self.assertEqual(
            [(row["id"], row["kind"], row["state"], row["model"]) for row in self.json("devices")[1:]],
            [("PHONE1", "adb", "device", "Pixel 8"), ("B", "adb", "offline", ""),
             ("10.0.0.2:5555", "adb", "unauthorized", ""), ("D", "adb", "no permissions", ""),
             ("E", "adb", "detached", ""), ("F", "adb", "recovery", ""),
             ("G", "adb", "newfangled", "")])
        self.assertRegex(self.stacktop("devices").stderr,
                         "B is offline.*\n.*accept the prompt on the phone.*\n.*udev rule.*\n"
                         ".*adb attach.*\n.*F is in recovery mode")
        self.assertIn("adb reconnect", self.failure("ps", "--device", "E"))

    def test_one_forbidden_phone_is_not_blamed_for_another_that_is_missing(self):
        AdbServer(self, Phone(self, "D", state="no permissions; see [url]"))
        self.assertIn("udev rule", self.failure("ps", "--device", "D"))
        self.assertIn("GONE was not found", self.failure("ps", "--device", "GONE"))

    def test_a_server_whose_queue_is_full_is_waited_for(self):
        path = str(self.folder / "busy")
        self.env.update(ADB_SERVER_SOCKET=f"local:{path}", STACKTOP_DEVICE_TIMEOUT="30s")
        with socket.create_server(path, family=socket.AF_UNIX, backlog=0) as listener, \
                socket.socket(socket.AF_UNIX) as other:
            other.connect(path)
            devices = self.start([STACKTOP, "devices"], stdout=subprocess.PIPE, text=True)
            self.assertRaises(subprocess.TimeoutExpired, devices.wait, 0.3)
            listener.accept()[0].close()
            with listener.accept()[0] as peer:
                peer.sendall(b"OKAY0009X device\n")
                self.assertRegex(devices.communicate()[0], "X +adb +device")

    def test_the_server_is_found_as_adb_finds_it_and_is_left_running(self):
        server = AdbServer(self, Phone(self), tcp=True)
        del self.env["ADB_SERVER_SOCKET"]
        for variables in [{"ANDROID_ADB_SERVER_PORT": str(server.port)},
                          {"ADB_SERVER_SOCKET": f"tcp:{server.port}",
                           "ANDROID_ADB_SERVER_PORT": str(free_port())},
                          {"ADB_SERVER_SOCKET": f"tcp:localhost:{server.port}"}]:
            self.assertEqual(self.json("devices", env=self.env | variables)[1]["id"], "PHONE1")
        self.assertEqual(set(server.requests), {"host:devices-l"})

    def test_a_named_device_is_asked_for_itself(self):
        device = Adbd(self, Phone(self)).id
        row, = self.json("devices", "--device", device)
        self.assertEqual((row["id"], row["kind"], row["model"]), (device, "tcp", "Pixel 8"))

    def test_a_bad_server_address_is_named(self):
        for address, cause in [("vsock:1:2", "ADB_SERVER_SOCKET must be"), ("tcp:x", "the port")]:
            self.env["ADB_SERVER_SOCKET"] = address
            self.assertIn(cause, self.failure("devices"))

    def test_phones_with_one_serial_get_ids_of_their_own(self):
        phones = [Phone(self, "SAME"), Phone(self, "SAME"), Phone(self, "(no serial number)")]
        for number, phone in enumerate(phones, 1):
            phone.write("/sdcard/who", str(number))
        for usb_prefix, id_prefix in [("usb:", "usb:1-"), ("", "usb:1-"), (None, "transport:")]:
            AdbServer(self, *phones, usb_prefix=usb_prefix)
            ids = [row["id"] for row in self.json("devices")[1:]]
            self.assertEqual(ids, [f"{id_prefix}{number}" for number in (1, 2, 3)])
            self.assertEqual([self.pulled("/sdcard/who", "--device", id) for id in ids],
                             [b"1", b"2", b"3"])
        self.assertIn("more than one device", self.failure("ps", "--device", "SAME"))

    def test_serials_with_spaces(self):
        for serial in ("adb-R5CT-xYz12a (2)._adb-tls-connect._tcp", "Board 2 devices"):
            AdbServer(self, Phone(self, serial))
            row = self.json("devices")[1]
            self.assertEqual((row["id"], row["state"], row["model"]), (serial, "device", "Pixel 8"))
            self.assertIn("surfaceflinger", self.processes(serial))

    def test_requests_go_to_the_chosen_phone_alone(self):
        other, chosen = Phone(self, "A"), Phone(self, "B")
        AdbServer(self, other, chosen)
        chosen.write("/sdcard/who", "B")
        self.assertIn("A, B", self.failure("pull", "/sdcard/who"))
        self.env["ANDROID_SERIAL"] = "B"
        self.assertEqual(self.pulled("/sdcard/who"), b"B")
        self.env["ANDROID_SERIAL"] = "A"
        self.assertEqual(self.pulled("/sdcard/who", "--device", "usb:B"), b"B")
        self.processes("B")
        self.assertEqual(other.requests, [])

    def test_names_cannot_drive_the_terminal(self):
        phone = Phone(self, model="\x1b]0;x\x07")
        phone.add_process("evil\x1b[2J")
        AdbServer(self, phone)
        text = self.stacktop("devices").stdout + self.stacktop("ps", "--device", "PHONE1").stdout
        self.assertIn("evil", text)
        self.assertNotIn("\x1b", text)


class Processes(DeviceCase):
    def test_this_machine(self):
        program = self.folder / "a-name-beyond-fifteen-bytes"
        program.symlink_to(self.need("sleep"))
        child = self.start([program, "600"])
        row, = [row for row in self.json("ps") if row["pid"] == child.pid]
        self.assertEqual((row["name"], row["command"], row["uid"]),
                         (program.name, f"{program} 600", os.geteuid()))

    def test_a_phone_by_both_routes(self):
        phone = Phone(self)
        for device in self.routes(phone):
            row = self.processes(device)["surfaceflinger"]
            self.assertEqual((row["pid"], row["uid"], row["resident_bytes"], row["cpu_time_ns"]),
                             (phone.pid_of("surfaceflinger"), 1000, 48000 * 1024, 310 * 10**9))

    def test_apps_are_known_on_a_phone_with_a_secure_folder(self):
        phone = Phone(self)
        phone.write("/.state/hidden-user", "")
        AdbServer(self, phone)
        row = self.processes(phone.serial)["com.example.game"]
        self.assertEqual((row["package"], row["can_profile"]), ("com.example.game", "yes"))

    def test_what_can_be_profiled_follows_the_version_and_the_build(self):
        names = ["com.example.game", "com.example.game:render", "com.example.debug",
                 "com.example.store", "surfaceflinger"]
        for android, build, verdicts in [(14, "user", "yes yes yes no no"),
                                         (10, "user", "maybe maybe yes maybe no"),
                                         (9, "user", "no no yes no no"),
                                         (12, "userdebug", "yes yes yes yes yes")]:
            phone = Phone(self, android=android, build=build)
            phone.add_process("com.example.game:render", uid=1010100)
            rows = self.processes(Adbd(self, phone).id)
            self.assertEqual([rows[name]["can_profile"] for name in names], verdicts.split())
            for row in rows.values():
                self.assertEqual(bool(row["reason"]), row["can_profile"] != "yes")

    def test_proc_serves_where_ps_lacks_the_columns(self):
        phone = Phone(self)
        phone.add_program("ps", "#!/bin/sh\nexit 1")
        child = self.start(["sleep", "601"])
        rows = {row["pid"]: row for row in self.json("ps", "--device", Adbd(self, phone).id)}
        self.assertEqual((rows[child.pid]["command"], rows[child.pid]["uid"]),
                         ("sleep 601", os.geteuid()))


class Pulling(DeviceCase):
    def test_every_byte_arrives(self):
        phone = Phone(self)
        for device in [*self.routes(phone), Adbd(self, phone, max_payload=4096).id]:
            for size in (0, 65536, len(CONTENT)):
                phone.write("/sdcard/file", CONTENT[:size])
                self.stacktop("pull", "--device", device, "/sdcard/file", "-o", "copy")
                self.assertEqual((self.folder / "copy").read_bytes(), CONTENT[:size])

    def test_awkward_names_stay_text(self):
        phone = Phone(self)
        AdbServer(self, phone)
        for name in AWKWARD_NAMES:
            phone.write(f"/data/local/traces/{name}", name)
        self.stacktop("pull", "-o", "out")
        self.assertEqual({path.name: path.read_text() for path in (self.folder / "out").iterdir()},
                         {name: name for name in AWKWARD_NAMES})

    def test_what_the_phone_holds_is_listed_and_fetched(self):
        phone = Phone(self)
        AdbServer(self, phone)
        self.assertIn("holds no traces", self.stacktop("pull").stderr)
        paths = ["/sdcard/gmon.out", "/data/misc/perfetto-traces/a.perfetto-trace",
                 "/data/local/traces/a.perfetto-trace"]
        for age, path in enumerate(paths):
            os.utime(phone.write(path, path), (0, 1_700_000_000 - age))
        phone.write("/data/local/traces/.trace-in-progress.trace", "")
        self.assertEqual([(row["path"], row["size_bytes"]) for row in self.json("pull", "--list")],
                         [(path, len(path)) for path in paths])
        for _ in range(2):
            saved = [row["saved"] for row in self.json("pull", "-o", "out")]
            self.assertEqual(saved, ["out/gmon.out", "out/a.perfetto-trace", "out/a-2.perfetto-trace"])
        self.assertEqual([(self.folder / path).read_text() for path in saved], paths)
        self.assertEqual(len(self.json("pull", "/data/local/traces", "-o", "folder")), 1)

    def test_sizes_are_listed_in_both_versions_of_the_protocol(self):
        for android, size in [(14, 5 << 30), (10, 3 << 30)]:
            phone = Phone(self, android=android)
            AdbServer(self, phone)
            for path in ("/data/local/traces/long.perfetto-trace", "/sdcard/gmon.out"):
                os.truncate(phone.write(path, ""), size)
                os.utime(phone.path(path), (0, 1_700_000_000))
            rows = self.json("pull", "--list", env=self.env | {"TZ": "UTC"})
            self.assertEqual([(row["size_bytes"], row["modified"]) for row in rows],
                             [(size, "2023-11-14 22:13:20")] * 2)
        self.assertIn("not a folder", self.stacktop("pull", "--list", "/sdcard/none").stderr)

    def test_system_tracing_is_found_through_the_log(self):
        phone = Phone(self)
        AdbServer(self, phone)
        line = "I Traceur : Saving perfetto trace to /data/local/traces/.x"
        for path in ("/data/local/traces/.x", "/sdcard/private", "/data/local/traces/../y"):
            phone.write(path, "x")
            phone.append("log", line.replace("/data/local/traces/.x", path))
        self.assertEqual([row["path"] for row in self.json("pull", "--list")],
                         ["/data/local/traces/.x"])
        self.assertEqual(self.pulled(line), b"x")

    def test_a_file_of_the_same_name_is_kept_and_a_link_is_not_followed(self):
        phone = Phone(self)
        AdbServer(self, phone)
        phone.write("/sdcard/gmon.out", "new")
        old = self.write("gmon.out", "old")
        (self.folder / "gmon-2.out").symlink_to("elsewhere")
        self.assertIn("gmon-3.out", self.stacktop("pull", "/sdcard/gmon.out").stderr)
        self.assertEqual(old.read_text(), "old")
        self.assertFalse((self.folder / "elsewhere").exists())

    def test_a_failure_keeps_the_old_file(self):
        old = self.write("out/copy", "old")
        for device in self.routes(Phone(self)):
            self.assertRegex(self.failure("pull", "--device", device, "/sdcard/none", "-o", old),
                             "/sdcard/none.*No such file")
        self.assertEqual((list(old.parent.iterdir()), old.read_text()), ([old], "old"))

    def test_an_interrupted_transfer_leaves_nothing(self):
        phone = Phone(self)
        endless = phone.path("/sdcard/endless")
        os.mkfifo(endless)
        for device in self.routes(phone):
            for interrupt, cause in [(lambda _: phone.cut(), "was lost"),
                                     (lambda pull: pull.send_signal(signal.SIGTERM), "cancelled")]:
                pull = self.start([STACKTOP, "pull", "--device", device, "/sdcard/endless", "-o",
                                   "out/"], stderr=subprocess.PIPE, text=True)
                with open(endless, "wb", buffering=0) as source:
                    source.write(CONTENT[:65536])
                    self.wait_until(lambda: any(path.stat().st_size for path in
                                                self.folder.glob("out/.*")), "data")
                    interrupt(pull)
                    self.assertIn(cause, pull.communicate()[1])
                self.assertEqual((pull.returncode, os.listdir(self.folder / "out")), (1, []))
                endless.unlink()
                os.mkfifo(endless)


class Trouble(DeviceCase):
    def test_a_phone_that_is_not_ready(self):
        phone = Phone(self)
        AdbServer(self, phone)
        for phone.state, cause in [("offline", "is offline"), ("unplugged", "not found"),
                                   ("unauthorized", "accept the prompt on the phone")]:
            self.assertIn(cause, self.failure("ps", "--device", "PHONE1"))

    def test_silence_ends_in_a_message(self):
        phone = Phone(self)
        routes = self.routes(phone)
        self.be_impatient()
        for phone.state in ("silent", "stalled"):
            for device in routes:
                self.assertIn("does not answer", self.failure("ps", "--device", device))
        self.assertIn("does not answer", self.failure("pull"))

    def test_a_silent_server(self):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.env["ADB_SERVER_SOCKET"] = f"tcp:{listener.getsockname()[1]}"
            self.be_impatient()
            self.assertIn("the adb server does not answer", self.failure("devices"))

    def test_ids_that_lead_nowhere(self):
        for device, cause in [(f"tcp:127.0.0.1:{free_port()}", "refused"), ("ssh:", "names no"),
                              ("tcp:127.0.0.1:70000", "the port"), ("usb:NONE", "not found on USB")]:
            self.assertIn(cause, self.failure("ps", "--device", device))
        self.stacktop("ps", "PHONE1", status=2)

    def test_tls_is_sent_to_the_server(self):
        adbd = Adbd(self, Phone(self), tls=True)
        self.assertIn(f"adb connect 127.0.0.1:{adbd.port}", self.failure("ps", "--device", adbd.id))

    def test_an_old_phone_refuses_commands(self):
        phone = Phone(self)
        phone.replies["shell,v2"] = None
        for device in self.routes(phone):
            self.assertIn("Android 7 or later", self.failure("ps", "--device", device))

    def test_lengths_from_a_phone_are_bounded(self):
        phone = Phone(self)
        huge = struct.pack("<I", 0xfffffff0)
        for device in self.routes(phone):
            phone.replies = {"shell": b"\1" + huge, "sync": b"DENT" + bytes(12) + huge}
            self.assertIn("breaks the adb protocol", self.failure("ps", "--device", device))
            self.assertIn("breaks the adb protocol", self.failure("pull", "--device", device))

    def test_a_listed_name_cannot_leave_the_folder(self):
        phone = Phone(self)
        AdbServer(self, phone)
        names = [b"../escaped", b"/etc/escaped", b"..", b"", b"fine"]
        phone.replies["sync"] = b"".join(
            struct.pack("<4s4I", b"DENT", stat.S_IFREG, 1, 1, len(name)) + name
            for name in names) + b"DONE" + bytes(16)
        self.assertEqual([row["path"] for row in self.json("pull", "--list", "/sdcard")],
                         ["/sdcard/fine"])


class Authentication(DeviceCase):
    def setUp(self):
        super().setUp()
        phone = Phone(self)
        phone.write("/sdcard/file", CONTENT)
        self.adbd = Adbd(self, phone, secure=True)
        self.key = self.folder / ".android/adbkey"

    def test_a_new_key_is_offered_once_and_then_signs(self):
        ps = self.start([STACKTOP, "ps", "--device", self.adbd.id], stdout=subprocess.PIPE,
                        stderr=subprocess.PIPE, text=True)
        self.assertIn("accept the prompt on the phone", ps.stderr.readline())
        self.wait_until(lambda: self.adbd.prompts, "the prompt")
        self.adbd.accept_prompt()
        self.assertIn("com.example.game", ps.communicate()[0])
        self.assertEqual(stat.S_IMODE(self.key.stat().st_mode), 0o600)
        self.assertEqual(self.adbd.keys, [self.key.with_suffix(".pub").read_bytes()])
        self.assertEqual(self.pulled("/sdcard/file", "--device", self.adbd.id), CONTENT)

        vendor = self.folder / "vendor"
        vendor.mkdir()
        self.key.rename(vendor / "lab.adb_key")
        self.env["ADB_VENDOR_KEYS"] = f"/none:{vendor}"
        self.assertEqual(self.pulled("/sdcard/file", "--device", self.adbd.id), CONTENT)
        self.assertEqual(len(self.adbd.prompts), 1)

    def test_a_prompt_that_nobody_answers(self):
        self.env["STACKTOP_DEVICE_TIMEOUT"] = "1s"
        self.wait_until(lambda: "is unauthorized" in self.failure("ps", "--device", self.adbd.id),
                        "the refusal")

    def test_a_damaged_key_is_named_and_kept(self):
        self.write(".android/adbkey", "damaged")
        self.assertIn(str(self.key), self.failure("ps", "--device", self.adbd.id))
        self.assertEqual(self.key.read_text(), "damaged")


class Doctor(DeviceCase):
    def abilities(self, device):
        return {row["name"]: row for row in self.json("doctor", "--device", device)["rows"]}

    def test_this_machine(self):
        rows = self.abilities("local")
        self.assertEqual((rows["heap"]["available"], rows["system"]["available"]), (True, False))
        self.assertRegex(rows["cpu"]["detail"], "perf_event")
        self.assertIn("kallsyms", rows["kernel-symbols"]["detail"])

    def test_a_program_without_its_agent(self):
        alone = shutil.copy(STACKTOP, self.folder)
        self.assertRegex(subprocess.check_output([alone, "doctor"], env=self.env, text=True),
                         "heap +no +.*make install")

    def test_a_phone_is_examined_and_left_as_it_was(self):
        for android, has_heap in [(9, False), (14, True)]:
            phone = Phone(self, android=android)
            properties, device = phone.records("props"), Adbd(self, phone).id
            heap = self.abilities(device)["heap"]
            self.assertEqual((heap["available"], "Android 10" in heap["detail"]),
                             (has_heap, not has_heap))
            self.assertIn(f"Pixel 8, Android {android}, arm64-v8a, user build",
                          self.stacktop("doctor", "--device", device).stdout)
            self.assertEqual((phone.records("props"), phone.files()), (properties, []))

    def test_a_host_answers_for_itself(self):
        self.assertEqual(self.abilities(Sshd(self).id), self.abilities("local"))


class Ssh(DeviceCase):
    def test_processes_come_from_the_stacktop_there(self):
        child = self.start(["sleep", "602"])
        rows = {row["pid"]: row for row in self.json("ps", "--device", Sshd(self).id)}
        self.assertEqual(rows[child.pid]["command"], "sleep 602")

    def test_awkward_paths_reach_the_shell_as_text(self):
        device = Sshd(self).id
        path = self.write(" ".join(AWKWARD_NAMES), CONTENT)
        self.assertEqual(self.pulled(path, "--device", device), CONTENT)
        self.assertIn("-rf: No such file", self.failure("pull", "--device", device, "--", "-rf"))

    def test_a_host_without_stacktop_or_without_sshd(self):
        sshd = Sshd(self, installed=False)
        self.assertIn("stacktop is not installed on testhost", self.failure("ps", "--device", sshd.id))
        sshd.stop()
        self.assertIn("Connection refused", self.failure("ps", "--device", sshd.id))

    def test_a_host_is_never_an_option(self):
        self.write("bin/ssh", '#!/bin/sh\necho "$*" >&2; exit 255').chmod(0o755)
        self.env["PATH"] = f"{self.folder}/bin:{self.env['PATH']}"
        self.assertIn(" -- -V exec stacktop ps", self.failure("ps", "--device", "ssh:-V"))
