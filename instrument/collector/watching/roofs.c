/* The loops by which tb_itt/_capture/roof_test.py measures what a core can do at best. */
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "../itt_abi.h"

/* So much work lies between two looks at the clock. */
#define ROUNDS 4096
#define STRETCH_BYTES (1 << 20)

#define LOOPS(bits, isa)                                                                     \
    typedef float vector_##bits __attribute__((vector_size(bits / 8)));                      \
    /* Enough independent sums to hide the latency of two pipelines. Gives the operations. */ \
    __attribute__((target(isa))) static double multiply_add_##bits(void) {                   \
        vector_##bits sums[12] = {0}, factor = (vector_##bits){0} + 0.5f;                    \
        for (size_t round = 0; round < ROUNDS; round++) {                                    \
            _Pragma("GCC unroll 12") for (int i = 0; i < 12; i++) {                          \
                sums[i] = sums[i] * factor + factor;                                         \
                __asm__ volatile("" : "+x"(sums[i]));                                        \
            }                                                                                \
        }                                                                                    \
        return 2.0 * 12 * (bits / 32) * ROUNDS;                                              \
    }                                                                                        \
    __attribute__((target(isa))) static void add_##bits(void *to, void *from, size_t bytes) { \
        vector_##bits *sums = to, *terms = from;                                             \
        _Pragma("GCC unroll 4") for (size_t i = 0; i < bytes / sizeof *sums; i++) sums[i] += terms[i]; \
    }

LOOPS(512, "avx512f")
LOOPS(256, "avx2,fma")
LOOPS(128, "sse2")

struct loops {
    double (*multiply_add)(void);
    void (*add)(void *, void *, size_t);
};

static struct loops widest_loops(void) {
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512f")) return (struct loops){multiply_add_512, add_512};
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return (struct loops){multiply_add_256, add_256};
    return (struct loops){multiply_add_128, add_128};
}

static int64_t now_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Adds a buffer's second half to its first, going on from `place` and round again. Gives the bytes read and written. */
static double stream(struct loops loops, char *buffer, size_t half, size_t *place) {
    size_t done = 0;
    while (done < STRETCH_BYTES) {
        size_t bytes = half - *place < STRETCH_BYTES ? half - *place : STRETCH_BYTES;
        loops.add(buffer + *place, buffer + half + *place, bytes);
        *place = (*place + bytes) % half;
        done += bytes;
    }
    return 3.0 * (double)done;
}

/* Works through slots of the monotonic clock, so that all threads do the same thing at once without waiting for one
 * another. In slot i it streams over bytes[i] of the buffer, or multiplies if that is 0. */
EXPORT void tbitt_work_in_slots(char *buffer, const size_t *bytes, size_t slots, int64_t start_ns, int64_t slot_ns,
                                double *amounts, int64_t *cpu_ns) {
    struct loops loops = widest_loops();
    size_t place = 0;
    for (size_t i = 0; i < slots; i++) {
        if (i && bytes[i] != bytes[i - 1]) place = 0;
        int64_t before_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
        while (now_ns(CLOCK_MONOTONIC) < start_ns + (int64_t)(i + 1) * slot_ns)
            amounts[i] += bytes[i] ? stream(loops, buffer, bytes[i] / 2, &place) : loops.multiply_add();
        cpu_ns[i] = now_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    }
}
