"""The installed program, its manual and its completion."""
import re
import shlex
import subprocess

from support.case import BUILD, SOURCE, STACKTOP, Case
from support.phone import AdbServer, Phone


class Installed(Case):
    def make(self, *arguments):
        done = subprocess.run(["make", "--silent", "-C", BUILD, *arguments], capture_output=True, text=True,
                              env={**self.env, "MAKEFLAGS": ""})
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_a_moved_installation_finds_its_agent(self):
        self.make("install", f"DESTDIR={self.folder}/stage", "prefix=/opt/x")
        prefix = (self.folder / "stage/opt/x").rename(self.folder / "moved")
        for name in ("share/man/man1/stacktop.1", "share/bash-completion/completions/stacktop",
                     "lib/udev/rules.d/51-stacktop.rules", "share/stacktop/themes/dark.json"):
            self.assertTrue((prefix / name).is_file(), name)
        maps = subprocess.run([prefix / "bin/stacktop", "record", "--heap", "--interval", "1", "-o", "heap.pftrace",
                               "--", "cat", "/proc/self/maps"], cwd=self.folder, env=self.env, check=True,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout
        self.assertIn(str(prefix / "lib/stacktop/libstacktop-agent.so"), maps)
        self.assertGreater(self.totals(self.folder / "heap.pftrace")["allocated-bytes"], 0)

    def test_the_tarball_holds_every_file_of_the_repository(self):
        if not (SOURCE / ".git").exists():
            self.skipTest("this is not a clone")
        self.make("distdir", f"distdir={self.folder}/dist", "BENCH_FLAGS=--must-not-run")
        names = subprocess.check_output([self.need("git"), "-c", f"safe.directory={SOURCE}", "ls-files", "-z"],
                                        cwd=SOURCE, text=True).split("\0")
        wanted = [name for name in names if "/" in name and not name.startswith(".")]
        self.assertEqual([name for name in wanted if not (self.folder / "dist" / name).exists()], [])

    def test_configure_names_every_missing_library_and_its_package(self):
        done = subprocess.run([SOURCE / "configure", "--quiet", f"PKG_CONFIG_LIBDIR={self.folder}", "PKG_CONFIG_PATH=",
                               "ac_cv_lib_iberty_cplus_demangle=no", "ac_cv_lib_unistring_uc_width=no"],
                              cwd=self.folder, capture_output=True, text=True)
        if "already configured" in done.stderr:
            self.skipTest("the source folder is the build folder")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, "missing: ncursesw .* libdw .* libunistring\n")
        lines = re.findall("^build (.*)", (SOURCE / "scripts/packages").read_text(), re.M)
        libraries = {name for line in lines for name in line.split() if name.endswith("-dev")} - {"libc6-dev"}
        self.assertCountEqual(done.stderr.split("apt-get install")[1].split(), libraries)

    def test_completion(self):
        def complete(*words):
            script = (f"source {shlex.quote(str(SOURCE / 'completion/stacktop.bash'))}; COMP_WORDS=(\"$@\"); "
                      "COMP_CWORD=$(($# - 1)); _stacktop; echo \"${COMPREPLY[@]}\"")
            return subprocess.check_output(["bash", "-c", script, "bash", STACKTOP, *words], text=True,
                                           env=self.env).split()

        self.assertEqual(complete("re"), ["record", "report"])
        self.assertEqual(complete("diff", "--fa"), ["--fail-above"])
        self.assertEqual(complete("--hea"), ["--heap"])
        self.assertEqual(complete("report", "x", "--view", "f"), ["flame"])
        AdbServer(self, Phone(self), Phone(self, serial="$(id)"))
        self.assertEqual(complete("ps", "--device", ""), ["local", "PHONE1"])
        views = self.stacktop("report", "--view", "?", status=2).stderr.split("one of ")[1].splitlines()[0]
        self.assertEqual(complete("report", "--view", ""), views.split(", "))


class Manual(Case):
    def test_the_man_page_has_every_command_option_and_key(self):
        done = subprocess.run([SOURCE / "scripts/update-man", "--check", STACKTOP], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_the_man_page_has_every_variable_of_our_own(self):
        page = (SOURCE / "man/stacktop.1").read_text()
        code = "".join(path.read_text() for path in (SOURCE / "src").rglob("*.c"))
        for name in set(re.findall(r'getenv\("(STACKTOP_\w+)"', code)):
            self.assertIn(name, page)

    def test_every_health_finding_is_explained(self):
        code = "".join(path.read_text() for path in (SOURCE / "src").rglob("*.c"))
        emitted = set(re.findall(r'"([a-z]+(?:-[a-z]+)*)",\s*SEVERITY_', code))
        explained = set(re.findall(r"^\| `([a-z-]+)`", (SOURCE / "docs/health.md").read_text(), re.M))
        self.assertGreater(len(emitted), 20)
        self.assertEqual(emitted - explained, set())
        self.assertEqual({name for name in explained if f'"{name}"' not in code}, set())

    def test_links_lead_somewhere(self):
        for page in [SOURCE / "README.md", *(SOURCE / "docs").glob("*.md")]:
            for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()):
                self.assertTrue((page.parent / target).exists(), f"{page.name}: {target}")
