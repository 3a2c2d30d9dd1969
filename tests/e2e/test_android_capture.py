"""Captures on the stand-in phone, which replays real heapprofd and simpleperf bytes."""
import shutil

from support.case import KNOWN
from support.phone_capture import GAME, CaptureCase
from support.phone_tracing import field, one

QUICK = ("--dump-interval", "50ms")


class Heap(CaptureCase):
    def capture_all_dumps(self, *target):
        whole = self.totals(KNOWN / "continuous.pftrace")["allocated-bytes"]
        recorder = self.start_recording("--heap", *QUICK, *target)
        self.wait_for("allocated-bytes", above=whole - 1)
        self.finish(recorder)
        self.assertEqual(self.top(self.out)["leak_steadily()"]["total"], 1912832)
        self.assertIn(self.saved(), self.device_traces())

    def test_a_running_app_is_seen_while_it_is_recorded(self):
        self.attach(14)
        self.capture_all_dumps("--app", GAME)
        self.assertEqual(len(self.lines("perfetto-signals")), 1)
        self.assert_left_clean()

    def test_a_native_process_on_a_userdebug_build(self):
        phone = self.attach(12, "userdebug")
        self.capture_all_dumps("--pid", phone.pid_of("surfaceflinger"))
        self.assert_left_clean()

    def test_android_10_reuses_one_name_and_has_traced_put_back(self):
        phone = self.attach(10)
        phone.write("/data/misc/perfetto-traces/stacktop-1.pftrace", b"\n\x02old" * 5000)
        self.capture_all_dumps("--name", GAME)
        self.assert_left_clean("/data/misc/perfetto-traces/stacktop-1.pftrace")
        self.assertEqual(phone.getprop("persist.traced.enable"), "0")

    def test_a_cold_start_comes_once_the_capture_is_ready(self):
        phone = self.attach(12)
        before = phone.pid_of(GAME)
        am = shutil.which("am", path=phone.env["PATH"])
        phone.add_program("am", f'#!/bin/sh\necho $1 $(getprop heapprofd.enable) '
                                f'>>$PHONE_STATE/am-runs\nexec {am} "$@"\n')
        self.capture_all_dumps("--app", GAME, "--launch")
        self.assertEqual(self.lines("am-runs"), ["force-stop", "start 1"])
        self.assertNotIn(phone.pid_of(GAME), (before, None))

    def test_a_command_runs_behind_env_with_its_words_as_text(self):
        phone = self.attach(14, "userdebug")
        bench = shutil.copy("/bin/sh", phone.bin / "bench")
        script = f'until grep -qs leak_st {phone.state_folder}/trace-*; do sleep 0.1; done; '
        done = self.record("--heap", *QUICK, "--", "env", "A=1", bench, "-c",
                           script + 'echo "$A$0"; exit 3', "a b;$(x)'")
        self.assertEqual(done.stdout, "1a b;$(x)'\n")
        self.assertIn("bench exited with status 3", done.stderr)
        self.assertEqual(self.sent_sources()["android.heapprofd"][2], [b"bench"])
        self.assertIn("leak_steadily()", self.top(self.out))
        self.assert_left_clean()

    def test_the_other_processes_of_an_app_are_pointed_out(self):
        self.attach().add_process(GAME + ":render", uid=10100)
        done = self.record("--heap", "--duration", "100ms", "--app", GAME)
        self.assertIn(f"--name {GAME}:PART", done.stderr)

    def test_a_report_comes_with_its_config(self):
        self.attach()
        recorder = self.start_recording("--heap", *QUICK, "--app", GAME, "--report", "out.html")
        self.wait_for("allocated-bytes")
        self.finish(recorder)
        self.assertIn("leak_steadily", (self.folder / "out.html").read_text())
        self.assertIn(f'process_cmdline: "{GAME}"', (self.folder / "out.html.config.txt").read_text())

    def test_a_duration_ends_the_capture_and_its_command(self):
        self.attach(14, "userdebug")
        done = self.record("--system", "--duration", "500ms", "--", "sleep", "1000")
        self.assertIn("sleep was killed by signal 15", done.stderr)
        self.assertEqual(done.stdout, "")
        self.assert_left_clean()


class Cpu(CaptureCase):
    def test_android_14_records_cpu_heap_and_system_with_perfetto(self):
        self.attach(14, "userdebug")
        recorder = self.start_recording("--cpu", "--heap", "--system", *QUICK, "--app", GAME)
        self.wait_for("samples")
        self.wait_for("allocated-bytes")
        self.finish(recorder)
        self.assertGreater(self.json("info", self.out)["counts"]["sched_switches"], 0)
        self.assertIn("burn_sixty", "".join(self.top(self.out, "--metric", "samples")))
        self.assertEqual(self.device_traces(), [self.saved()])

    def test_record_makes_one_simpleperf_recording(self):
        self.attach(9, "userdebug")
        source = self.give_simpleperf()
        recorder = self.start_recording("--off-cpu", "--app", "com.example.debug")
        self.wait_until(lambda: self.lines("simpleperf-targets"), "simpleperf")
        self.finish(recorder)
        [run] = self.lines("simpleperf-runs")
        self.assertRegex(run, "--app com.example.debug -p .* -f 1000 -g --trace-offcpu -e cpu-clock$")
        self.assertEqual(self.totals(self.out), self.totals(source))
        for metric in self.totals(source):
            self.assertTrue(self.folded(self.out, "--metric", metric) ==
                            self.folded(source, "--metric", metric), metric)
        self.assert_left_clean()

    def test_live_segments_join_a_heap_trace_and_show_their_gaps(self):
        self.attach(12)
        each = self.totals(self.give_simpleperf())["samples"]
        recorder = self.start_recording("--cpu", "--heap", *QUICK, "--live", "--segment", "150ms",
                                        "--app", GAME)
        self.wait_for("samples", above=each)
        self.finish(recorder)
        totals = self.totals(self.out)
        self.assertEqual(totals["samples"], each * len(self.lines("simpleperf-recordings")))
        self.assertGreater(totals["allocated-bytes"], 0)
        self.assertGreater(self.health(self.out)["recording-gaps"], 0)
        self.assert_left_clean()

    def test_events_and_call_graphs_fall_back(self):
        phone = self.attach(10)
        self.give_simpleperf()
        phone.write("/.state/missing-features", "cpu-cycles\ncpu-clock\ndwarf\noffcpu\n")
        recorder = self.start_recording("--event", "cpu-cycles", "--off-cpu", "--app", GAME)
        self.wait_until(lambda: self.lines("simpleperf-targets"), "simpleperf")
        self.finish(recorder)
        self.assertRegex(self.lines("simpleperf-runs")[-1], "--call-graph fp -e cpu-clock:u$")
        self.assertEqual(self.health(self.out)["sampler-fallback"], 4)

    def test_a_command_on_a_user_build_waits_for_simpleperf(self):
        phone = self.attach(14)
        self.give_simpleperf()
        done = self.record("--", "sh", "-c", "echo $$; sleep 0.3")
        self.assertEqual(done.stdout.split(), phone.records("simpleperf-targets"))
        self.assertGreater(self.totals(self.out)["samples"], 0)
        self.assert_left_clean()

    def test_a_cold_start_goes_to_simpleperf_and_past_the_chooser(self):
        phone = self.attach(14)
        self.give_simpleperf()
        phone.write("/.state/leakcanary", "")
        am = shutil.which("am", path=phone.env["PATH"])
        phone.add_program("am", f'#!/bin/sh\necho $* $(cat $PHONE_STATE/simpleperf-runs) '
                                f'>>$PHONE_STATE/am-runs\nexec {am} "$@"\n')
        recorder = self.start_recording("--live", "--segment", "150ms", "--app", GAME, "--launch")
        self.wait_until(lambda: len(self.lines("simpleperf-targets")) > 1, "two segments")
        self.finish(recorder)
        self.assertIn(f"-n {GAME}/.MainActivity record", self.lines("am-runs")[-1])
        self.assertIn(f"-p {phone.pid_of(GAME)} ", self.lines("simpleperf-runs")[1])
        self.assert_left_clean()

    def test_segments_cover_the_parts_of_an_app_and_the_children_of_a_command(self):
        phone = self.attach(12)
        self.give_simpleperf()
        phone.add_process(GAME + ":isolated", uid=99000)
        pids = f"{phone.pid_of(GAME)},{phone.add_process(GAME + ':render', uid=10100)}"
        self.record("--live", "--segment", "150ms", "--duration", "100ms", "--app", GAME)
        self.assertEqual(self.lines("simpleperf-targets")[0], pids)
        self.out.unlink()
        script = "sh -c 'sleep 1000 & echo $! >$PHONE_STATE/grandchild; wait' & wait"
        recorder = self.start_recording("--live", "--segment", "150ms", "--", "sh", "-c", script)
        self.wait_until(lambda: set(self.lines("grandchild")) &
                        set(self.lines("simpleperf-targets")[-1].split(",")), "the grandchild")
        self.finish(recorder)


class Gprof(CaptureCase):
    def test_gmon_out_is_fetched_here_and_from_a_phone(self):
        source = self.write("pg.c", """
            #include <stdio.h>
            #include <stdlib.h>
            void called(void) {}
            int main(void) {
                for (int i = 0; i < 7; i++) called();
                printf("%s %d", getenv("CPUPROFILE_FREQUENCY"), !!getenv("CPUPROFILE"));
            }""")
        program = self.compile(source, "-pg")
        self.attach()
        for device in ("local", self.phone.serial):
            done = self.stacktop("record", "--device", device, "--gprof", "--frequency", 500,
                                 "--overwrite", "-o", self.out, "--", program)
            self.assertEqual(done.stdout, "500 1")
            calls = self.top(self.out, "--symbols", program, "--metric", "calls")
            self.assertEqual(calls["called"]["self"], 7)
            self.assertIn("linked with -pg", self.stacktop(
                "record", "--device", device, "--gprof", "-o", "x", "--", "true", status=1).stderr)
        self.assertEqual(list(self.folder.rglob("gmon.out*")), [])
        self.assert_left_clean()


class Reasons(CaptureCase):
    def assert_refused(self, line, message):
        with self.subTest(line):
            self.assertRegex(self.record(*line.split(), status=1).stderr, message)
            self.assertFalse(self.out.exists())

    def test_refusals_of_a_user_build(self):
        self.attach(14)
        for line, message in {
                "--heap --app com.example.store": "not profileable.\n.*<profileable",
                "--cpu --name com.example.store": "not profileable",
                "--heap --name surfaceflinger": "user build.*heapprofd",
                "--cpu --name surfaceflinger": "needs root",
                "--heap -- true": "user build",
                "--heap --name com.example.gane": "did you mean com.example.game",
                "--heap --app com.example.gam": "not installed; did you mean com.example.game",
                "--heap --app com.example.idle": "not running.*--launch",
                "--heap --pid 77": "no process 77",
                "--cpu -- /data/local/tmp/absent": "no such executable",
                "--log": "--log needs a userdebug build"}.items():
            self.assert_refused(line, message)
        self.assert_left_clean()

    def test_refusals_of_old_versions(self):
        self.attach(9)
        self.assert_refused(f"--heap --app {GAME}", "--heap needs Android 10 .* runs Android 9")
        self.assert_refused(f"--cpu --app {GAME}", "only a debuggable app")
        self.attach(10)
        self.assert_refused(f"--all-heaps --app {GAME}", "--all-heaps needs Android 12")
        self.assert_refused(f"--java-heap --app {GAME}", "--java-heap needs Android 12")
        self.assert_refused(f"--sampler perfetto --app {GAME}", "use --sampler simpleperf")

    def test_traced_that_is_down_or_refuses(self):
        phone = self.attach(12)
        phone.write("/.state/service-error", "Too many concurrent tracing sesions (5)\n")
        self.assert_refused(f"--heap --app {GAME}", "refused.*Too many concurrent")
        phone.setprop("init.svc.traced", "stopped")
        self.assert_refused(f"--heap --app {GAME}", "traced is not running")
        self.assert_left_clean()

    def test_an_overrun_is_told(self):
        self.attach().write("/.state/heap-trace", "overrun.pftrace\n")
        recorder = self.start_recording("--heap", "--no-block", *QUICK, "--app", GAME)
        self.wait_for("allocated-bytes")
        self.assertIn("--shmem-size", self.finish(recorder))
        self.assertIn("heap-buffer-overran", self.health(self.out))
        self.assertEqual(one(self.sent_sources()["android.heapprofd"], 9), 0)

    def test_the_size_limit_is_told(self):
        self.attach()
        done = self.record("--system", "--size-limit", "8k")
        self.assertIn("Raise --size-limit", done.stderr)
        self.assertEqual(self.health(self.out)["size-limit-reached"], 1)
        self.assert_left_clean()

    def test_no_allocation_is_told_until_one_comes(self):
        phone = self.attach(14, "userdebug")
        bench = shutil.copy("/bin/sleep", phone.bin / "bench")
        script = f"until [ -e {self.folder}/go ]; do sleep 0.1; done; exec {bench} 1000"
        recorder = self.start_recording("--heap", *QUICK, "--", "sh", "-c", script)
        next(line for line in recorder.stderr if "No allocation by bench" in line)
        self.assertIn("nothing-allocated", self.health(self.out))
        self.write("go", "")
        self.wait_for("allocated-bytes")
        self.finish(recorder)
        self.assertNotIn("nothing-allocated", self.health(self.out))

    def test_an_own_binary_config_that_a_phone_ignores_gives_a_finding(self):
        for name, shmem, has_data in ((GAME, 1 << 20, True), (GAME, 10000, False),
                                      ("misspelt", 1 << 20, False)):
            self.attach()
            heap = field(1, 4096) + field(2, name.encode()) + field(8, shmem)
            source = field(1, b"android.heapprofd") + field(105, heap)
            self.record("--config", self.write("own", field(2, field(1, source)) + field(3, 100)))
            self.assertEqual("empty-capture" not in self.health(self.out), has_data)

    def test_an_own_config_is_recorded(self):
        self.attach()
        own = self.write("own", 'data_sources { config { name: "linux.ftrace" } }\nduration_ms: 900')
        self.record("--config", own)
        self.assertEqual(self.device_traces(), [self.saved()])
        self.assert_left_clean()
