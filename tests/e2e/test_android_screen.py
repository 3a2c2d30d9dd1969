"""From the pickers, or from flags, to a live flame graph of the stand-in phone."""
from support.phone_capture import GAME, CaptureCase
from support.screen import Screen, line

SIZE = (120, 30)


class Live(CaptureCase):
    def pick(self, name):
        screen = Screen(self, size=SIZE)
        screen.wait(line("PHONE1", "Android", "ready"))
        screen.press("Down", "Enter")
        screen.wait("Choose a process", name)
        screen.type(name)
        screen.wait(f"Filter: {name}", without="surfaceflinger")
        screen.press("Enter")
        screen.wait("Choose the options")
        screen.press("Enter")
        return screen

    def leave(self, screen):
        screen.press("q")
        screen.wait_exit()
        self.assertEqual(list(self.phone.path("/data/local/tmp").iterdir()), [])

    def check_pickers(self, android, build, app):
        self.attach(android, build)
        if android < 13:
            self.give_simpleperf()
        screen = self.pick(app)
        screen.wait("live", "__libc_init" if android < 13 else "burn_sixty")
        self.leave(screen)

    def test_pickers_on_android_9(self):
        self.check_pickers(9, "userdebug", "com.example.debug")

    def test_pickers_on_android_10(self):
        self.check_pickers(10, "user", GAME)

    def test_pickers_on_android_12(self):
        self.check_pickers(12, "userdebug", GAME)

    def test_pickers_on_android_14(self):
        self.check_pickers(14, "user", GAME)

    def test_record_says_when_to_start_using_the_app(self):
        self.attach()
        screen = Screen(self, "record", "--heap", "--app", GAME, "-o", self.out, size=SIZE)
        screen.wait("recording. Ctrl-C stops")
        screen.press("C-c")
        screen.wait_exit()
        self.assert_left_clean()

    def test_an_overrun_shows_at_once_and_one_key_retries(self):
        phone = self.attach(12)
        knob = phone.write("/.state/heap-trace", "overrun.pftrace\n")
        screen = Screen(self, "--heap", "--no-block", "--dump-interval", "100ms", "--app", GAME,
                        size=SIZE)
        screen.wait("live", "data lost", "R retry: a blocking buffer")
        knob.unlink()
        screen.press("R")
        screen.wait("live", "leak_steadily", without="data lost")
        self.leave(screen)

    def test_a_detached_capture_is_reattached_and_stopped(self):
        phone = self.attach()
        self.addCleanup(self.stacktop, "stop", self.out, status=None)
        screen = Screen(self, "--heap", "--dump-interval", "100ms", "--app", GAME, "-o", self.out,
                        size=SIZE)
        screen.wait("live", "leak_steadily")
        screen.press("&")
        screen.wait_exit()
        screen = Screen(self, self.out, size=SIZE)
        screen.wait("live", "leak_steadily")
        phone.unplug()
        screen.wait("reconnecting")
        phone.plug()
        screen.wait("live", without="reconnecting")
        self.stacktop("stop", self.out)
        self.assertEqual(self.device_traces(), [self.saved()])
        self.assert_left_clean()
