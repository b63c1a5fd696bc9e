#include "code_map.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../labels.h"

/* Code that nobody announced, such as FBGEMM's, is kept in pieces, each with a run-up for the decoder. */
enum { PIECE_BYTES = 256, RUN_UP_BYTES = 96, MOST_PIECES = 4096 };

struct code {
    uint64_t start, end;
    uint64_t base; /* Offsets count from here. */
    struct text *name;
    struct text *build_id; /* NULL for generated code. */
    struct label *label;
    uint32_t generation; /* Of the capture that has the label. */
};

/* In order of address, and without overlaps. */
static struct code *codes;
static size_t count, capacity, pieces;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void code_map_lock(void) { pthread_mutex_lock(&lock); }
void code_map_unlock(void) { pthread_mutex_unlock(&lock); }

static size_t first_ending_after(uint64_t address) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (codes[middle].end <= address) low = middle + 1;
        else high = middle;
    }
    return low;
}

/* What lay at its addresses before has been freed. */
static void insert(struct code code) {
    if (count == capacity) {
        struct code *grown = realloc(codes, (capacity * 2 + 256) * sizeof *codes);
        if (grown) codes = grown, capacity = capacity * 2 + 256;
    }
    if (count < capacity && code.name && code.start < code.end) {
        size_t first = first_ending_after(code.start), stop = first;
        while (stop < count && codes[stop].start < code.end) stop++;
        memmove(codes + first + 1, codes + stop, (count - stop) * sizeof *codes);
        codes[first] = code;
        count += first + 1 - stop;
    }
}

static void add(struct code code) {
    code_map_lock();
    insert(code);
    code_map_unlock();
}

static struct text *build_id_of(const struct dl_phdr_info *library) {
    char hex[129] = "";
    for (const ElfW(Phdr) *segment = library->dlpi_phdr; segment < library->dlpi_phdr + library->dlpi_phnum; segment++) {
        if (segment->p_type != PT_NOTE) continue;
        const unsigned char *at = (const unsigned char *)(library->dlpi_addr + segment->p_vaddr);
        for (const unsigned char *end = at + segment->p_memsz; at + sizeof(ElfW(Nhdr)) <= end;) {
            const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
            const unsigned char *content = at + sizeof *note + (note->n_namesz + 3ul) / 4 * 4;
            at = content + (note->n_descsz + 3ul) / 4 * 4;
            if (at > end || note->n_type != NT_GNU_BUILD_ID || note->n_namesz != 4 || memcmp(note + 1, "GNU", 4)) continue;
            for (size_t i = 0; i < note->n_descsz && i < 64; i++) sprintf(hex + 2 * i, "%02x", content[i]);
        }
    }
    return text_of(hex);
}

static int add_library(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)size, (void)unused;
    char path[PATH_MAX];
    const char *name = library->dlpi_name[0] ? library->dlpi_name : "/proc/self/exe";
    struct code code = {.base = library->dlpi_addr, .build_id = build_id_of(library)};
    code.name = text_of(realpath(name, path) ? path : name);
    for (const ElfW(Phdr) *segment = library->dlpi_phdr; segment < library->dlpi_phdr + library->dlpi_phnum; segment++) {
        code.start = code.base + segment->p_vaddr;
        code.end = code.start + segment->p_memsz;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && code.build_id) add(code);
    }
    return 0;
}

static int read_loads(struct dl_phdr_info *library, size_t size, void *loads) {
    (void)size;
    *(unsigned long long *)loads = library->dlpi_adds;
    return 1;
}

void code_map_refresh(void) {
    static unsigned long long known;
    unsigned long long loads = 0;
    dl_iterate_phdr(read_loads, &loads);
    if (loads != known) dl_iterate_phdr(add_library, NULL);
    known = loads;
}

/* Appends a kernel to the file `code`, and describes where. If it has been freed, `write` fails and does not fault. */
static struct text *keep_bytes(const struct code *kernel) {
    char path[PATH_MAX], place[48] = "";
    size_t size = kernel->end - kernel->base;
    capture_lock();
    int fd = capture_is_open() && capture_path(path, "code") ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666) : -1;
    capture_unlock();
    if (fd >= 0) {
        long offset = lseek(fd, 0, SEEK_END);
        bool affordable = (size_t)offset + size < capture.control->max_bytes / 32 && capture_reserve(size);
        if (affordable && write(fd, (const void *)kernel->base, size) == (ssize_t)size) sprintf(place, "%ld %zu", offset, size);
        close(fd);
    }
    return text_of(place);
}

/* Around an address that lies before `codes[index]`, in no known code. */
static void add_piece(uint64_t address, size_t index) {
    struct code piece = {.start = address / PIECE_BYTES * PIECE_BYTES, .name = text_of("")};
    piece.end = piece.start + PIECE_BYTES;
    if (index && codes[index - 1].end > piece.start) piece.start = codes[index - 1].end;
    if (index < count && codes[index].start < piece.end) piece.end = codes[index].start;
    piece.base = piece.start - RUN_UP_BYTES; /* If that is not mapped, the piece is not decoded. */
    insert(piece);
    pieces++;
}

uint64_t code_map_place(uint64_t address) {
    uint64_t place = (uint64_t)NO_CODE << 32;
    uint32_t id;
    code_map_lock();
    size_t index = first_ending_after(address);
    if ((index == count || codes[index].start > address) && pieces < MOST_PIECES) add_piece(address, index);
    if (index < count && codes[index].start <= address) {
        struct code *code = &codes[index];
        if (code->generation != capture.generation) {
            code->generation = capture.generation;
            struct text *kind = text_of(code->build_id ? "library" : code->base < code->start ? "piece" : "kernel");
            code->label = label_of(CODE, kind, code->name, code->build_id ? code->build_id : keep_bytes(code));
        }
        if (label_id(code->label, &id)) place = (uint64_t)id << 32 | (uint32_t)(address - code->base);
    }
    code_map_unlock();
    return place;
}

/* oneDNN tells the library that INTEL_JIT_PROFILER64 names of each kernel that it generates, through these two. */

enum { AGENT_IS_SAMPLING = 1, METHOD_LOADED = 13, METHOD_LOADED_V2 = 21, METHOD_LOADED_V3 = 22 };

/* The three versions of the event start alike. */
struct jit_method {
    unsigned id;
    const char *name;
    uint64_t address;
    unsigned size;
};

EXPORT unsigned Initialize(void) { return AGENT_IS_SAMPLING; }

EXPORT unsigned NotifyEvent(unsigned event, const struct jit_method *method) {
    if (method && (event == METHOD_LOADED || event == METHOD_LOADED_V2 || event == METHOD_LOADED_V3)) {
        uint64_t start = method->address;
        add((struct code){.start = start, .end = start + method->size, .base = start, .name = text_of(method->name)});
    }
    return 1;
}
