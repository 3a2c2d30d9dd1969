#include "fuzz.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/text.h"
#include "pprof.pb-c.h"
#include "trace.pb-c.h"

int LLVMFuzzerInitialize(const int *argc, char **const *argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed);

static const struct fuzz_target targets[] = {
    {"perfetto", fuzz_profile, &perfetto_format, &trace__packet__descriptor, .is_framed = true},
    {"perf-data", fuzz_profile, &perf_data_format},
    {"perf-pipe", fuzz_profile, &perf_pipe_format},
    {"studio", fuzz_profile, &simpleperf_trace_format},
    {"pprof", fuzz_profile, &pprof_format, &pprof__profile__descriptor},
    {"gmon", fuzz_profile, &gmon_format},
    {"folded", fuzz_profile, &folded_format},
    {"perf-script", fuzz_profile, &perf_script_format},
    {"compressed", fuzz_profile},
    {"elf", fuzz_elf},
    {"apk", fuzz_apk},
    {"unwinder", fuzz_unwinder},
    {"mapping", fuzz_mapping},
    {"names", fuzz_names},
    {"jit-map", fuzz_jit_map},
    {"config", fuzz_config},
    {"spec", fuzz_spec},
    {"theme", fuzz_theme},
    {"settings", fuzz_settings},
    {"adb-wire", fuzz_adb_wire},
    {"adb-server", fuzz_adb_server},
    {"adb-shell", fuzz_adb_shell},
};

/* libFuzzer's entry points take no context. */
static struct fuzz_input chosen;

uint64_t fuzz_roll(uint64_t *dice, uint64_t bound) {
    ++*dice;
    return XXH3_64bits(dice, sizeof *dice) % bound;
}

const char *fuzz_write(const struct fuzz_input *input, const char *path) {
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || !file_write_all(fd, input->bytes, input->size) ||
        ftruncate(fd, (off_t)input->size) != 0) {
        perror(path);
        abort();
    }
    close(fd);
    return path;
}

void fuzz_touch(const char *text) {
    volatile size_t length = text ? strlen(text) : 0;
    (void)length;
}

int LLVMFuzzerInitialize(const int *argc, char **const *argv) {
    for (char *const *word = *argv; word < *argv + *argc; word++) {
        chosen.is_thorough |= strcmp(*word, "--thorough") == 0;
        for (size_t i = 0; text_starts_with(*word, "--target=") && i < COUNT_OF(targets); i++)
            if (strcmp(*word + strlen("--target="), targets[i].name) == 0)
                chosen.target = &targets[i];
    }
    /* Clearing huge pages for buffers that are hardly used would take much of each run. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    const char *home = getenv("HOME");
    if (chosen.target && home && chdir(home) == 0 && access("program", R_OK) == 0)
        return 0;
    fputs("Run this through scripts/fuzz.\n", stderr);
    exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct fuzz_input input = {bytes, size, chosen.target, XXH3_64bits(bytes, size),
                               chosen.is_thorough};
    chosen.target->run(&input);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed) {
    return fuzz_mutate(chosen.target, bytes, size, most, (uint64_t)seed << 32);
}
