WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wundef -Wno-unused-parameter -Wno-missing-field-initializers \
	-Wno-format-truncation $(WERROR)
AM_CPPFLAGS = -D_GNU_SOURCE -DNCURSES_WIDECHAR=1 -I$(srcdir)/src -I$(builddir) -I$(builddir)/proto \
	$(DEPENDENCY_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(SANITIZE)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr

bin_PROGRAMS = stacktop
noinst_PROGRAMS =
check_PROGRAMS = unit-tests
noinst_LIBRARIES = libstacktop.a
EXTRA_DIST = .ci .clang-format .clang-tidy .flake8 bench completion scripts tests

CLEANFILES = $(BUILT_SOURCES)

libstacktop_a_SOURCES =
stacktop_SOURCES =
stacktop_LDADD = $(WHOLE_LIBRARY) $(DEPENDENCY_LIBS)
EXTRA_stacktop_DEPENDENCIES = libstacktop.a
unit_tests_SOURCES =
unit_tests_LDADD = libstacktop.a $(DEPENDENCY_LIBS) $(CMOCKA_LIBS)

# The .pb-c.c and .pb-c.h of each schema.
GENERATED =
BUILT_SOURCES = $(GENERATED)
nodist_libstacktop_a_SOURCES = $(GENERATED)

proto/%.pb-c.c proto/%.pb-c.h: $(srcdir)/proto/%.proto
	$(AM_V_GEN)$(MKDIR_P) proto && $(PROTOC_C) -I$(srcdir)/proto --c_out=proto $<

include mk/core.am
include mk/perfetto.am
include mk/symbols.am
include mk/perf.am
include mk/formats.am
include mk/local.am
include mk/device.am
include mk/android.am
include mk/agent.am
include mk/ui.am
include mk/fuzz.am

dist_man_MANS = man/stacktop.1
dist_doc_DATA = README.md NEWS
EXTRA_DIST += docs
completiondir = $(datadir)/bash-completion/completions

install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(completiondir)" "$(DESTDIR)$(docdir)/docs"
	$(INSTALL_DATA) $(srcdir)/completion/stacktop.bash "$(DESTDIR)$(completiondir)/stacktop"
	$(INSTALL_DATA) $(srcdir)/docs/* "$(DESTDIR)$(docdir)/docs"

uninstall-local:
	rm -rf "$(DESTDIR)$(completiondir)/stacktop" "$(DESTDIR)$(docdir)/docs"

dist-hook:
	find $(distdir) -depth \( -name __pycache__ -o -name .deps \) -exec rm -rf {} +
	find $(distdir) \( -name '*.o' -o -name .dirstamp \) -delete

bench: test-programs
	$(srcdir)/bench/run --build $(builddir) $(BENCH_FLAGS)

# TEST_WORDS keeps only the tests with one of those words in their names.
check-local: $(check_PROGRAMS) all
	$(srcdir)/tests/run --build $(builddir) $(TEST_WORDS)

test-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)

print-lint-flags:
	@echo -std=gnu11 -I$(abs_srcdir)/src -I$(abs_builddir) -I$(abs_builddir)/proto $(AM_CPPFLAGS)

.PHONY: bench test-programs print-lint-flags
