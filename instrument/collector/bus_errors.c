#include "bus_errors.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "capture.h"

#define PAGE_BYTES 4096u

/* The linker puts these around this library's code, which touches no mapped file but the capture's. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

static struct sigaction displaced;

static void on_bus_error(int number, siginfo_t *info, void *context) {
    int callers_errno = errno;
    const char *instruction = (const char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    void *page = (void *)((uintptr_t)info->si_addr / PAGE_BYTES * PAGE_BYTES);
    bool is_ours = info->si_code == BUS_ADRERR && instruction >= __ehdr_start && instruction < __etext;
    if (is_ours && mmap(page, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page) {
        capture_fail(ESTALE);
    } else {
        /* That handler may hand the signal back, and must not get it a second time. */
        struct sigaction next = displaced;
        displaced = (struct sigaction){.sa_handler = SIG_DFL};
        sigaction(number, &next, NULL);
        /* A fault comes again by itself. */
        if (info->si_code <= 0) raise(number);
    }
    errno = callers_errno;
}

void catch_bus_errors(void) {
    /* Reporting the failure may touch a second file that was cut. */
    struct sigaction ours = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER}, found;
    if (!sigaction(SIGBUS, &ours, &found) && found.sa_sigaction != on_bus_error) displaced = found;
}
