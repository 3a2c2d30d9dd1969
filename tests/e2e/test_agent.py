"""Heap and timer captures of programs that are launched with the agent."""
import functools
import os
import re
import shutil
import subprocess

from support.agent import AgentCase
from support.case import BUILD, KNOWN, SOURCE, STACKTOP
from support.sshd import Sshd

# Allocated bytes, allocated count, unreleased bytes: the table in tests/known/README.md.
WORKLOAD = {
    "leak_steadily": (1_920_000, 480, 1_920_000),
    "churn_and_free": (15_360_000, 30_000, 0),
    "temporary_peak": (8_388_608, 8, 0),
    "recurse_deep": (12_345, 1, 12_345),
    "recurse_past_limit": (54_321, 1, 54_321),
    "calls_inlined": (70_000, 7, 70_000),
    "inlined_allocate": (70_000, 7, 70_000),
    "demo::Pool<int, 1000>::grow": (20_000, 5, 20_000),
    "demo::Pool<double, 2000>::grow": (48_000, 3, 48_000),
    "helper_allocate": (180_000, 9, 180_000),
    "worker_allocate": (300_000, 100, 150_000),
}
FORMS = """malloc calloc realloc reallocarray memalign aligned_alloc valloc posix_memalign new
    new_array new_nothrow new_aligned growing failing_to_grow handler coroutine""".split()


class Heap(AgentCase):
    def test_the_known_workload_to_the_byte(self):
        self.env["LD_LIBRARY_PATH"] = str(KNOWN / "elf")
        self.record("--heap", "--interval", 1, "--", KNOWN / "elf/heap_workload")
        columns = [self.weights(metric)
                   for metric in ("allocated-bytes", "allocated-count", "unreleased-bytes")]
        self.assertEqual({name: tuple(column[name] for column in columns) for name in WORKLOAD},
                         WORKLOAD)
        deepest = max(self.folded(self.trace), key=len)
        self.assertRegex(deepest, r"^_start;.*;main;")
        self.assertEqual(deepest.count("recurse_past_limit"), 600)
        self.assert_nothing_lost()

        first = self.json("report", self.trace, "--view", "growth")["rows"][0]
        self.assertRegex(first["name"], "^leak_steadily")
        self.assertTrue(first["rising"])
        early = self.json("report", self.trace, "--view", "growth", "--to", "2s")["rows"]
        self.assertIn("leak_steadily()", [row["name"] for row in early if row["rising"]])

    def test_trace_processor_gives_the_same_totals_and_sees_rss(self):
        shell = self.need("trace_processor_shell")
        program = self.compile("agent_sites.c", "-O1")
        self.record("--heap", "--", "sh", "-c", f"{program}; sleep 0.6; {program}")
        answer = subprocess.run(
            [shell, "query", self.trace, """select sum(size), sum(max(size, 0)),
             (select count(*) > 0 from process_counter_track where name = 'mem.rss')
             from heap_profile_allocation"""], capture_output=True, text=True, check=True)
        totals = self.totals(self.trace)
        self.assertEqual(answer.stdout.split()[-1],
                         f"{totals['unreleased-bytes']},{totals['allocated-bytes']},1")

    @functools.cached_property
    def forms(self):
        return self.compile("agent_forms.cc", "-O1", "-std=c++17", compiler="g++")

    def check_forms(self, *command):
        done = self.record("--heap", "--interval", 1, "--", *command)
        self.assertEqual(done.stdout, "caught\n")
        allocated, live = self.weights("allocated-bytes"), self.weights("unreleased-bytes")
        self.assertEqual({form: (allocated["by_" + form], live["by_" + form]) for form in FORMS},
                         {form: (2048, 1024) for form in FORMS})
        self.assertEqual(allocated["raises_signal"], 2048)
        self.assert_nothing_lost()

    def test_every_form_in_a_program_that_exits_at_once(self):
        self.check_forms(self.forms)

    def test_a_program_that_is_killed_keeps_what_it_did(self):
        self.check_forms(self.forms, "kill")

    def test_a_child_with_an_empty_environment_is_profiled_and_sees_it_empty(self):
        self.check_forms("env", "-i", self.forms)
        for variable in ("A=1", "LD_PRELOAD=libm.so.6"):
            done = self.record("--heap", "--", "env", "-i", variable, "env")
            self.assertEqual(done.stdout, variable + "\n")

    def test_system_popen_and_fexecve_from_an_empty_environment(self):
        for call in ("system(words[1])", 'pclose(popen(words[1], "w"))',
                     'fexecve(open("/bin/sh", 0), (char *[]){"sh", "-c", words[1], 0}, environ)'):
            starter = self.compile(self.write("starter.c", f"""
                #include <fcntl.h>
                #include <stdio.h>
                #include <stdlib.h>
                #include <unistd.h>
                extern char **environ;
                int main(int count, char **words) {{ return {call} >> 8; }}"""))
            self.check_forms("env", "-i", starter, f"'{self.forms}'")
            command = ["env", "-i", starter, "echo \"$0\" it\\'s; env; exit 3"]
            alone = subprocess.run(command, capture_output=True, text=True, cwd=self.folder)
            done = self.record("--heap", "--", *command)
            self.assertEqual(done.stdout, alone.stdout)
            self.assertRegex(done.stderr, r"status 3\b")

    def unshare(self):
        command = [self.need("unshare"), "--map-root-user", "--net", "--mount"]
        if subprocess.run([*command, "true"], capture_output=True).returncode:
            self.skipTest("no namespaces can be made here")
        return command

    def test_a_child_in_another_network_namespace(self):
        self.check_forms(*self.unshare(), self.forms)
        self.check_forms(*self.unshare(), "--fork", "--pid", self.forms)
        script = 'cat /proc/$PPID/net/unix; ls -l /proc/$PPID/fd'
        seen = self.record("--heap", "--", "sh", "-c", f'"$@" true; {script}', "sh",
                           *self.unshare()).stdout
        files = [path for inode, path in re.findall(r" (\d+) (/tmp/stacktop-\w{16})$", seen, re.M)
                 if f"socket:[{inode}]" in seen]
        self.assertEqual([os.path.exists(path) for path in files], [False])

    def test_a_child_that_cannot_reach_stacktop_gets_a_finding(self):
        for start in ("/bin/true; true", "exec /bin/true"):
            self.record("--heap", "--", *self.unshare(), "sh", "-c",
                        f"mount -t tmpfs none /tmp; {start}")
            self.assertIn("agent-not-loaded", self.health(self.trace))

    def test_in_front_of_jemalloc(self):
        found = self.need_library("libjemalloc.so.2")
        self.check_forms("env", f"LD_PRELOAD={found}", self.forms)
        self.check_forms("sh", "-c", f'LD_PRELOAD={found}:$LD_PRELOAD exec "$0"', self.forms)

    def test_estimates_are_within_five_percent(self):
        program = self.compile("agent_sites.c", "-O1")
        for seed in (1, 2):
            self.env["STACKTOP_SEED"] = str(seed)
            self.record("--heap", "--", program)
            allocated, count = self.weights("allocated-bytes"), self.weights("allocated-count")
            live = self.weights("unreleased-bytes")
            for size in (64, 1000, 4000, 100000):
                name = f"blocks_of_{size}"
                self.assertAlmostEqual(allocated[name] / 64e6, 1, delta=0.05, msg=name)
                self.assertAlmostEqual(count[name] * size / 64e6, 1, delta=0.05, msg=name)
                self.assertAlmostEqual(live[name] / 32e6, 1, delta=0.05, msg=name)

    def test_libraries_that_take_turns_at_one_address_keep_their_names(self):
        script = "".join(f"load {self.plugin(name)}\n" for name in ("first", "second", "first"))
        self.record("--heap", "--interval", 1, "--", self.puppet_program(), input=script)
        live = self.weights("unreleased-bytes")
        self.assertEqual((live["first"], live["second"]), (4000, 2000))


class Harmless(AgentCase):
    def test_threads_forks_libraries_and_signals(self):
        program = self.compile("agent_stress.c", "-O1", "-pthread")
        done = self.record("--heap", "--interval", 1, "--cpu", "--sampler", "timer", "--",
                           program, self.plugin("leak_in_plugin"), 10)
        self.assertEqual(done.stdout, "80 children, 0 faults\n")
        self.assertRegex(done.stderr, r"status 3\b")
        allocated, live = self.weights("allocated-bytes"), self.weights("unreleased-bytes")
        self.assertEqual((allocated["pass_blocks"], live["pass_blocks"]), (16 * 10 * 500 * 400, 0))
        self.assertEqual(live["leak_in_plugin"], 80 * 2000)
        # Half of the children go on to exec, which frees everything.
        self.assertEqual((allocated["leak_in_child"], live["leak_in_child"]), (400_000, 200_000))
        self.assertEqual(len(self.json("info", self.trace)["processes"]), 81)
        # A timer can catch a library's start-up code, which has no unwind table, or a full ring.
        self.assert_nothing_lost("broken-stacks", "perf-records-lost")

    def test_real_programs_behave_the_same(self):
        source = SOURCE / "tests/programs/agent_sites.c"
        script = ("import json, subprocess; print(len(json.dumps(list(range(99999)))), flush=True);"
                  "subprocess.run(['ls', '/proc/self/fd'])")
        for command in (["python3", "-c", script], ["gcc", "-O2", "-S", "-o", "-", source],
                        ["git", "diff", "--no-index", os.devnull, source]):
            self.need(command[0])
            alone = subprocess.run(command, capture_output=True, text=True, env=self.env,
                                   cwd=self.folder, stdin=subprocess.DEVNULL)
            done = self.record("--heap", "--cpu", "--sampler", "timer", "--", *command)
            self.assertEqual(done.stdout, alone.stdout)
            self.assertRegex(done.stderr, rf"status {alone.returncode}\b")
            self.assertGreater(self.totals(self.trace)["allocated-bytes"], 0)

    def test_a_program_with_address_sanitizer_runs(self):
        program = self.compile("agent_puppet.c", "-O1", "-fsanitize=address")
        self.record("--heap", "--interval", 1, "--", "env", "ASAN_OPTIONS=detect_leaks=0", program,
                    input="leak\n")
        self.assertEqual(self.weights("unreleased-bytes")["leak"], 100_000)

    def test_the_agent_exports_nothing_of_its_unwinder(self):
        names = subprocess.run([self.need("nm"), "-D", BUILD / "libstacktop-agent.so"],
                               capture_output=True, text=True, check=True).stdout
        self.assertIn(" T malloc", names)
        self.assertNotIn("_Unwind_", names)


class WithCpu(AgentCase):
    def test_both_profiles_over_ssh(self):
        program = self.compile("agent_burn.c", "-O1", "-pthread")
        self.record("--device", Sshd(self).id, "--cpu", "--heap", "--interval", 1, "--", program)
        self.assertGreater(self.weights("samples")["burn_main"], 0)
        self.assertGreater(self.weights("allocated-bytes")["main"], 0)

    def test_an_unprivileged_user_without_perf_events_gets_both_profiles(self):
        prefix = self.folder / "any prefix"
        for source, folder in ((STACKTOP, "bin"), (BUILD / "libstacktop-agent.so", "lib/stacktop")):
            (prefix / folder).mkdir(parents=True)
            shutil.copy(source, prefix / folder)
        program = self.compile("agent_burn.c", "-O1", "-pthread")
        self.folder.chmod(0o777)
        demote = [] if os.getuid() else [self.need("setpriv"), "--reuid=65534", "--regid=65534",
                                         "--clear-groups"]
        done = subprocess.run(
            [*demote, self.compile("deny_perf.c"), prefix / "bin/stacktop", "record", "--cpu",
             "--heap", "--interval", "1", "-o", self.trace, "--", program],
            env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=120)
        self.assertEqual((done.returncode, done.stdout), (0, "1 signal\n"), done.stderr)
        self.assertIn("timers", done.stderr)
        self.assertIn("timer-sampling", self.health(self.trace))
        times = self.weights("cpu-clock")
        # What a thread runs after the last tick that finds it running is not seen.
        for name, time_ms in (("burn_main", 600), ("burn_thread", 300), ("burn_child", 200)):
            self.assertAlmostEqual(times[name] / 1e6, time_ms, delta=time_ms / 3, msg=name)
        self.assertGreater(self.weights("allocated-bytes")["main"], 0)

    def test_timers_sample_a_c11_thread(self):
        source = self.write("c11.c", """#include <threads.h>
            #include <time.h>
            int spin(void *unused) { while (clock() < CLOCKS_PER_SEC / 5) continue; return 7; }
            int main(void) {
                thrd_t thread;
                int result = thrd_create(&thread, spin, 0);
                thrd_join(thread, &result);
                return result;
            }""")
        done = self.record("--sampler", "timer", "--", self.compile(source, "-pthread"))
        self.assertRegex(done.stderr, r"status 7\b")
        self.assertGreater(self.weights("samples")["spin"], 0)

    def test_timers_stand_in_where_a_sandbox_has_no_perf_events(self):
        done = subprocess.run(
            [self.compile("deny_perf.c", "-DCAUSE=ENODEV"), STACKTOP, "record", "-o", self.trace,
             "--", "true"], env=self.env, capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("timer-sampling", self.health(self.trace))


class Refusals(AgentCase):
    def test_a_static_program_gets_a_message(self):
        program = self.compile("agent_sites.c", "-static")
        done = self.record("--heap", "--", program, status=1)
        self.assertIn("statically linked", done.stderr)
        self.assertFalse(self.trace.exists())
        done = self.record("--heap", "--", "sh", "-c", f"{program}; true")
        self.assertRegex(done.stderr, "agent_sites was run.*statically linked")
        self.assertEqual(self.health(self.trace)["agent-not-loaded"], 1)

    def test_a_setuid_program_gets_a_message(self):
        with open("/proc/self/status") as status:
            is_confined = "NoNewPrivs:\t1" in status.read()
        if os.getuid() or is_confined or os.statvfs(self.folder).f_flag & os.ST_NOSUID:
            self.skipTest("no setuid program can be made here")
        program = self.compile("agent_sites.c")
        os.chown(program, 65534, -1)
        program.chmod(0o4755)
        self.assertIn("is setuid", self.record("--heap", "--", program, status=1).stderr)

    def test_a_program_with_its_own_malloc_gets_a_finding(self):
        source = self.write("own.c", """void *__libc_malloc(unsigned long);
            void *malloc(unsigned long size) { return __libc_malloc(size); }
            int main(void) { return !malloc(1); }""")
        done = self.record("--heap", "--", self.compile(source, "-rdynamic"), status=None)
        self.assertIn("own has malloc built in", done.stderr)
