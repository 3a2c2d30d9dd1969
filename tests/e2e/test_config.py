"""Capture options and specs, as `stacktop config` shows them."""
import json

from support.case import Case


def parse(text):
    """Protobuf's text form as dicts of each field's values."""
    open_messages = [{}]
    for line in filter(None, map(str.strip, text.splitlines())):
        if line == "}":
            open_messages.pop()
        elif line.endswith(" {"):
            open_messages[-1].setdefault(line[:-2], []).append(message := {})
            open_messages.append(message)
        elif not line.startswith("#"):
            name, value = line.split(": ", 1)
            open_messages[-1].setdefault(name, []).append(value.strip('"'))
    return open_messages[0]


class ConfigCase(Case):
    def config(self, *arguments):
        """The config, and the settings of each of its sources."""
        config = parse(self.stacktop("config", *arguments).stdout)
        sources = {}
        for slot in config.get("data_sources", []):
            source = slot["config"][0]
            own = next((value[0] for key, value in source.items() if key.endswith("_config")), {})
            sources[source["name"][0]] = dict(own, target_buffer=source["target_buffer"])
        return config, sources

    def refusal(self, *arguments, status=2):
        return self.stacktop("config", *arguments, status=status).stderr


class Config(ConfigCase):
    def test_a_cold_start_has_androids_own_sections(self):
        def categories(*arguments):
            return self.config("--app", "com.x", *arguments)[1]["linux.ftrace"].get("atrace_categories")
        self.assertEqual(categories("--system", "--launch", "--atrace-categories", "am,pm"),
                         ["am", "wm", "view", "gfx", "res", "dalvik", "pm"])
        self.assertIsNone(categories("--system"))
        self.assertIsNone(categories("--sched", "--launch"))

    def test_heap_and_system(self):
        config, sources = self.config("--heap", "--system", "--app", "com.x", "--duration", "10s")
        self.assertEqual([each["fill_policy"] for each in config["buffers"]], [["RING_BUFFER"]] * 2)
        self.assertEqual((config["duration_ms"], config["write_into_file"]), (["10000"], ["true"]))
        self.assertLessEqual({"max_file_size_bytes", "flush_period_ms", "incremental_state_config"},
                             set(config))
        heap = sources["android.heapprofd"]
        self.assertEqual((heap["process_cmdline"], heap["sampling_interval_bytes"],
                          heap["block_client"]), (["com.x"], ["4096"], ["true"]))
        self.assertEqual(heap["continuous_dump_config"][0]["dump_interval_ms"], ["1000"])
        self.assertEqual(len(sources["android.power"]["battery_counters"]), 3)
        self.assertEqual(sources["linux.process_stats"]["proc_stats_poll_ms"], ["1000"])
        self.assertLessEqual({"sched/sched_switch", "sched/sched_wakeup_new", "sched/sched_waking",
                              "power/cpu_frequency", "power/cpu_idle", "power/suspend_resume"},
                             set(sources["linux.ftrace"]["ftrace_events"]))
        self.assertEqual(sources["linux.ftrace"]["atrace_apps"], ["com.x"])
        self.assertEqual(len(sources["android.log"]["log_ids"]), 6)
        self.assertEqual(sources["track_event"]["target_buffer"], ["1"])

    def test_each_source_can_be_switched_alone(self):
        for flag, name in {"power": "android.power", "log": "android.log",
                           "track-events": "track_event", "cpu-frequency": "linux.ftrace",
                           "process-stats": "linux.process_stats",
                           "frames": "android.surfaceflinger.frametimeline"}.items():
            self.assertEqual(list(self.config(f"--{flag}")[1]), [name])
            if name != "linux.ftrace":
                self.assertNotIn(name, self.config("--system", "--without", flag)[1])

    def test_defaults_follow_the_duration_the_sources_and_the_version(self):
        def number(config, *path):
            for name in path:
                config = config[name][0]
            return int(config)
        short, _ = self.config("--power", "--duration", "5s")
        long, sources = self.config("--heap", "--system", "--duration", "5h")
        self.assertLess(number(short, "buffers", "size_kb"), number(long, "buffers", "size_kb"))
        self.assertLess(number(short, "max_file_size_bytes"), number(long, "max_file_size_bytes"))
        self.assertEqual(number(sources["android.heapprofd"], "continuous_dump_config",
                                "dump_interval_ms"), 30000)
        self.assertEqual(number(self.config("--heap")[0], "duration_ms"), 3600000)
        self.assertEqual(number(self.config("--heap")[0], "flush_period_ms"), 250)
        self.assertEqual(number(self.config("--heap", "--android", 10)[0], "flush_period_ms"), 1000)

    def test_the_process_of_a_command_is_found_behind_its_wrappers(self):
        for command in ("./bench -x", "taskset f0 /data/local/tmp/bench", "A=1 B=2 ./bench",
                        "env -u X A=/a/b taskset -a 0f nice -n 5 ./bench a=b",
                        "timeout -s KILL 5 bench", ["sh", "-c", "sleep 1; taskset 3 ./bench >log"],
                        ["/system/bin/sh", "-c", "cd /x && A=1 exec ./bench 2>&1 | tee y"]):
            words = command.split() if isinstance(command, str) else command
            heap = self.config("--heap", "--", *words)[1]["android.heapprofd"]
            self.assertEqual(heap["process_cmdline"], ["bench"], command)

    def test_a_name_stays_text(self):
        self.assertIn(r'process_cmdline: "a\"}\012\\\303\251"',
                      self.stacktop("config", "--heap", "--name", 'a"}\n\\é').stdout)

    def test_own_config_gains_only_what_it_lacks(self):
        own = '\ufeff# duration_ms: 1\r\ndata_sources {\r\n config {\r\n name: "a"\r\n }\r\n}\r\n'
        config = parse(self.stacktop(
            "config", "--config", self.write("c", own + "file_write_period_ms: 700")).stdout)
        self.assertEqual((config["file_write_period_ms"], config["duration_ms"]),
                         (["700"], ["3600000"]))
        self.assertIn("is not a Perfetto config",
                      self.refusal("--config", self.write("d", "{}"), status=1))

    def test_wrong_options_say_what_is_allowed(self):
        for arguments, message in {
                "--heap --shmem-size 5000000": "--shmem-size.*power of two",
                "--heap --interval 0": "--interval.*from 1 to",
                "--duration 10": "--duration.*unit",
                "--launch": "--app",
                "--pid 1 --name x": "one target",
                "--gprof --heap -- x": "gmon.out",
                "--system --without logs": "not one of.*log"}.items():
            self.assertRegex(self.refusal(*arguments.split()), message)


class Specs(ConfigCase):
    def test_a_slip_in_the_json_is_named(self):
        for text, cause in [('{"types": ["memory"],\n}', "the comma"), ('{"types": ["memory", ]}', "the comma"),
                            ('{\n  // heap\n  "types": []}', "no comments"), ('{"types": [] # heap\n}', "no comments"),
                            ("{'types': []}", "double quotes"), ('{"types": [“memory”]}', "double quotes"),
                            ('{"enabled": True}', "lower case"), ("```json\n{}\n```", "Markdown fence"),
                            ('{"types": ["/a, "/b"]}', "a quote"), ("\n", "it is empty")]:
            with self.subTest(text):
                said = self.stacktop("config", "--spec", self.write("spec.json", text), status=2).stderr
                self.assertRegex(said, rf"not valid JSON at line \d+, column \d+: .*{cause}")

    def spec(self, value, *more):
        return self.config("--spec", json.dumps(value), *more)

    def test_the_profiler_and_types_have_aibenchs_defaults(self):
        for value in (True, {}, {"types": ["cpu"]}, {"profiler": "simpleperf"},
                      {"profiler": {"enabled": True}}):
            self.assertRegex(self.stacktop("config", "--spec", json.dumps(value)).stdout,
                             r"\A#.*simpleperf record.*\n\Z")
        for value, name in (({"profiler": "perfetto"}, "android.heapprofd"),
                            ({"types": ["memory"]}, "android.heapprofd"),
                            ({"types": ["battery"]}, "android.power"),
                            ({"types": ["gpu"]}, "android.gpu.memory"),
                            ({"profiler": "perfetto", "types": ["cpu"]}, "linux.ftrace")):
            sources = self.spec(value)[1]
            self.assertIn(name, sources)
            self.assertEqual("android.heapprofd" in sources, name == "android.heapprofd")

    def test_every_option_reaches_the_config(self):
        options = dict(
            buffer_size_kb=262144, buffer_size2_kb=4096, max_file_size_bytes=5000000000,
            app_name="bench", include_android_log=True, min_ver=11, sampling_interval_bytes=512,
            shmem_size_bytes=67108864, adaptive_sampling_shmem_threshold=32746, all_heaps=True,
            dump_interval_ms=700, dump_phase_ms=300, battery_poll_ms=250, cpu_poll_ms=20,
            log_cpu_scheduling_details=False, log_coarse_cpu_usage=True, log_cpu_sys_calls=True)
        types = ["memory", "battery", "cpu"]
        config, sources = self.spec({"types": types, "options": options})
        as_text = {key: str(value) for key, value in options.items()}
        self.assertEqual(self.spec({"types": types, "options": as_text})[0], config)
        self.assertEqual([each["size_kb"] for each in config["buffers"]], [["262144"], ["4096"]])
        self.assertEqual(config["max_file_size_bytes"], ["5000000000"])
        self.assertEqual(sources["android.heapprofd"], dict(
            sampling_interval_bytes=["512"], process_cmdline=["bench"], block_client=["true"],
            shmem_size_bytes=["67108864"], all_heaps=["true"], target_buffer=["0"],
            adaptive_sampling_shmem_threshold=["32746"],
            continuous_dump_config=[dict(dump_phase_ms=["300"], dump_interval_ms=["700"])]))
        self.assertEqual(sources["android.power"]["battery_poll_ms"], ["250"])
        self.assertEqual(sources["linux.sys_stats"]["stat_period_ms"], ["100"])
        self.assertIn("android.log", sources)
        events = sources["linux.ftrace"]["ftrace_events"]
        self.assertLessEqual({"raw_syscalls/sys_enter", "power/clock_set_rate"}, set(events))
        self.assertNotIn("sched/sched_switch", events)

    def test_every_form_gives_the_same_config(self):
        block = {"enabled": True, "types": ["memory"], "options": {"sampling_interval_bytes": 64}}
        whole = {"model": {}, "tests": [{"profiler": {"enabled": False}}, {"profiler": block}]}
        saved = "\ufeff\r\n" + json.dumps(whole, indent=2).replace("\n", "\r\n") + "\r\n"
        for source in (json.dumps({"profiler": block}), f'"profiler": {json.dumps(block)}',
                       json.dumps(whole), self.write("benchmark.json", saved)):
            self.assertEqual(self.config("--spec", source), self.spec(block))

    def test_flags_win_on_either_side_of_a_spec(self):
        spec = ["--spec", '{"types": ["memory"], "options": {"sampling_interval_bytes": 64}}']
        for arguments in (spec + ["--interval", "8k"], ["--interval", "8k"] + spec):
            heap = self.config(*arguments)[1]["android.heapprofd"]
            self.assertEqual(heap["sampling_interval_bytes"], ["8192"])

    def test_a_spec_that_is_tuned_for_a_phone_also_records_here(self):
        options = dict(sampling_interval_bytes="1", shmem_size_bytes=8388608, buffer_size_kb=4096)
        self.stacktop("record", "--spec", json.dumps({"types": ["memory"], "options": options}),
                      "-o", "out", "--", "ls")
        self.assertGreater(self.totals("out")["allocated-bytes"], 0)
        self.assertIn("--power needs an Android device. Choose one with --device", self.stacktop(
            "record", "--spec", '{"types": ["battery"]}', "-o", "x", "--", "ls", status=1).stderr)

    def test_a_wrong_spec_names_the_cause(self):
        def memory(**options):
            return {"types": ["memory"], "options": options}
        for value, message in (
                (memory(shmem_size_bytes=1000000), "shmem_size_bytes.*power of two"),
                (memory(sampling_interval_bytes="0"), "sampling_interval_bytes.*from 1 to"),
                (memory(buffer_size_kb="lots"), "buffer_size_kb.*not a size"),
                (memory(sampling_interval_bytes=1.5), "sampling_interval_bytes.*whole"),
                (memory(dump_interval_ms=-5), "dump_interval_ms"),
                (memory(all_heaps="maybe"), "all_heaps.*true nor false"),
                (memory(shmem_size_byte=8192), 'nearest is "shmem_size_bytes"'),
                ({"type": ["memory"]}, 'nearest is "types"'),
                ({"all_heaps": True}, 'inside "options"'),
                ({"types": ["disk"]}, "cpu, memory, battery, gpu"),
                ({"profiler": "xctrace"}, "perfetto, simpleperf"),
                ({"profiler": "simpleperf", "types": ["memory"]}, "simpleperf takes only"),
                (False, "turns profiling off"), ({"enabled": False}, "turns profiling off"),
                ({"tests": [{"profiler": {}}]}, '"enabled": true')):
            self.assertRegex(self.refusal("--spec", json.dumps(value)), message)
        self.assertIn("line 1, column", self.refusal("--spec", '{"types": [,]}'))
        self.assertIn("missing.json", self.refusal("--spec", "missing.json"))

    def test_a_saved_spec_gives_the_same_options(self):
        for line in ("--cpu", "--cpu --frequency 77 --off-cpu --call-graph fp", "--system",
                     "--heap --cpu --interval 1 --dump-interval 15500us",
                     "--power --gpu --buffer-size 5000 --duration 90s", "--gprof",
                     "--heap --all-heaps --no-block --system --without log,power"):
            with self.subTest(line):
                spec = self.stacktop("config", *line.split(), "--as-spec").stdout
                self.assertEqual(self.stacktop("config", "--spec", spec).stdout,
                                 self.stacktop("config", *line.split()).stdout)
