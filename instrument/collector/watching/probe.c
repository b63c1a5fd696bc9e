/* Another hardware thread on the same core takes a share of whatever it uses itself, and the rest of the host shares the
 * way to memory. Each part fills one such resource for about 2 µs, so their sum feels a neighbour of any kind. They are in
 * assembly and need only SSE2, so that every build on every machine times the same instructions. */
#include "probe.h"

#include <emmintrin.h>
#include <sched.h>

#include "../capture.h"
#include "../median.h"

/* The median leaves out the pass that fetches the code, or one that is interrupted. */
#define PASSES 3
#define FAR_LINES 12
/* Each line is in a page of its own, where no prefetcher follows, and in a cache set of its own. */
#define FAR_STRIDE (4096 + 192)

static _Alignas(64) char near[1024], far[FAR_LINES * FAR_STRIDE];

/* It multiplies zeros, so the program's treatment of denormals does not matter. */
static void multiply(void) {
    static const _Alignas(64) float zeros[48];
    __asm__ volatile(
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11\n xorps %%xmm\\n, %%xmm\\n\n .endr\n"
        "mov $1000, %%ecx\n"
        ".p2align 6\n"
        "1:\n"
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11\n mulps \\n*16(%0), %%xmm\\n\n .endr\n"
        "dec %%ecx\n jnz 1b\n"
        :
        : "d"(zeros)
        : "rcx", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "cc",
          "memory");
}

static void issue(void) {
    __asm__ volatile("mov $500, %%ecx\n .p2align 6\n 1:\n .rept 95\n nop\n .endr\n dec %%ecx\n jnz 1b\n" ::: "rcx", "cc");
}

static void store(void) {
    __asm__ volatile(
        "xorps %%xmm0, %%xmm0\n"
        "mov $200, %%ecx\n"
        ".p2align 6\n"
        "1:\n"
        ".irp line,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n .irp part,0,1,2,3\n"
        "movaps %%xmm0, \\line*64+\\part*16(%0)\n"
        ".endr\n .endr\n"
        "dec %%ecx\n jnz 1b\n"
        :
        : "d"(near)
        : "rcx", "xmm0", "cc", "memory");
}

/* Each load adds its zero to the next one's address, and so has to end first. */
static void fetch(void) {
    __asm__ volatile(
        "xor %%eax, %%eax\n"
        ".irp line,0,7,2,9,4,11,6,1,8,3,10,5\n mov \\line*%c1(%0,%%rax), %%eax\n .endr\n"
        "lfence\n"
        :
        : "d"(far), "i"(FAR_STRIDE)
        : "rax", "memory");
}

static uint64_t pass_ns(void) {
    /* Pages that were never written would all be the kernel's one page of zeros. */
    for (volatile char *line = far; line < far + sizeof far; line += FAR_STRIDE) *line = 0, _mm_clflush((void *)line);
    _mm_mfence();
    uint64_t start_ns = now_ns();
    multiply(), issue(), store(), fetch();
    return now_ns() - start_ns;
}

uint64_t probe_ns(int cpu) {
    cpu_set_t before, only;
    uint64_t passes_ns[PASSES];
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    if (sched_getaffinity(0, sizeof before, &before) || sched_setaffinity(0, sizeof only, &only)) return 0;
    for (int pass = 0; pass < PASSES; pass++) passes_ns[pass] = pass_ns();
    sched_setaffinity(0, sizeof before, &before);
    return median_ns(passes_ns, PASSES);
}
