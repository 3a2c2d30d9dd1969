"""What a local CPU capture holds."""
import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

from support.case import BUILD, SOURCE, STACKTOP
from support.recording import FOR_EVER, RecordingCase


def weight_of(folded, pattern):
    return sum(weight for stack, weight in folded.items() if re.search(pattern, stack))


class Samples(RecordingCase):
    def test_a_known_split_is_measured_without_frame_pointers(self):
        self.record("--", self.work, "split", 1200)
        top, totals = self.top(self.trace), self.totals(self.trace)
        for name, share in {"sixty": 60, "thirty": 30, "ten": 10}.items():
            self.assertAlmostEqual(100 * top[name]["total"] / totals["samples"], share, delta=3)
        self.assertGreaterEqual(top["main"]["total"], 0.99 * totals["samples"])
        self.assertEqual(totals["cpu-clock"], totals["samples"] * 1_000_000)
        self.assertLess(self.trace.stat().st_size, 84 * totals["samples"])
        self.assert_trace_processor_agrees(self.trace)

    def test_names_and_inlined_calls_are_in_the_file(self):
        program = shutil.copy(self.work, self.folder / "short-lived")
        self.record("--", program, "split", 100)
        os.unlink(program)
        self.assertTrue(weight_of(self.folded(self.trace), r"main;split;sixty;inlined_spin$"))
        self.assertTrue(self.query(self.trace, """select 1 from stack_profile_symbol
            where name = 'inlined_spin' and source_file like '%cpu_workload.c'"""))

    def assert_family(self):
        for thread in ("early", "late"):
            folded = self.folded(self.trace, "--thread", thread)
            self.assertGreater(weight_of(folded, r"in_thread;.*qsort.*;compare_slowly"), 50)
        self.assertGreater(weight_of(self.folded(self.trace), r"main;.*in_child"), 50)
        names = [process["name"] for process in self.json("info", self.trace)["processes"]]
        self.assertEqual(names, ["work", "work"])

    def test_threads_and_children_of_a_launched_program(self):
        self.record("--", self.work, "family", 100)
        self.assert_family()
        self.assert_trace_processor_agrees(self.trace)

    def test_threads_and_children_born_before_and_after_an_attach(self):
        shell = self.start(["sh", "-c", f"{self.work} family 100; true"], stdin=subprocess.PIPE,
                           stdout=subprocess.PIPE)
        shell.stdout.readline()
        recorder = self.start_recording("--pid", shell.pid)
        shell.stdin.close()
        self.assertEqual(recorder.wait(60), 0, self.said())
        self.assertIn("in_child", self.top(self.trace))
        self.assertIn("compare_slowly", self.top(self.trace, "--thread", "early"))
        self.assertIn("compare_slowly", self.top(self.trace, "--thread", "late"))

    def test_a_process_outlives_its_main_thread(self):
        self.record("--", self.work, "linger", 400)
        self.assertGreater(self.top(self.trace)["linger"]["total"], 300)

    def test_a_process_whose_main_thread_ended_before_the_attach(self):
        work = self.start([self.work, "linger", FOR_EVER])
        stat = Path(f"/proc/{work.pid}/stat")
        self.wait_until(lambda: "(work) Z" in stat.read_text(), "the main thread to end")
        self.start_recording("--pid", work.pid)
        self.wait_until(lambda: ";linger" in self.stacktop("export", self.trace, "--format",
                                                           "folded", status=None).stdout, "names")

    def test_every_process_with_a_name_is_recorded(self):
        name = f"a-rather-long-name-{os.getpid()}"
        program = shutil.copy(self.work, self.folder / name)
        workers = [self.start_work(program), self.start_work(program)]
        recorder = self.start_recording("--name", name)
        self.wait_for_samples()
        self.wait_until(lambda: len(self.json("info", self.trace)["processes"]) == 2, "both")
        recorder.terminate()
        self.assertEqual(recorder.wait(60), 0)
        self.assertEqual([worker.poll() for worker in workers], [None, None])
        said = self.stacktop("record", "--name", name[:-1], status=1).stderr
        self.assertIn(f"did you mean {name}?", said)

    def test_stacks_are_whole_as_far_as_the_copy_reaches_and_cut_ones_are_counted(self):
        self.record("--stack-size", "32k", "--", self.work, "deep", 100, 24)
        self.assertGreater(weight_of(self.folded(self.trace), r"main(;descend){25}"), 50)
        self.record("--overwrite", "--", self.work, "deep", 100, 200)
        cut = weight_of(self.folded(self.trace), r"^descend;")
        self.assertGreater(cut, 50)
        self.assertGreaterEqual(self.health(self.trace)["broken-stacks"], cut)

    def test_samples_of_a_stack_that_grows_are_counted_as_broken(self):
        self.record("--", self.work, "grow", 200)
        folded = self.folded(self.trace)
        rootless = weight_of(folded, r"^touch_far_down(;|$)")
        self.assertGreaterEqual(self.health(self.trace).get("broken-stacks", 0), rootless)
        if "kernel-not-sampled" not in self.health(self.trace):
            self.assertGreater(rootless, 20)

    def test_jit_code_is_named_from_its_perf_map(self):
        done = self.record("--", self.work, "jit", 150)
        os.unlink(done.stdout.strip())
        self.assertGreater(self.top(self.trace)["Script.hot loop"]["self"], 75)

    def test_jit_code_is_named_by_a_map_that_is_written_at_exit(self):
        done = self.record("--", self.work, "jit", 500, "late")
        os.unlink(done.stdout.strip())
        self.assertGreater(self.top(self.trace)["Script.hot loop"]["self"], 250)
        self.assertNotIn("[JIT]+", "".join(self.folded(self.trace)))

    def test_timers_get_such_a_map_too(self):
        done = self.record("--sampler", "timer", "--", self.work, "jit", 200, "late")
        os.unlink(done.stdout.strip())
        self.assertGreater(self.top(self.trace)["Script.hot loop"]["self"], 100)

    def test_a_program_in_another_mount_namespace(self):
        (self.folder / "inside").mkdir()
        shutil.copy(STACKTOP, self.folder / "inside/work")
        script = (f"mount -t tmpfs none inside && cp {self.work} inside && "
                  f"exec inside/work split {FOR_EVER}")
        work = self.start([*self.need_namespace(), "sh", "-c", script], stdout=subprocess.PIPE)
        work.stdout.readline()
        recorder = self.start_recording("--pid", work.pid)
        self.wait_for_samples()
        work.kill()
        self.assertEqual(recorder.wait(60), 0)
        self.assertTrue(weight_of(self.folded(self.trace), r"main;split;sixty;inlined_spin$"))

    def test_kernel_frames_are_named_and_their_addresses_are_not_kept(self):
        self.record("--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=50")
        if os.geteuid() != 0 or "kernel-not-sampled" in self.health(self.trace):
            self.skipTest("the kernel may not be sampled")
        self.assertGreater(self.top(self.trace)["vfs_read"]["total"], 0)
        self.assertEqual(self.query(self.trace, """
            select distinct rel_pc from stack_profile_frame frame join stack_profile_mapping mapping
            on frame.mapping = mapping.id where mapping.name = '/kernel'"""), [["0"]])

    def record_as_nobody(self, *arguments, **options):
        if os.geteuid() != 0:
            self.skipTest("the other tests already ran as an ordinary user")
        self.folder.chmod(0o777)
        for program in (STACKTOP, self.work, *BUILD.glob("*.so")):
            shutil.copy(program, self.folder)
        return subprocess.run(["./stacktop", "record", "-o", self.trace, *arguments],
                              cwd=self.folder, env=self.env, user=65534, group=65534,
                              capture_output=True, text=True, **options)

    def test_an_ordinary_user_gets_whole_stacks_from_the_smallest_buffers(self):
        """With no memory of its own to lock, a user has what a machine with many CPUs gives."""
        done = self.record_as_nobody("--", "./work", "deep", "100", "20", preexec_fn=lambda:
                                     resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0)))
        if "other captures of this user" in done.stderr:
            self.skipTest("the user's buffers are taken")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertTrue(weight_of(self.folded(self.trace), r"main(;descend){21}"))

    def test_an_event_that_a_user_could_never_see_is_refused(self):
        if Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
            self.skipTest("users may sample the kernel, or nothing")
        done = self.record_as_nobody("--event", "context-switches", "--", "true")
        self.assertIn("context-switches happen in the kernel", done.stderr)
        self.assertEqual(done.returncode, 1)

    def test_offline_cpus_get_no_buffers_and_those_that_come_online_are_counted(self):
        cpus = sorted(os.sched_getaffinity(0))
        if len(cpus) < 2:
            self.skipTest("this takes two CPUs")
        self.write("possible", "0-239\n")
        self.write("online", f"{cpus[0]}\n")
        mounts = "".join(f"mount --bind {name} /sys/devices/system/cpu/{name} && "
                         for name in ("possible", "online"))
        done = subprocess.run(
            [*self.need_namespace(), "sh", "-c", mounts + 'exec "$@"; exit 77', "sh", "taskset",
             "-c", str(cpus[0]), STACKTOP, "record", "-o", self.trace, "--", "sh", "-c",
             f"grep -c perf_event /proc/$PPID/maps; echo {cpus[0]},{cpus[1]}-{cpus[1]} >online"],
            cwd=self.folder, env=self.env, capture_output=True, text=True)
        if done.returncode == 77:
            self.skipTest("mounts are denied")
        self.assertEqual((done.returncode, done.stdout), (0, "1\n"), done.stderr)
        self.assertEqual(self.health(self.trace)["cpus-not-sampled"], 1)

    def test_a_child_that_the_kernel_stops_sampling_gets_a_finding(self):
        program = Path(shutil.copy(self.work, self.folder / "privileged"))
        if os.geteuid() == 0:
            os.chown(program, 65534, -1)
        program.chmod(0o4111)
        if os.geteuid() == 0 and ("NoNewPrivs:\t1" in Path("/proc/self/status").read_text() or
                                  os.statvfs(program).f_flag & os.ST_NOSUID):
            self.skipTest("no setuid program can be made here")
        if Path("/proc/sys/fs/suid_dumpable").read_text() == "1\n":
            self.skipTest("this kernel samples setuid programs")
        self.record("--", "sh", "-c", f"{self.work} split 50; {program} split 50; ls; env true")
        self.assertEqual(self.health(self.trace)["process-refused"], 1)

    def test_frequency_event_and_frame_pointers_can_be_chosen(self):
        self.record("--frequency", 4000, "--event", "task-clock", "--call-graph", "fp", "--",
                    self.work, "split", 100)
        totals = self.totals(self.trace)
        self.assertEqual(totals["task-clock"], totals["samples"] * 250_000)
        self.assertIn("sixty", self.top(self.trace))
        self.record("--overwrite", "--event", "page-faults", "--", "sh", "-c", "ls / >/dev/null")
        self.assertGreater(self.totals(self.trace)["page-faults"], 0)
        self.assert_trace_processor_agrees(self.trace)

    def test_an_event_whose_periods_differ_opens_on_its_own_count(self):
        self.record("--event", "page-faults", "--", self.work, "grow", 200)
        report = self.json("report", self.trace, "--view", "top")
        self.assertEqual((report["metric"], report["rows"][0]["name"]),
                         ("page-faults", "touch_far_down"))

    def test_what_a_stalled_recorder_loses_is_counted(self):
        if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 0):
            self.skipTest("this kernel does not tell its last losses")
        work = self.start([self.work, "family", 150], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        work.stdout.readline()
        recorder = self.start_recording("--pid", work.pid, "--frequency", 2000, "--stack-size", "64k")
        recorder.send_signal(signal.SIGSTOP)
        os.sched_setaffinity(work.pid, {min(os.sched_getaffinity(0))})
        work.stdin.close()
        work.wait(60)
        recorder.send_signal(signal.SIGCONT)
        self.assertEqual(recorder.wait(60), 0)
        self.assertGreater(self.health(self.trace)["perf-records-lost"], 100)
        self.assertIn("perf-records-lost", self.said())

    def test_more_stacks_than_the_recorder_keeps_stay_whole_and_small(self):
        self.record("--frequency", 4000, "--", self.work, "maze", 1200)
        folded = self.folded(self.trace)
        self.assertGreater(weight_of(folded, r";main;maze(;wander){61}($|;(?!wander))"),
                           0.8 * sum(folded.values()))
        self.assertEqual(weight_of(folded, r"(;wander){62}|^wander|wander;(.*;)?main;"), 0)
        self.assertLess(self.trace.stat().st_size, 84 * sum(folded.values()))
        self.assert_trace_processor_agrees(self.trace)

    def test_an_idle_target_is_explained(self):
        idle = self.start(["cat"], stdin=subprocess.PIPE)
        stat = Path(f"/proc/{idle.pid}/stat")
        self.wait_until(lambda: "(cat) S" in stat.read_text(), "cat to wait")
        self.assertIn("idle", self.record("--pid", idle.pid, "--duration", "50ms").stderr)
        self.assertIn("empty-capture", self.health(self.trace))

    def test_the_run_script_prints_the_demos_flame_graph(self):
        if not (SOURCE / ".git").exists():
            self.skipTest("the scripts work in a checkout")
        done = subprocess.run([SOURCE / "scripts/run"], env={**self.env, "BUILD": str(BUILD)},
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"game_loop[^$]*render_frame")
