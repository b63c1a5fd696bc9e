/* A file of records that one thread appends to through a moving window.
 *
 * What is stored in a shared mapping survives SIGKILL with no flush. Disk space is allocated before it is
 * touched, so a full disk is an error code and not SIGBUS. No descriptor stays open. */
#pragma once

#include "capture.h"

#define WINDOW_BYTES (1u << 20)

struct stream {
    const char *name, *magic;
    size_t words; /* In a record. */
    char *path;   /* NULL until the first record. */
    struct stream_header *header;
    char *window;
    uint64_t window_offset;
    uint64_t file_bytes;
    _Atomic uint64_t count;
};

RARE bool stream_grow(struct stream *stream, uint64_t records);
RARE bool stream_move_window(struct stream *stream, uint64_t offset);
/* Replaces a record that readers may have seen. */
void stream_rewrite(struct stream *stream, uint64_t position, uint64_t *words);
/* Cuts off the space that was not used. Only the stream's own thread may: another could be writing there. */
void stream_trim(struct stream *stream);
/* Forgets the file without touching it, as a forked child must. */
void stream_abandon(struct stream *stream);

static inline uint64_t stream_offset(const struct stream *stream, uint64_t position) {
    return sizeof(struct stream_header) + position * stream->words * sizeof(uint64_t);
}

/* Makes sure that this many more records can be appended. */
static inline bool stream_reserve(struct stream *stream, uint64_t records) {
    return stream_offset(stream, stream->count + records) <= stream->file_bytes || stream_grow(stream, records);
}

/* Stores a record in space that has been reserved. */
static inline bool stream_store(struct stream *stream, uint64_t position, const uint64_t *words, size_t count) {
    uint64_t offset = stream_offset(stream, position);
    bool mapped = stream->window && offset - stream->window_offset < WINDOW_BYTES;
    if (!mapped && !stream_move_window(stream, offset)) return false;
    uint64_t *record = (uint64_t *)(stream->window + (offset - stream->window_offset));
    for (size_t i = 0; i + 1 < count; i++) record[i] = words[i];
    record[count - 1] = sealed(words, count, position);
    return true;
}

static inline bool stream_append(struct stream *stream, const uint64_t *words, size_t count) {
    uint64_t position = stream->count;
    if (!stream_store(stream, position, words, count)) return false;
    atomic_store_explicit(&stream->count, position + 1, memory_order_relaxed);
    return true;
}

/* Lets readers see what has been appended. */
static inline void stream_publish(struct stream *stream) {
    uint64_t count = stream->count;
    atomic_store_explicit(&stream->header->count, sealed(&count, 1, 0), memory_order_release);
}
