#include "base/file_map.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

static struct sigaction earlier_action;

bool file_map_mend(const siginfo_t *fault) {
    if (fault->si_signo != SIGBUS || fault->si_code != BUS_ADRERR)
        return false;
    size_t page_bytes = (size_t)getpagesize();
    char *page = (char *)fault->si_addr - (uintptr_t)fault->si_addr % page_bytes;
    return mmap(page, page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                -1, 0) != MAP_FAILED;
}

static void mend_or_pass_on(int number, siginfo_t *fault, void *context) {
    if (file_map_mend(fault))
        return;
    sigaction(number, &earlier_action, NULL);
    /* That handler may pass it back. */
    earlier_action = (struct sigaction){.sa_handler = SIG_DFL};
    raise(number);
}

/* Goes in front of whichever handler there is now. */
static void catch_faults(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct sigaction action = {.sa_sigaction = mend_or_pass_on, .sa_flags = SA_SIGINFO}, replaced;
    pthread_mutex_lock(&lock);
    if (sigaction(SIGBUS, &action, &replaced) == 0 && replaced.sa_sigaction != mend_or_pass_on)
        earlier_action = replaced;
    pthread_mutex_unlock(&lock);
}

void *file_map(int fd, uint64_t offset, size_t size) {
    catch_faults();
    void *bytes =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, (off_t)offset);
    return bytes == MAP_FAILED ? NULL : bytes;
}
