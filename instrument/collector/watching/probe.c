#include "probe.h"

#include <sched.h>

#include "../capture.h"
#include "../median.h"

/* The median leaves out the pass that fetches the code, and any that is interrupted. */
#define PASSES 5

/* Independent instructions fill the core's ports, so they slow down when another hardware thread shares it, as GEMM
 * and the interpreter do. A chain of dependent ones would feel only the clock. They touch three cache lines, and
 * multiply zeros, so the program's data and its treatment of denormals do not matter. They are in assembly and need only
 * SSE, so that every build on every machine times the same instructions. */
static void work(void) {
    static const _Alignas(64) float zeros[48];
    __asm__ volatile(
        "mov $4000, %%ecx\n"
        ".p2align 6\n"
        "1:\n"
        ".rept 2\n"
        "add %%rcx, %%r8\n xor %%rcx, %%r9\n add %%rcx, %%r10\n xor %%rcx, %%r11\n add %%rcx, %%rsi\n xor %%rcx, %%rdi\n"
        ".endr\n"
        "dec %%ecx\n jnz 1b\n"
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11\n xorps %%xmm\\n, %%xmm\\n\n .endr\n"
        "mov $4000, %%ecx\n"
        ".p2align 6\n"
        "2:\n"
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11\n mulps \\n*16(%0), %%xmm\\n\n .endr\n"
        "dec %%ecx\n jnz 2b\n"
        :
        : "d"(zeros)
        : "rcx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
          "xmm8", "xmm9", "xmm10", "xmm11", "cc", "memory");
}

uint64_t probe_ns(int cpu) {
    cpu_set_t before, only;
    uint64_t passes_ns[PASSES];
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    if (sched_getaffinity(0, sizeof before, &before) || sched_setaffinity(0, sizeof only, &only)) return 0;
    for (int pass = 0; pass < PASSES; pass++) {
        uint64_t start_ns = now_ns();
        work();
        passes_ns[pass] = now_ns() - start_ns;
    }
    sched_setaffinity(0, sizeof before, &before);
    return median_ns(passes_ns, PASSES);
}
