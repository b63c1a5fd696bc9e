/* The two loops by which tb_itt/_roofs.py measures what a core can do at best. */
#include <stddef.h>

#include "itt_abi.h"

/* Enough independent sums to hide the latency of two pipelines. Gives the operations done. */
#define MULTIPLY_ADD(name, isa, lanes)                                             \
    __attribute__((target(isa))) static double name(size_t rounds) {               \
        typedef float vector __attribute__((vector_size(lanes * sizeof(float))));  \
        vector sums[12] = {0}, factor = (vector){0} + 0.5f;                        \
        for (size_t round = 0; round < rounds; round++) {                          \
            _Pragma("GCC unroll 12") for (int i = 0; i < 12; i++) {                \
                sums[i] = sums[i] * factor + factor;                               \
                __asm__ volatile("" : "+x"(sums[i]));                              \
            }                                                                      \
        }                                                                          \
        return 2.0 * 12 * lanes * (double)rounds;                                  \
    }

MULTIPLY_ADD(multiply_add_512, "avx512f", 16)
MULTIPLY_ADD(multiply_add_256, "avx2,fma", 8)
MULTIPLY_ADD(multiply_add_128, "sse2", 4)

EXPORT double tbitt_multiply_add(size_t rounds) {
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512f")) return multiply_add_512(rounds);
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? multiply_add_256(rounds) : multiply_add_128(rounds);
}

/* Reads two halves of a buffer and writes one, as an addition in place does. Gives the bytes moved. */
EXPORT double tbitt_stream(void *buffer, size_t bytes) {
    typedef float vector __attribute__((vector_size(16)));
    size_t count = bytes / 2 / sizeof(vector);
    vector *sums = buffer, *terms = sums + count;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) sums[i] += terms[i];
    return 1.5 * (double)bytes;
}
