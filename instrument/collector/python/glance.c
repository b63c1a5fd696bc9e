#include "glance.h"

#include "../itt_abi.h"
#include "builtins.h"
#include "interpreter.h"
#include "peek.h"

#define MOST_WATCHED 8
#define CELL_CONTENT 16
/* Python 3.14 keeps a tag in the lowest bits. */
#define UNTAGGED (~(uint64_t)3)

static struct interpreter python;
static size_t watched_count;
/* A local variable has a code object and a slot. A global one has a dictionary and a key. */
static struct variable {
    uint64_t code, slot;
    object *dictionary, *key;
} watched[MOST_WATCHED];
static uint64_t last_values[MOST_WATCHED];

static uint64_t word(uint64_t address, int64_t offset) { return word_at((const unsigned char *)address, offset); }

static uint64_t local_value(uint64_t frame, uint64_t slot) {
    uint64_t value = word(frame, python.frame_variables + 8 * (int64_t)slot) & UNTAGGED;
    return value && word(value, OBJECT_TYPE) == python.cell_type ? word(value, CELL_CONTENT) : value;
}

static uint64_t mixed(uint64_t digest, uint64_t value) { return (digest ^ digest >> 32 ^ value) * 0x9E3779B97F4A7C15u; }

uint64_t glance_at_stack(void) {
    uint64_t digest = 0, changed = 0, values[MOST_WATCHED] = {0};
    uint64_t frame = word((uint64_t)python_api.thread_state(), python.thread_frame);
    if (python.cframe_frame >= 0) frame = word(frame, python.cframe_frame);
    for (; frame; frame = word(frame, python.frame_previous)) {
        const unsigned char *bytes = (const unsigned char *)frame;
        if (python.frame_owner >= 0 && bytes[python.frame_owner] >= OWNED_BY_C) continue;
        uint64_t code = word(frame, python.frame_code) & UNTAGGED;
        /* The low half of a pointer to the instruction, or else its index. */
        digest = mixed(mixed(digest, code), (uint32_t)int_at(bytes, python.frame_instruction));
        for (size_t i = 0; i < watched_count; i++)
            if (watched[i].code == code && !values[i]) values[i] = local_value(frame, watched[i].slot);
    }
    for (size_t i = 0; i < watched_count; i++) {
        if (watched[i].dictionary) values[i] = (uint64_t)python_api.dictionary_item(watched[i].dictionary, watched[i].key);
        changed |= (uint64_t)(values[i] != last_values[i]) << i;
        last_values[i] = values[i];
    }
    return mixed(digest, changed) >> 3 << 1 | (changed & 1);
}

/* The caller keeps the objects alive. */
EXPORT void tbitt_watch_variables(const struct interpreter *layout, const struct variable *variables, size_t count) {
    python = *layout;
    for (watched_count = 0; watched_count < count && watched_count < MOST_WATCHED; watched_count++)
        watched[watched_count] = variables[watched_count];
}
