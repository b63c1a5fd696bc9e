/* The capture format, which docs/capture-format.md describes. All numbers are little-endian.
 *
 * A stream file is a header and then records of one size. The top 16 bits of a record's last word are its
 * check, so that a reader can tell a damaged record from a whole one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define TASKS_MAGIC "TBITTtsk"
#define SIDE_MAGIC "TBITTsid"
#define SAMPLES_MAGIC "TBITTsmp"
#define STACKS_MAGIC "TBITTstk"
#define MEMORY_MAGIC "TBITTmem"
#define LOAD_MAGIC "TBITTlod"

struct stream_header {
    char magic[8];
    _Atomic uint64_t count; /* Sealed like a record of one word. Records past it are not yet whole. */
    uint64_t reserved[2];
};

/* A task record: the time, then label | depth << 32. The depth is that of the thread after the record. */
#define TASK_WORDS 2
#define LABEL_END 0xFFFFFFFFu
#define LABEL_VOID 0xFFFFFFFEu /* Either edge of a task that was moved to the side stream. */

/* A side record: the time, a value, a second that is mostly 0, then label | kind << 32. */
#define SIDE_WORDS 4

enum side_kind {
    SIDE_BEGIN = 1,   /* The value is a key, shared with the end. */
    SIDE_END,
    SIDE_SPAN,        /* The value is the end time. */
    SIDE_VALUE,       /* The value is a double: of a counter, or of a reading for the current step. */
    SIDE_THREAD_NAME,
    SIDE_PAUSE,
    SIDE_RESUME,
    SIDE_IGNORED,     /* The label names an ITT call that could not be recorded as it was meant. */
    SIDE_PYTHON_THREAD, /* The value is its ID, and the label its name. */
    SIDE_READINGS,      /* Both values are four floats, NaN where unknown. The label has their keys, with spaces. */
};

/* A sample record: the time, two values, then the sampled thread's ID | kind << 32. */
#define SAMPLE_WORDS 4

enum sample_kind {
    SAMPLE_USER = 1,    /* A code label << 32 | an offset into it, and the CPU time that the sample stands for. */
    SAMPLE_KERNEL,      /* The second value is that time. */
    SAMPLE_UNSEEN,      /* The same, in either mode: the counters were in another's hands, or it had no ring. */
    SAMPLE_THREAD_NAME, /* The first value is a label. */
    SAMPLE_CREATOR,     /* The first value is the thread that started this one. */
    SAMPLE_LOST,
    SAMPLE_REFUSED,     /* The first value is the errno. */
    SAMPLE_COUNTS = 16, /* Plus n: counters 2n and 2n + 1, for the thread's last SAMPLE_USER. */
};

/* A memory record: the time, four 32-bit sizes in KiB, then a process's ID | kind << 32. Data is all but files' pages. */
#define MEMORY_WORDS 4
#define UNKNOWN_KIB UINT32_MAX

enum memory_kind {
    MEMORY_OWN = 1, /* Resident data, resident files, swapped data, and the most that was resident since the last. */
    MEMORY_SHARES,  /* Resident data, resident files, proportional data and private data. A census has one time. */
    MEMORY_BIRTH,   /* A descendant was first seen. */
    MEMORY_DEATH,
};

/* A load record: the time, two values, then a number | kind << 32. Those of one reading have the same time. */
#define LOAD_WORDS 4

enum load_kind {
    LOAD_ROOT = 1,  /* The number is a process. It and all that descend from it are the program. */
    LOAD_ANCESTOR,  /* The number is a process from which the root descends. */
    LOAD_PROGRAM,   /* Its CPU time so far, and a bit for each usable CPU modulo 64. The number counts busy processes. */
    LOAD_CPUS,      /* The usable CPUs' time so far in any process, and stolen. The number is 0 if that is not told. */
    LOAD_THROTTLED, /* The time for which the control group has been throttled, summed over CPUs. */
    LOAD_PROBE,     /* Its mean and its least time since the last reading. The number is its version. */
};

/* A stack record: three values, then an ID | kind << 32. Texts, functions and frames share one series of IDs. */
#define STACK_WORDS 4

enum stack_kind {
    STACK_TEXT = 1,    /* An offset into the text, and its next 16 bytes. It ends with a zero. */
    STACK_FUNCTION,    /* Its first line, and the texts of its name and its file. */
    STACK_FRAME,       /* Its line, its caller's frame and its function. */
    STACK_COLLECTED,   /* The time, and the nanoseconds and number of garbage collections. The ID is a thread's. */
    STACK_SAMPLE = 16, /* Plus the state: the time, the wall time before it, and CPU microseconds << 24 | a frame. */
    STACK_SAMPLE_COLLECTING = 32,
};

enum { FRAME_NONE, FRAME_TORN, FRAME_NO_ROOM, FRAME_TOO_DEEP, FIRST_NAME };
enum thread_state { STATE_UNKNOWN, STATE_RUNNING, STATE_SLEEP, STATE_IO, STATE_LOCK, STATE_GIL, STATE_BLOCKED };

/* What thins out, or stops, by the bytes that it has taken itself. */
enum tally { TALLY_SAMPLES, TALLY_STACKS, TALLY_STACK_NAMES, TALLIES };

/* What a capture's process shares with its workers, as the file `control`. */
struct control {
    _Atomic uint32_t open;
    _Atomic uint32_t detail;   /* Whether ops, modules and primitives are recorded now. */
    _Atomic uint32_t problems; /* Bits of `enum problem`. */
    _Atomic uint32_t error;    /* The errno behind PROBLEM_WRITE. */
    _Atomic uint64_t rewrites; /* How often a record that readers could see was changed. */
    _Atomic uint64_t worker_bytes;
    uint64_t max_bytes; /* For the process, and again for its workers together. */
    _Atomic uint64_t worker_tallies[TALLIES];
};

enum problem { PROBLEM_WRITE = 1, PROBLEM_DETAIL_FULL = 2, PROBLEM_FULL = 4 };

/* The last word, with the check that makes all 16-bit parts of the record and its position XOR to a constant. */
static inline uint64_t sealed(const uint64_t *words, size_t count, uint64_t position) {
    uint64_t folded = position;
    for (size_t i = 0; i < count; i++) folded ^= words[i];
    folded ^= folded >> 32;
    folded ^= folded >> 16;
    return words[count - 1] | (folded ^ 0xA55A) << 48;
}
