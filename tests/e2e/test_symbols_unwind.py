"""Unwinding of registers and stacks that a program copied from itself, here and under qemu."""
import platform
import struct
import subprocess
import zipfile
from pathlib import Path

from support.case import Case


class Snapshots(Case):
    compiler, emulator = "gcc", None
    flags = ["-O2", "-fomit-frame-pointer"]

    def build(self, *flags):
        libc = Path(self.need_library("libc.so.6", self.compiler)).resolve()
        loader = next(libc.parent.glob("ld-linux*"), None) or self.skipTest("there is no glibc")
        self.symbols = ["--symbols", libc, "--symbols", loader]
        if self.emulator:
            self.need(self.emulator)
            flags += (f"-Wl,--dynamic-linker={loader},-rpath={libc.parent}",)
        self.program = self.compile("symbols_snapshots.c", *self.flags, *flags,
                                    compiler=self.compiler)

    def stacks(self, scenario):
        """The scenario's stacks as lists of names."""
        self.recording = self.folder / f"{scenario}.data"
        command = [self.emulator] * bool(self.emulator) + [self.program, scenario]
        with open(self.recording, "wb") as out:
            subprocess.run(command, stdout=out, check=True, timeout=60, env=self.env)
        folded = self.folded(self.recording, "--no-inline", "--symbols", self.program,
                             *self.symbols)
        self.assertTrue(folded)
        return [stack.split(";") for stack in folded]

    def assert_whole(self, scenario, *functions):
        for stack in self.stacks(scenario):
            self.assertEqual([name for name in stack if name in functions], list(functions), stack)
        self.assertNotIn("broken-stacks", self.health(self.recording, "--symbols", self.program,
                                                      *self.symbols))


class Unwinding(Snapshots):
    def test_through_libc_a_realigned_frame_and_a_signal(self):
        self.build()
        self.assert_whole("calls", "_start", "main", "awkward", "compare", "spin")
        self.assert_whole("signal", "_start", "main", "interrupted", "handler", "spin")

    def test_code_without_a_table_is_crossed_by_its_frame_pointer(self):
        self.build("-fno-omit-frame-pointer")
        self.assert_whole("frame-pointer", "_start", "main", "call_without_table", "spin")

    def test_a_stack_deeper_than_its_copy_keeps_its_top(self):
        self.build()
        for stack in self.stacks("deep"):
            self.assertEqual(stack[-15:], ["recurse"] * 14 + ["spin"])
            self.assertNotIn("main", stack)

    def test_debug_frame_serves_where_eh_frame_is_absent(self):
        self.build("-g", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
        self.assert_whole("calls", "_start", "main", "awkward", "compare", "spin")


class GreedyTables(Snapshots):
    """Each asks for over a gigabyte. The function is crossed by its frame pointer instead."""
    flags = ["-O2", "-fno-omit-frame-pointer"]

    def check(self, *flags, lacks_sections=False):
        self.env["STACKTOP_MEMORY"] = "400M"
        for directives in (".cfi_undefined 250000000",
                           ".cfi_undefined 500; .rept 300000; .cfi_remember_state; .endr"):
            self.build(f'-DDIRECTIVES="{directives}"', *flags)
            if lacks_sections:
                data = bytearray(self.program.read_bytes())
                data[40:48], data[60:64] = bytes(8), bytes(4)
                self.program.write_bytes(data)
            for stack in self.stacks("calls"):
                self.assertIn("__libc_start_main", ";".join(stack))

    def test_eh_frame(self):
        self.check()

    def test_eh_frame_with_no_index(self):
        self.check("-Wl,--no-eh-frame-hdr")

    def test_eh_frame_with_no_section_headers(self):
        self.check(lacks_sections=True)

    def test_debug_frame(self):
        self.check("-g", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")


class UnwindingAarch64(Unwinding):
    compiler, emulator = "aarch64-linux-gnu-gcc", "qemu-aarch64"
    flags = Unwinding.flags + ["-mbranch-protection=pac-ret"]


class UnwindingEveryInstruction(Snapshots):
    def check(self, *flags):
        if platform.machine() != "x86_64":
            self.skipTest("the program steps through itself only on x86-64")
        self.build("-Wl,-z,lazy", *flags)
        self.assert_whole("every-instruction", "_start", "main", "every_instruction")
        leaves = {stack[-1] for stack in self.stacks("every-instruction")}
        self.assertLessEqual({"awkward", "qsort@plt", "compare", "spin"}, leaves)

    def test_ld(self):
        self.check()

    def test_ld_with_branch_tracking(self):
        self.check("-fcf-protection", "-Wl,-z,ibtplt")

    def test_lld(self):
        self.need("ld.lld")
        self.check("-fuse-ld=lld")


class UnwindingArm(Snapshots):
    compiler, emulator, flags = "arm-linux-gnueabihf-gcc", "qemu-arm", ["-O2", "-g", "-mthumb"]

    def test_thumb_code_with_debug_frame(self):
        self.build()
        for stack in self.stacks("signal"):
            self.assertEqual(stack[-2:], ["handler", "spin"])


class UnwindingFromOtherFiles(Snapshots):
    """The recording names a program that is no longer where it ran."""

    def record(self, *flags):
        self.build("-Wl,--build-id", *flags)
        self.stacks("calls")

    def leaves(self, *query):
        return {stack.rpartition(";")[2] for stack in self.folded(self.recording, *query)}

    def test_a_debug_file_alone_recovers_the_offsets(self):
        for flags in ["-no-pie"], ["-fuse-ld=lld"]:
            self.need("ld.lld")
            self.record(*flags)
            debug = self.write(f"debug/{self.program.name}", b"")
            subprocess.run(["objcopy", "--only-keep-debug", self.program, debug], check=True)
            self.program.unlink()
            self.assertEqual(self.leaves("--symbols", debug), {"spin"})

    def test_code_that_runs_from_inside_an_apk(self):
        self.record()
        with zipfile.ZipFile(self.folder / "base.apk", "w") as apk:
            member = zipfile.ZipInfo("lib/x86_64/libgame.so")
            member.extra = bytes(8192 - 30 - len(member.filename))
            apk.writestr(member, self.program.read_bytes())
        data = bytearray(self.recording.read_bytes())
        at = data.index(bytes(self.program.resolve()) + b"\0")
        (offset,) = struct.unpack_from("<Q", data, at - 8)
        struct.pack_into("<Q256s", data, at - 8, offset + 8192, b"/data/app/x/base.apk")
        self.recording.write_bytes(data)
        self.assertEqual(self.leaves("--symbols", "base.apk"), {"spin"})
