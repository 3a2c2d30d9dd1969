WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wundef -Wno-unused-parameter -Wno-missing-field-initializers \
	-Wno-unknown-warning-option -Wno-format-truncation $(WERROR)
AM_CPPFLAGS = -D_GNU_SOURCE -DNCURSES_WIDECHAR=1 -I$(srcdir)/src -I$(builddir) -I$(builddir)/proto \
	$(DEPENDENCY_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(SANITIZE)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr
LDADD = libstacktop.a $(DEPENDENCY_LIBS)

## Programs. Their lists of sources are at the end, and headers need no listing.

bin_PROGRAMS = stacktop
noinst_LIBRARIES = libstacktop.a

# The agent runs inside other programs, so it has no sanitizers and a private copy of libgcc's
# unwinder. It is bound at load time, since binding lazily would re-enter the loader from malloc.
agentdir = $(exec_prefix)/lib/stacktop
agent_PROGRAMS = libstacktop-agent.so
libstacktop_agent_so_CFLAGS = -std=gnu11 -pthread $(WARNINGS) -fPIC -fvisibility=hidden \
	-fno-builtin-malloc -fno-builtin-free -fno-plt -fasynchronous-unwind-tables -fno-sanitize=all
libstacktop_agent_so_LDFLAGS = -shared -static-libgcc -Wl,--exclude-libs,ALL \
	-Wl,-Bsymbolic-functions,-z,now,-z,nodelete,-z,defs,--as-needed
libstacktop_agent_so_LDADD = -lm -ldl

# The demo is built as users' programs are, with no frame pointers and no sanitizer.
noinst_PROGRAMS = stacktop-demo
stacktop_demo_SOURCES = examples/demo.c
stacktop_demo_CFLAGS = -std=gnu11 -pthread $(WARNINGS)
stacktop_demo_LDADD = -lm

## Generated sources

SCHEMAS = \
	proto/pprof.proto \
	proto/simpleperf.proto \
	proto/trace.proto \
	proto/trace_config.proto \
	proto/trace_events.proto \
	proto/trace_ftrace.proto \
	proto/trace_profile.proto \
	proto/trace_system.proto
nodist_libstacktop_a_SOURCES = \
	proto/pprof.pb-c.c \
	proto/simpleperf.pb-c.c \
	proto/trace.pb-c.c \
	proto/trace_config.pb-c.c \
	proto/trace_events.pb-c.c \
	proto/trace_ftrace.pb-c.c \
	proto/trace_profile.pb-c.c \
	proto/trace_system.pb-c.c
BUILT_SOURCES = $(SCHEMAS:.proto=.pb-c.h) themes.inc flame_page.inc
CLEANFILES = $(BUILT_SOURCES) $(nodist_libstacktop_a_SOURCES) $(EXTRA_PROGRAMS)

proto/%.pb-c.c proto/%.pb-c.h: $(srcdir)/proto/%.proto
	$(AM_V_GEN)$(MKDIR_P) proto && $(PROTOC_C) -I$(srcdir)/proto --c_out=proto $<

flame_page.inc: $(srcdir)/src/export/flame_page.html
	$(AM_V_GEN){ od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' && echo 0; } >$@

THEMES = \
	themes/default.json \
	themes/dark.json \
	themes/light.json \
	themes/high-contrast.json \
	themes/colour-blind-safe.json \
	themes/mono.json
themesdir = $(pkgdatadir)/themes
dist_themes_DATA = $(THEMES)

# Each theme as {"name", "text"}, for ui/toolkit/theme.c.
themes.inc: $(THEMES)
	$(AM_V_GEN)for theme in $(THEMES); do \
		echo "{\"$$(basename $$theme .json)\","; \
		sed 's/[\\"]/\\&/g; s/.*/"&\\n"/' $(srcdir)/$$theme; \
		echo "},"; \
	done >$@.new && mv $@.new $@

## Installation and distribution

dist_man_MANS = man/stacktop.1
dist_doc_DATA = README.md NEWS
udevrulesdir = $(prefix)/lib/udev/rules.d
dist_udevrules_DATA = udev/51-stacktop.rules
completiondir = $(datadir)/bash-completion/completions
# bench is also a target, which naming the folder here would run.
EXTRA_DIST = $(SCHEMAS) .ci .clang-format .clang-tidy .flake8 $(wildcard $(srcdir)/bench/*) \
	completion docs scripts src tests

install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(completiondir)" "$(DESTDIR)$(docdir)/docs"
	$(INSTALL_DATA) $(srcdir)/completion/stacktop.bash "$(DESTDIR)$(completiondir)/stacktop"
	$(INSTALL_DATA) $(srcdir)/docs/* "$(DESTDIR)$(docdir)/docs"

uninstall-local:
	rm -rf "$(DESTDIR)$(completiondir)/stacktop" "$(DESTDIR)$(docdir)/docs"

# Whole folders are distributed, so what a build in the source tree left in them is removed.
dist-hook:
	find $(distdir) -depth \( -name __pycache__ -o -name .deps \) -exec rm -rf {} +
	find $(distdir) \( -name '*.o' -o -name .dirstamp \) -delete

## Tests

check_PROGRAMS = unit-tests describe-addresses
unit_tests_LDADD = $(LDADD) -lcmocka
describe_addresses_SOURCES = tests/programs/describe_addresses.c

# Only scripts/fuzz builds this, with clang.
EXTRA_PROGRAMS = fuzzer
fuzzer_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer -Wl,--wrap=symbol_table_read_kallsyms

fuzz-program: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) fuzzer

test-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)

# TEST_WORDS keeps only the tests with one of those words in their names.
check-local: $(check_PROGRAMS) all
	$(srcdir)/tests/run --build $(builddir) $(TEST_WORDS)

check-lab: all
	-$(srcdir)/scripts/install-packages lab
	$(srcdir)/tests/run --build $(builddir) --folder lab

bench: test-programs
	$(srcdir)/bench/run --build $(builddir) $(BENCH_FLAGS)

print-lint-flags:
	@echo -std=gnu11 -I$(abs_srcdir)/src -I$(abs_builddir) -I$(abs_builddir)/proto $(AM_CPPFLAGS)

.PHONY: fuzz-program test-programs check-lab bench print-lint-flags

## Sources

libstacktop_a_SOURCES = \
	src/base/arena.c \
	src/base/budget.c \
	src/base/buffer.c \
	src/base/error.c \
	src/base/file.c \
	src/base/file_map.c \
	src/base/json.c \
	src/base/map.c \
	src/base/memory.c \
	src/base/option.c \
	src/base/paths.c \
	src/base/pattern.c \
	src/base/pool.c \
	src/base/protobuf.c \
	src/base/text.c \
	src/base/thread.c \
	src/base/units.c \
	src/base/vector.c \
	src/base/words.c \
	src/model/health.c \
	src/model/heap.c \
	src/model/profile.c \
	src/model/samples.c \
	src/model/stacks.c \
	src/model/tasks.c \
	src/model/timeline.c \
	src/symbols/apk.c \
	src/symbols/binaries.c \
	src/symbols/binary.c \
	src/symbols/catalog.c \
	src/symbols/coverage.c \
	src/symbols/debug_info.c \
	src/symbols/demangle.c \
	src/symbols/downloader.c \
	src/symbols/elf_symbols.c \
	src/symbols/frame_guard.c \
	src/symbols/frame_rules.c \
	src/symbols/image.c \
	src/symbols/jit_map.c \
	src/symbols/line_table.c \
	src/symbols/lookup.c \
	src/symbols/lookup_batch.c \
	src/symbols/machine.c \
	src/symbols/mapped_file.c \
	src/symbols/mapping.c \
	src/symbols/members.c \
	src/symbols/names.c \
	src/symbols/ranges.c \
	src/symbols/scopes.c \
	src/symbols/search.c \
	src/symbols/shelf.c \
	src/symbols/source.c \
	src/symbols/span.c \
	src/symbols/table.c \
	src/symbols/unwind.c \
	src/readers/gmon/call_graph.c \
	src/readers/gmon/gmon.c \
	src/readers/gmon/program.c \
	src/readers/gmon/records.c \
	src/readers/perf/address_space.c \
	src/readers/perf/apply.c \
	src/readers/perf/chain.c \
	src/readers/perf/data_file.c \
	src/readers/perf/event_names.c \
	src/readers/perf/features.c \
	src/readers/perf/frames.c \
	src/readers/perf/host.c \
	src/readers/perf/images.c \
	src/readers/perf/java.c \
	src/readers/perf/kernel.c \
	src/readers/perf/order.c \
	src/readers/perf/pipe.c \
	src/readers/perf/placements.c \
	src/readers/perf/processes.c \
	src/readers/perf/record.c \
	src/readers/perf/session.c \
	src/readers/perf/simpleperf_features.c \
	src/readers/perf/stream.c \
	src/readers/perf/studio_trace.c \
	src/readers/perf/tally.c \
	src/readers/perf/troubles.c \
	src/readers/perfetto/android.c \
	src/readers/perfetto/arguments.c \
	src/readers/perfetto/atrace.c \
	src/readers/perfetto/batches.c \
	src/readers/perfetto/clocks.c \
	src/readers/perfetto/code.c \
	src/readers/perfetto/counters.c \
	src/readers/perfetto/cpu_samples.c \
	src/readers/perfetto/deobfuscation.c \
	src/readers/perfetto/descriptors.c \
	src/readers/perfetto/expand.c \
	src/readers/perfetto/framing.c \
	src/readers/perfetto/ftrace.c \
	src/readers/perfetto/gpu_counters.c \
	src/readers/perfetto/heap_dumps.c \
	src/readers/perfetto/importer.c \
	src/readers/perfetto/interned.c \
	src/readers/perfetto/nesting.c \
	src/readers/perfetto/overlaps.c \
	src/readers/perfetto/packet.c \
	src/readers/perfetto/perfetto.c \
	src/readers/perfetto/problems.c \
	src/readers/perfetto/scheduler.c \
	src/readers/perfetto/sequence.c \
	src/readers/perfetto/service.c \
	src/readers/perfetto/stack_tables.c \
	src/readers/perfetto/stream.c \
	src/readers/perfetto/threads.c \
	src/readers/perfetto/track_events.c \
	src/readers/perfetto/tracks.c \
	src/readers/perfetto/undecoded.c \
	src/readers/perfetto/unpack.c \
	src/readers/pprof/pprof.c \
	src/readers/pprof/pruning.c \
	src/readers/reader.c \
	src/readers/text/folded.c \
	src/readers/text/lines.c \
	src/readers/text/perf_script.c \
	src/readers/text/perf_script_line.c \
	src/readers/unwrap.c \
	src/analysis/allocators.c \
	src/analysis/analysis.c \
	src/analysis/difference.c \
	src/analysis/extract.c \
	src/analysis/flat.c \
	src/analysis/functions.c \
	src/analysis/graph.c \
	src/analysis/growth.c \
	src/analysis/heaviest.c \
	src/analysis/inversion.c \
	src/analysis/logs.c \
	src/analysis/modules.c \
	src/analysis/naming.c \
	src/analysis/power.c \
	src/analysis/prefixes.c \
	src/analysis/query.c \
	src/analysis/scope.c \
	src/analysis/shape.c \
	src/analysis/side.c \
	src/analysis/slice_table.c \
	src/analysis/slice_walk.c \
	src/analysis/summary.c \
	src/analysis/sums.c \
	src/analysis/timeline/cells.c \
	src/analysis/timeline/find.c \
	src/analysis/timeline/focus.c \
	src/analysis/timeline/picture.c \
	src/analysis/timeline/rows.c \
	src/analysis/timeline/sample_index.c \
	src/analysis/timeline/track_index.c \
	src/analysis/track_totals.c \
	src/analysis/tree.c \
	src/loader/follow.c \
	src/loader/loader.c \
	src/loader/namer.c \
	src/loader/session.c \
	src/loader/settings.c \
	src/export/export.c \
	src/export/folded.c \
	src/export/html.c \
	src/export/perfetto.c \
	src/export/perfetto_heap.c \
	src/export/perfetto_samples.c \
	src/export/perfetto_sequence.c \
	src/export/perfetto_writer.c \
	src/export/pprof.c \
	src/export/report.c \
	src/export/report_calls.c \
	src/export/report_flame.c \
	src/export/report_growth.c \
	src/export/report_info.c \
	src/export/report_stacks.c \
	src/export/report_timeline.c \
	src/export/svg.c \
	src/export/table.c \
	src/export/tree_set.c \
	src/export/web.c \
	src/device/adb/adb.c \
	src/device/adb/handshake.c \
	src/device/adb/keys.c \
	src/device/adb/link.c \
	src/device/adb/listing.c \
	src/device/adb/packet.c \
	src/device/adb/server.c \
	src/device/adb/shell.c \
	src/device/adb/state.c \
	src/device/adb/sync.c \
	src/device/adb/usb.c \
	src/device/adb/usb_find.c \
	src/device/apps.c \
	src/device/cancel.c \
	src/device/channel.c \
	src/device/child.c \
	src/device/describe.c \
	src/device/device.c \
	src/device/files.c \
	src/device/host.c \
	src/device/list.c \
	src/device/process_stat.c \
	src/device/processes.c \
	src/device/procfs.c \
	src/device/remote.c \
	src/device/stored.c \
	src/device/stream.c \
	src/capture/abilities.c \
	src/capture/agent/attach.c \
	src/capture/agent/backend.c \
	src/capture/agent/collector.c \
	src/capture/agent/ledger.c \
	src/capture/agent/link.c \
	src/capture/agent/preload.c \
	src/capture/agent/programs.c \
	src/capture/agent/survey.c \
	src/capture/agent/tracee.c \
	src/capture/android/answers.c \
	src/capture/android/backend.c \
	src/capture/android/checks.c \
	src/capture/android/config.c \
	src/capture/android/config_sources.c \
	src/capture/android/config_text.c \
	src/capture/android/perfetto.c \
	src/capture/android/phone.c \
	src/capture/android/phone_folder.c \
	src/capture/android/plan.c \
	src/capture/android/probe.c \
	src/capture/android/program.c \
	src/capture/android/simpleperf.c \
	src/capture/android/simpleperf_segment.c \
	src/capture/android/simpleperf_words.c \
	src/capture/android/target.c \
	src/capture/android/trace_watch.c \
	src/capture/backend.c \
	src/capture/gprof.c \
	src/capture/improve.c \
	src/capture/launch.c \
	src/capture/local/cpu_backend.c \
	src/capture/local/dropouts.c \
	src/capture/local/event_choice.c \
	src/capture/local/events.c \
	src/capture/local/launched.c \
	src/capture/local/live_profile.c \
	src/capture/local/proc.c \
	src/capture/local/rings.c \
	src/capture/local/target.c \
	src/capture/option_fields.c \
	src/capture/option_table.c \
	src/capture/options.c \
	src/capture/output.c \
	src/capture/recent.c \
	src/capture/recorder.c \
	src/capture/recovery.c \
	src/capture/spec.c \
	src/capture/ssh_backend.c \
	src/capture/state.c \
	src/capture/watcher.c \
	src/ui/actions/choosing.c \
	src/ui/actions/general.c \
	src/ui/actions/range.c \
	src/ui/actions/shaping.c \
	src/ui/actions/sharing.c \
	src/ui/browser.c \
	src/ui/chrome/filters.c \
	src/ui/chrome/footer.c \
	src/ui/chrome/header.c \
	src/ui/chrome/strip.c \
	src/ui/dialog.c \
	src/ui/dialogs/menu.c \
	src/ui/dialogs/page.c \
	src/ui/dialogs/prompt.c \
	src/ui/loop.c \
	src/ui/pickers/device_step.c \
	src/ui/pickers/errand.c \
	src/ui/pickers/form_draw.c \
	src/ui/pickers/form_step.c \
	src/ui/pickers/habits.c \
	src/ui/pickers/history.c \
	src/ui/pickers/pickers.c \
	src/ui/pickers/process_step.c \
	src/ui/pickers/targets.c \
	src/ui/recording.c \
	src/ui/request.c \
	src/ui/search.c \
	src/ui/selection.c \
	src/ui/survey.c \
	src/ui/timeline/drawing.c \
	src/ui/timeline/logs.c \
	src/ui/timeline/slices.c \
	src/ui/timeline/timeline.c \
	src/ui/toolkit/box.c \
	src/ui/toolkit/canvas.c \
	src/ui/toolkit/chart.c \
	src/ui/toolkit/input.c \
	src/ui/toolkit/keyboard.c \
	src/ui/toolkit/keys.c \
	src/ui/toolkit/list.c \
	src/ui/toolkit/signals.c \
	src/ui/toolkit/terminal.c \
	src/ui/toolkit/theme.c \
	src/ui/ui.c \
	src/ui/views.c \
	src/ui/views/callers.c \
	src/ui/views/colours.c \
	src/ui/views/flame.c \
	src/ui/views/flame_layout.c \
	src/ui/views/function_grid.c \
	src/ui/views/growth.c \
	src/ui/views/health.c \
	src/ui/views/modules.c \
	src/ui/views/output.c \
	src/ui/views/source.c \
	src/ui/views/top.c \
	src/ui/views/tree.c

stacktop_SOURCES = \
	src/cli/browse.c \
	src/cli/command.c \
	src/cli/config.c \
	src/cli/connect.c \
	src/cli/devices.c \
	src/cli/diff.c \
	src/cli/doctor.c \
	src/cli/export.c \
	src/cli/info.c \
	src/cli/live.c \
	src/cli/main.c \
	src/cli/ps.c \
	src/cli/pull.c \
	src/cli/reading.c \
	src/cli/record.c \
	src/cli/report.c \
	src/cli/stop.c \
	src/cli/view_options.c

libstacktop_agent_so_SOURCES = \
	src/agent/agent.c \
	src/agent/channel.c \
	src/agent/code.c \
	src/agent/exec.c \
	src/agent/extras.c \
	src/agent/heap.c \
	src/agent/linking.c \
	src/agent/sampler.c \
	src/agent/stack.c \
	src/agent/timer.c

fuzzer_SOURCES = \
	tests/fuzz/adb.c \
	tests/fuzz/documents.c \
	tests/fuzz/fuzz.c \
	tests/fuzz/mutate.c \
	tests/fuzz/profiles.c \
	tests/fuzz/symbols.c

unit_tests_SOURCES = \
	tests/unit/test_analysis.c \
	tests/unit/test_base.c \
	tests/unit/test_capture_options.c \
	tests/unit/test_device.c \
	tests/unit/test_perf.c \
	tests/unit/test_perfetto.c \
	tests/unit/test_perfetto_writer.c \
	tests/unit/test_symbols_lookup.c \
	tests/unit/test_symbols_mapping.c \
	tests/unit/test_symbols_names.c \
	tests/unit/test_symbols_tables.c \
	tests/unit/test_ui.c \
	tests/unit/test_unpack.c \
	tests/unit/unit.c
