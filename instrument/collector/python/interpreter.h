/* Where CPython keeps what a stack is made of. tb_itt/_backends/interpreter.py fills this in. */
#pragma once

#include <stdint.h>

/* In every version that is known. */
#define OBJECT_TYPE 8
#define OBJECT_SIZE 16
#define THREAD_NEXT 8
#define GIL_HOLDER 8
#define GIL_LOCKED 16
#define GIL_BYTES 208
/* From this owner on, a frame marks where C called Python, and has no code of the program's. */
#define OWNED_BY_C 3

struct interpreter {
    /* Addresses. That of the GIL is 0 if it is not known. */
    uint64_t first_thread, gil, code_type, str_type, cell_type;
    /* Offsets, of which those that a version lacks are -1. */
    int64_t thread_id, thread_frame, cframe_frame;
    int64_t frame_previous, frame_code, frame_instruction, frame_owner, frame_variables;
    int64_t code_name, code_file, code_first_line, code_lines, code_instructions;
    int64_t ascii_chars, compact_chars;
};
