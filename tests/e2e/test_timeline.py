"""Slices, logs, threads and power, in reports and on the screen."""
import re

from support import trace
from support.case import KNOWN, Case
from support.screen import Screen, line
from support.trace import BEGIN, END, event

MS = 10**6
START = 5000 * 1000 * MS  # the device has been up for a while


def at(ms):
    return START + int(ms * MS)


def dotnet_start_up():
    """The shape that .NET for Android writes: generic names, with the subject on the end event."""
    def about(start, end, name, key, value, *inner):
        return (event(at(start), BEGIN, 2, name, category="mono-runtime") + b"".join(inner) +
                event(at(end), END, 2, arguments={key: value}))

    return (trace.thread_track(1, 10, 10, "main") + trace.track(2, "Monodroid", parent=1) +
            event(at(0), BEGIN, 2, "InitInternal", category="monodroid") +
            about(10, 40, "Assembly load", "Assembly name", "Mono.Android") +
            about(40, 45, "Assembly load", "Assembly name", "App") +
            about(50, 90, "Method: invoke", "Method name", "App.Main.OnCreate",
                  about(60, 75, "Class load", "Class name", "App.Heavy")) +
            event(at(100), END, 2) + event(at(100), BEGIN, 2, "never ends"))


def busy_system():
    clocks = trace.snapshot({trace.BOOTTIME: START, trace.REALTIME: 2 * START})
    names = trace.process(10, "game", {11: "t11"}) + trace.process(20, "daemon")
    kernel = trace.bundle(
        0, trace.switch(at(0), 0, 0, 10), trace.mark(at(1), 10, "B|10|frame"), trace.waking(at(300), 10, 11),
        trace.mark(at(399), 10, "E|10"), trace.switch(at(400), 10, trace.BLOCKED, 11),
        trace.mark(at(700), 11, "B|10|blip"), trace.mark(at(700.002), 11, "E|10"),
        trace.switch(at(900), 11, trace.SLEEPING, 0), trace.switch(at(1000), 0, 0, 20))
    logs = (trace.log(START + at(100), "Game", "level loaded") +
            trace.log(START + at(650), "Audio", "buffer underrun", priority=5, tid=11) +
            trace.log(START + at(800), "GameService", "it \x1b[2Jcrashed", priority=6, pid=20))
    rails = [trace.packet({40: {1: {1: 0, 2: "CPU"}, 2: {1: 0, 2: at(ms) // MS, 3: energy}}}, at(ms))
             for ms, energy in [(0, 10**6), (500, 1100000), (1000, 1500000)]]
    return clocks + names + kernel + logs + b"".join(rails)


class Reports(Case):
    def rows(self, path, view, columns, *query):
        rows = self.json("report", path, "--view", view, *query)["rows"]
        return [tuple(row[column] for column in columns.split()) for row in rows]

    def test_slices_by_name_category_and_argument(self):
        path = self.write("t", dotnet_start_up())
        self.assertEqual(self.rows(path, "slices", "name count self total mean max"), [
            ("InitInternal", 1, 25 * MS, 100 * MS, 100 * MS, 100 * MS),
            ("Method: invoke", 1, 25 * MS, 40 * MS, 40 * MS, 40 * MS),
            ("Assembly load", 2, 35 * MS, 35 * MS, 17.5 * MS, 30 * MS), ("Class load", 1, *[15 * MS] * 4)])
        self.assertEqual(self.rows(path, "slices", "name self", "--by", "category"),
                         [("monodroid", 25 * MS), ("mono-runtime", 75 * MS)])
        self.assertIn(("Mono.Android", 30 * MS), self.rows(path, "slices", "name total", "--by", "assembly name"))

    def test_a_start_up_is_charged_to_assemblies_classes_and_methods(self):
        self.assertEqual(self.folded(self.write("t", dotnet_start_up()), "--thread", "main"), {
            "InitInternal": 25 * MS, "InitInternal;Mono.Android (Assembly load)": 30 * MS,
            "InitInternal;App (Assembly load)": 5 * MS, "InitInternal;App.Main.OnCreate (Method: invoke)": 25 * MS,
            "InitInternal;App.Main.OnCreate (Method: invoke);App.Heavy (Class load)": 15 * MS})

    def test_a_range_takes_the_part_of_a_slice_inside_it(self):
        path, query = self.write("t", dotnet_start_up()), ("--from", "55ms", "--to", "70ms")
        self.assertEqual(self.rows(path, "slices", "name self total", *query),
                         [("InitInternal", 0, 15 * MS), ("Method: invoke", 5 * MS, 15 * MS),
                          ("Class load", 10 * MS, 10 * MS)])
        self.assertEqual(self.totals(path, *query), {"slice-time": 15 * MS})

    def test_focus_and_drop_reach_the_total_of_slices(self):
        path = self.write("t", dotnet_start_up())
        for query, total_ms in [(["--focus", "OnCreate"], 40), (["--drop", "Heavy"], 85),
                                (["--focus", "OnCreate", "--drop", "Heavy", "--to", "70ms"], 10)]:
            self.assertEqual(self.totals(path, *query), {"slice-time": total_ms * MS})

    def test_slices_of_a_process_stay_with_it(self):
        tracks = trace.packet({60: {1: 1, 3: {1: 77, 6: "player"}}}) + trace.track(2, "Decoder", parent=1)
        path = self.write("t", tracks + trace.span(at(0), at(5), 2, "decode"))
        self.assertEqual(self.folded(path, "--group", "process"), {"player (77);decode": 5 * MS})

    def test_log_filters(self):
        path = self.write("t", busy_system())
        for query, times in [((), [100, 650, 800]), (("--priority", "W"), [650, 800]), (("--tag", "game"), [100]),
                             (("--process", "game"), [100, 650]), (("--grep", "under|crash"), [650, 800]),
                             (("--from", "200ms", "--thread", "t11"), [650])]:
            self.assertEqual(self.rows(path, "logs", "time_ns", *query), [(ms * MS,) for ms in times], query)

    def test_thread_states_and_energy(self):
        path = self.write("t", busy_system())
        self.assertEqual(self.rows(path, "threads", "tid running runnable sleeping blocked", "--process", 10),
                         [(11, 500 * MS, 100 * MS, 100 * MS, 0), (10, 400 * MS, 0, 0, 600 * MS)])
        self.assertEqual([(use["used"], use["unit"], use["mean"]) for use in self.json("info", path)["power"]],
                         [(0.5, "J", 500)])


class OnTheScreen(Case):
    def open(self, content, size=(80, 24)):
        screen = Screen(self, self.write("t.pftrace", content), size=size)
        screen.wait("5 Timeline")
        return screen

    def test_rows_states_and_who_woke_a_thread(self):
        for size in (80, 24), (200, 60):
            screen = self.open(busy_system(), size).press("5")
            screen.wait("1.00 s shown", "game 10", "t11 11", line("CPU 0", "t10 10", "t11 11"), "Logs")
            self.assertNotIn("5000", screen.text())
            screen.press(*"jjjj")
            screen.wait(line("running on cpu 0", "500 ms"), "woken by t10 10 of game", "waited 100 ms for a CPU")

    def test_a_short_slice_is_seen_from_afar_and_found_by_search(self):
        screen = self.open(busy_system()).press("5")
        screen.wait(re.compile(r"slices +░ *$", re.M))
        screen.type("/blip").press("Enter").wait(line("blip", "2.00 us"), "8.00 us shown")
        screen.press("s", "s").wait("32.0 us shown")
        screen.press("Escape").wait("1.00 s shown")

    def test_zooming_reaches_nanoseconds_and_panning_stops_at_the_end(self):
        screen = self.open(busy_system()).press("5", *"w" * 30)
        screen.wait("60 ns shown")
        screen.press("Escape", "w", *"d" * 9).wait("500 ms shown", "0.8s", without="0.4s")

    def test_each_sampled_thread_is_named_in_the_margin(self):
        screen = Screen(self, KNOWN / "cpu.pftrace", size=(120, 40))
        screen.wait("burn_sixty")
        screen.press("5").wait(re.compile(r"^ . Stack samples .*\n {3}\S+ \d+ (.*\n)+ . \S+ \d+ ", re.M))

    def test_samples_are_a_flame_chart_whose_range_and_thread_filter_the_other_views(self):
        screen = Screen(self, KNOWN / "cpu.pftrace", size=(120, 40))
        screen.wait("burn_sixty")
        screen.press("5").wait("Stack samples", "thread 29", "worker_main(void*)")
        screen.type("/burn_ten").press("Enter").wait(re.compile(r"^ burn_ten\(\) .* ms", re.M), "cpu_workload")
        screen.press(".", "t", "3").wait(line("100.0%", "burn_ten"), without=["burn_sixty", "burn_thirty"])

    def test_logs_filter_and_jump_to_the_timeline(self):
        for size in (80, 24), (200, 60):
            screen = self.open(busy_system(), size).press("7")
            screen.wait(line("0.100000s", "I", "Game", "level loaded"), "it ?[2Jcrashed")
            screen.press("+", "+", "+").wait("warning and above", "underrun", without="level loaded")
            screen.type("\\under").press("Enter").wait("text under", without="crashed")
            screen.press("C").wait("as a command")
            self.assertIn("--view logs --priority warning --grep under", self.wait_until(screen.clipboard, "the copy"))
            screen.press("Escape", "Enter").wait(line("warning from Audio", "at 0.650s"))

    def test_the_slice_table_opens_on_what_slices_are_about(self):
        for size in (80, 24), (200, 60):
            screen = self.open(dotnet_start_up(), size).press("9")
            screen.wait(line("15.0 ms", "App.Heavy (Class load)"), "1 unfinished")
            screen.press("b").wait("Tell slices apart by")
            screen.type("name").press("Home", "Enter").wait(line(" 2 ", "35.0 ms", "Assembly load"))
            screen.press("j", "Enter").wait("Monodroid", "Method name=App.Main.OnCreate")
