#include "frames.h"

#define THREAD_BYTES 184
#define PAGE_BYTES 4096u
#define MOST_FRAME_BYTES 104
#define WINDOWS 3

/* Callers mostly lie just below, so one read gives many frames, all of the same moment. */
struct windows {
    struct piece pieces[WINDOWS];
    unsigned char bytes[WINDOWS][PAGE_BYTES + MOST_FRAME_BYTES];
    size_t turn;
};

static const unsigned char *frame_at(struct windows *windows, uint64_t address, size_t frame_bytes) {
    for (size_t i = 0; i < WINDOWS; i++) {
        struct piece piece = windows->pieces[i];
        if (piece.bytes && address - piece.address <= piece.bytes - frame_bytes) return windows->bytes[i] + (address - piece.address);
    }
    size_t slot = windows->turn++ % WINDOWS, offset = address % PAGE_BYTES;
    windows->pieces[slot] = (struct piece){address - offset, offset + frame_bytes};
    return peek_pieces(&windows->pieces[slot], 1, windows->bytes[slot]) ? windows->bytes[slot] + offset : NULL;
}

bool python_thread_at(const struct interpreter *python, uint64_t state, struct python_thread *thread) {
    unsigned char bytes[THREAD_BYTES];
    if (!state || !peek(state, sizeof bytes, bytes)) return false;
    *thread = (struct python_thread){state, word_at(bytes, python->thread_id), word_at(bytes, THREAD_NEXT)};
    return true;
}

bool walk_frames(const struct interpreter *python, uint64_t state, struct walk *walk) {
    struct windows windows;
    uint64_t address;
    bool has_owner = python->frame_owner >= 0;
    size_t frame_bytes = has_owner ? (size_t)python->frame_owner + 1 : MOST_FRAME_BYTES;
    memset(windows.pieces, 0, sizeof windows.pieces);
    windows.turn = walk->depth = walk->root = 0;
    if (!peek(state + python->thread_frame, sizeof address, &address)) return false;
    if (python->cframe_frame >= 0 && !peek(address + python->cframe_frame, sizeof address, &address)) return false;

    for (size_t steps = 0; address; steps++) {
        if (walk->depth == MOST_FRAMES) return walk->root = 0, true;
        const unsigned char *frame = steps < 3 * MOST_FRAMES ? frame_at(&windows, address, frame_bytes) : NULL;
        if (!frame) return false;
        if (!has_owner || frame[python->frame_owner] < OWNED_BY_C) {
            /* Python 3.14 keeps a tag in the lowest bits. */
            uint64_t code = word_at(frame, python->frame_code) & ~(uint64_t)3;
            int64_t instruction = python->code_instructions < 0
                                      ? int_at(frame, python->frame_instruction)
                                      : (int64_t)(word_at(frame, python->frame_instruction) - code - python->code_instructions) / 2;
            walk->frames[walk->depth++] = (struct frame){code, instruction};
            walk->root = address;
        }
        address = word_at(frame, python->frame_previous);
    }
    return true;
}

struct code_object *frame_code(struct code_objects *codes, const struct interpreter *python, struct frame frame) {
    struct code_object *code = code_object_at(codes, python, frame.code);
    return code && frame.instruction >= -1 && frame.instruction <= code->instructions ? code : NULL;
}
