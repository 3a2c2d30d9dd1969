"""Finding a module's file with --symbols, and refusing the wrong one."""
import http.server
import lzma
import re
import shutil
import subprocess
import threading
import zipfile

from support.case import Case

PHONE_PATH = "/data/app/com.example-1/lib/x86_64/libgame.so"
NAMED = {"exported;hidden;inlined": 1}


def varint(value):
    return bytes([value & 0x7f | 0x80]) + varint(value >> 7) if value > 0x7f else bytes([value])


def message(*fields):
    """A protobuf message from pairs of a field's number and its integer or bytes."""
    return b"".join(varint(number << 3) + varint(value) if isinstance(value, int)
                    else varint(number << 3 | 2) + varint(len(value)) + value
                    for number, value in fields)


def trace_of(path, build_id, addresses, load_bias=0, offset=0):
    """A Perfetto trace with one sample, whose stack is these addresses of one library."""
    frames = [(6, message((1, i), (3, 1), (4, address))) for i, address in enumerate(addresses, 1)]
    interned = message(
        (16, message((1, 1), (2, build_id))), (17, message((1, 1), (2, path[1:].encode()))),
        (19, message((1, 1), (2, 1), (4, 1 << 32), (5, 2 << 32), (6, load_bias), (7, 1),
                     (8, offset))),
        *frames, (7, message((1, 1), *((2, i + 1) for i in range(len(addresses))))))
    sample = message((1, 0), (2, 7), (3, 7), (4, 1), (5, 2))
    return message((1, message((8, 1000), (10, 1), (13, 3), (12, interned), (66, sample))))


class Search(Case):
    def library(self, name, *flags):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.compile("symbols_library.c", "-O2", "-g", "-shared", "-fPIC",
                            "-Wl,--build-id", *flags, name=name)

    def tool(self, *command):
        return subprocess.check_output(command, cwd=self.folder, text=True)

    def stripped(self, library, name, *options):
        self.write(name, b"")
        self.tool("objcopy", "--strip-all", *options, library, name)
        return self.folder / name

    def trace(self, library, path=PHONE_PATH, with_id=True, shift=0):
        """A sample in the inlined store of hidden(), which exported() called."""
        code = self.tool("objdump", "--disassemble", library)
        wanted = [("exported", "(call|bl)"), ("hidden", r"(,\(%|str)")]
        addresses = [int(re.search(rf"<{name}>:\n(?:.+\n)*? +(\w+):.*{instruction}", code)[1], 16)
                     for name, instruction in wanted]
        found = re.search(r"Build ID: (\w+)", self.tool("readelf", "--notes", library))
        self.build_id = found[1] if found and with_id else ""
        start = re.search(r"LOAD +(\w+) (\w+) .* R E", self.tool("readelf", "-lW", library))
        offset, address = (int(number, 16) for number in start.groups())
        return self.write("sample.pftrace", trace_of(
            str(path), bytes.fromhex(self.build_id), [at - shift for at in addresses],
            address - offset - shift, 0 if shift else offset & ~0xfff))

    def assert_refused(self, trace, reason, *query):
        (stack,) = self.folded(trace, *query)
        self.assertRegex(stack, r"libgame\.so\+0x\w+$")
        (finding,) = [finding for finding in self.json("info", trace, *query)["health"]
                      if finding["id"] == "missing-symbols"]
        self.assertIn(reason, finding["message"])

    def test_a_build_tree_gives_its_unstripped_copy(self):
        library = self.library("app/obj/local/x86_64/libgame.so")
        self.stripped(library, "app/libs/x86_64/libgame.so")
        self.library("app/obj/local/other/libgame.so", "-DFACTOR=5")
        (self.folder / "app/loop").symlink_to(self.folder / "app")
        trace = self.trace(library)
        self.assertEqual(self.folded(trace, "--symbols", "app"), NAMED)
        self.assertEqual(self.folded(trace, "--symbols", "app", "--no-inline"),
                         {"exported;hidden": 1})
        self.assertNotIn("missing-symbols", self.health(trace, "--symbols", "app"))
        self.assert_refused(trace, "is stripped", "--symbols", "app/libs")
        self.assert_refused(trace, "is another build", "--symbols", "app/obj/local/other")
        self.assert_refused(trace, self.build_id)

    def test_a_debug_file_alone_serves_under_any_name(self):
        library = self.library("libgame.so")
        self.tool("objcopy", "--only-keep-debug", "--compress-debug-sections", library, "x.dbg")
        self.assertEqual(self.folded(self.trace(library), "--symbols", "x.dbg"), NAMED)

    def test_a_library_inside_an_apk(self):
        library = self.library("libgame.so")
        trace = self.trace(library, "/data/app/com.example-1/base.apk!libgame.so")
        for method in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED:
            with zipfile.ZipFile(self.write("outputs/app.apk", b""), "w", method) as apk:
                apk.writestr("classes.dex", "dex")
                apk.write(library, "lib/x86_64/libgame.so")
            self.assertEqual(self.folded(trace, "--symbols", "outputs/app.apk"), NAMED)
            self.assertEqual(self.folded(trace, "--symbols", "outputs"), NAMED)

    def test_mini_debug_info(self):
        library = self.library("libgame.so")
        self.tool("objcopy", "--only-keep-debug", library, "mini")
        self.tool("objcopy", "--strip-all", "--keep-symbol=hidden", "mini")
        self.write("mini.xz", lzma.compress((self.folder / "mini").read_bytes()))
        self.stripped(library, "phone/libgame.so", "--add-section", ".gnu_debugdata=mini.xz")
        self.assertEqual(self.folded(self.trace(library), "--symbols", "phone"),
                         {"exported;hidden": 1})

    def test_a_debug_link_is_checked_by_its_checksum(self):
        library = self.library("libgame.so", "-Wl,--build-id=none")
        debug = self.write("phone/.debug/game.debug", b"")
        self.tool("objcopy", "--only-keep-debug", library, debug)
        stripped = self.stripped(library, "phone/libgame.so", f"--add-gnu-debuglink={debug}")
        trace = self.trace(library)
        self.assertEqual(self.folded(trace, "--symbols", stripped), NAMED)
        debug.write_bytes(debug.read_bytes() + b"changed")
        self.assert_refused(trace, "is stripped", "--symbols", stripped)

    def test_this_machines_file_is_believed_only_for_its_build_id(self):
        library = self.library("libgame.so")
        self.assert_refused(self.trace(library, library, with_id=False), "no build id")
        trace = self.trace(library, library)
        self.assertEqual(self.folded(trace), NAMED)
        self.library("libgame.so", "-DFACTOR=5")
        self.assert_refused(trace, "is another build")

    def test_with_no_build_id_the_name_must_leave_no_doubt(self):
        library = self.library("one/libgame.so")
        self.library("two/libgame.so", "-DFACTOR=5")
        trace = self.trace(library, with_id=False)
        self.assertEqual(self.folded(trace, "--symbols", "one"), NAMED)
        self.assert_refused(trace, "to choose between", "--symbols", "one", "--symbols", "two")
        shutil.copy(library, self.write("cache" + PHONE_PATH, b""))
        self.assertEqual(self.folded(trace, "--symbols", "two", "--symbols", "cache"), NAMED)
        other = self.trace(library, PHONE_PATH.replace("x86_64", "arm"), with_id=False)
        self.assert_refused(other, "another system", "--symbols", "one")

    def test_android_10s_load_bias_is_repaired(self):
        self.need("ld.lld")
        padding = self.write("padding.c", "const char table[20000] = {1};")
        library = self.library("libgame.so", padding, "-fuse-ld=lld", "-Wl,-z,max-page-size=4096")
        for shift in 0, 0x1000:
            self.assertEqual(self.folded(self.trace(library, shift=shift), "--symbols", library),
                             NAMED)

    def test_debuginfod_is_asked_only_when_it_is_configured(self):
        if "libdebuginfod.so.1" not in self.tool("/sbin/ldconfig", "-p"):
            self.skipTest("libdebuginfod is not installed")
        library = self.library("libgame.so")
        trace = self.trace(library)
        self.write(f"served/buildid/{self.build_id}/debuginfo", library.read_bytes())
        served = self.folder / "served"

        class Handler(http.server.SimpleHTTPRequestHandler):
            def __init__(self, *arguments):
                super().__init__(*arguments, directory=served)

            def log_message(self, *arguments):
                pass

        with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            self.assert_refused(trace, self.build_id)
            self.env.update(DEBUGINFOD_URLS=f"http://127.0.0.1:{server.server_port}", no_proxy="*")
            self.assertEqual(self.folded(trace), NAMED)
            server.shutdown()

    def test_a_path_that_holds_no_symbols_is_an_error(self):
        trace = self.trace(self.library("libgame.so"))
        self.write("notes.txt", "text")
        self.write("cut.apk", b"PK\3\4")
        for path, cause in [("absent", "No such file"), ("notes.txt", "not a folder, an ELF"),
                            ("cut.apk", "as an APK")]:
            done = self.stacktop("info", trace, "--symbols", path, status=1)
            self.assertIn(cause, done.stderr)
