"""Names, inlined calls and lines, against llvm-symbolizer."""
import re
import subprocess

from support.case import BUILD, Case


def function_addresses(program, name):
    table = subprocess.check_output(["readelf", "--wide", "--syms", program], text=True)
    start, size = re.search(rf": (\w+) +(\d+) FUNC .* {name}$", table, re.M).groups()
    return range(int(start, 16), int(start, 16) + int(size))


def describe(command, program):
    """For each byte of the test's two functions, its names and places, the innermost first."""
    addresses = [*function_addresses(program, "kept"), *function_addresses(program, "main")]
    text = subprocess.run(command, input="".join(f"{hex(a)}\n" for a in addresses), text=True,
                          capture_output=True, check=True).stdout
    text = re.sub(r" \(discriminator \d+\)", "", text)
    return [block.splitlines() for block in re.split(r"^0x\w+\n", text, flags=re.M)[1:]]


class Lines(Case):
    def ours(self, program):
        return describe([BUILD / "describe-addresses", program], program)

    def check(self, *flags, compiler="g++"):
        symbolizer = self.need("llvm-symbolizer")
        program = self.compile("symbols_inlined.cc", "-O2", "-g", *flags, compiler=compiler)
        ours = self.ours(program)
        self.assertGreaterEqual(max(map(len, ours)), 8)
        # llvm-symbolizer gives a method that has no linkage name without its class.
        ours = [[re.sub(r".*::(run|operator\(\))$", r"\1", line) for line in block] for block in ours]
        self.assertEqual(ours, describe([symbolizer, "--no-demangle", "--output-style=GNU",
                                         "--addresses", f"--obj={program}"], program))

    def test_gcc_and_ld(self):
        self.check()

    def test_compressed_dwarf_4_at_a_fixed_address(self):
        self.check("-gdwarf-4", "-gz", "-no-pie")

    def test_link_time_optimisation(self):
        self.check("-flto")

    def test_clang_and_lld(self):
        self.need("ld.lld")
        self.check("-fuse-ld=lld", compiler="clang++")

    def test_methods_with_no_linkage_name_are_told_apart(self):
        for flags in ["-gdwarf-5"], ["-gdwarf-4", "-flto"]:
            program = self.compile("symbols_methods.cc", "-O2", "-g", *flags, compiler="g++")
            self.assertLessEqual({"outer::First::run", "outer::Second::run", "plain",
                                  "outer::twice(int)::{lambda:19}::operator()",
                                  "outer::twice(int)::{lambda:20}::operator()"},
                                 {name for block in self.ours(program) for name in block[::2]})

    def test_split_dwarf(self):
        unit = self.compile("symbols_inlined.cc", "-O2", "-g", "-gsplit-dwarf", "-c",
                            compiler="clang++", name="unit.o")
        split = self.compile(unit, compiler="clang++", name="split")
        whole = self.compile("symbols_inlined.cc", "-O2", "-g", compiler="clang++")
        self.assertEqual(self.ours(split), self.ours(whole))

    def test_discarded_code_does_not_lend_its_lines(self):
        flags = ["-O2", "-g", "-ffunction-sections"]
        whole = self.compile("symbols_inlined.cc", *flags, compiler="g++", name="whole")
        trimmed = self.compile("symbols_inlined.cc", *flags, "-Wl,--gc-sections", compiler="g++")
        self.assertLess(function_addresses(trimmed, "kept").stop,
                        len(function_addresses(whole, "_Z9discardedi")))
        self.assertEqual(self.ours(trimmed), self.ours(whole))
