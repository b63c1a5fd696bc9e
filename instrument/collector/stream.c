#include "stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bus_errors.h"

#define MIN_GROWTH_BYTES 1024u
#define FILLED_BYTES (256u << 10)

/* Reports the failure, and gives the instrumented program its errno back. */
static bool finish(int fd, int error, int callers_errno) {
    if (fd >= 0) close(fd);
    if (error) capture_fail(error);
    errno = callers_errno;
    return !error;
}

static void *map(int fd, size_t bytes, uint64_t offset) {
    void *address = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
    return address == MAP_FAILED ? NULL : address;
}

/* The serial number tells apart threads that were given the same ID. */
static bool choose_path(struct stream *stream) {
    static unsigned serial;
    char name[64], path[PATH_MAX];
    capture_lock();
    snprintf(name, sizeof name, "%ld-%u.%s", syscall(SYS_gettid), serial++, stream->name);
    if (capture_is_open() && capture_path(path, name)) stream->path = strdup(path);
    capture_unlock();
    return stream->path;
}

/* Written before the file grows, so that a reader never meets a header of zeros. */
static int write_header(struct stream *stream, int fd) {
    uint64_t none = 0;
    struct stream_header header = {.count = sealed(&none, 1, 0)};
    memcpy(header.magic, stream->magic, sizeof header.magic);
    errno = ENOSPC; /* A short write sets none. */
    if (pwrite(fd, &header, sizeof header, 0) != sizeof header) return errno;
    stream->header = map(fd, sizeof header, 0);
    return stream->header ? 0 : errno;
}

static uint64_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }

/* Growing takes system calls, so files grow fast. But many threads together must leave little of the budget
 * allocated and unused. */
static uint64_t spare_bytes(const struct stream *stream) {
    uint64_t affordable = stream->file_bytes / 16 + capture.control->max_bytes / 1024;
    return smaller(smaller(stream->file_bytes * 3, affordable), WINDOW_BYTES);
}

/* Pages that a write has brought in come in large pieces, and cost a third of those that faults bring in singly. */
static void fill_ahead(int fd, uint64_t offset, uint64_t bytes) {
    static char zeros[FILLED_BYTES];
    for (uint64_t end = offset + bytes; end - offset >= FILLED_BYTES / 4;) {
        ssize_t written = pwrite(fd, zeros, smaller(FILLED_BYTES - offset % FILLED_BYTES, end - offset), (off_t)offset);
        if (written <= 0) return;
        offset += (uint64_t)written;
    }
}

bool stream_grow(struct stream *stream, uint64_t records) {
    int callers_errno = errno;
    catch_bus_errors();
    uint64_t wanted = stream_offset(stream, stream->count + records) + spare_bytes(stream);
    uint64_t growth = (wanted / MIN_GROWTH_BYTES + 1) * MIN_GROWTH_BYTES - stream->file_bytes;
    if (capture.stopped || !capture_reserve(growth) || (!stream->path && !choose_path(stream))) {
        errno = callers_errno;
        return false;
    }

    int fd = open(stream->path, O_RDWR | O_CLOEXEC | (stream->header ? 0 : O_CREAT | O_EXCL), 0666);
    int error = fd < 0 ? errno : stream->header ? 0 : write_header(stream, fd);
    if (!error) {
        do error = posix_fallocate(fd, (off_t)stream->file_bytes, (off_t)growth);
        while (error == EINTR);
    }
    if (!error) fill_ahead(fd, stream->file_bytes, growth), stream->file_bytes += growth;
    else if (fd >= 0 && !stream->header) unlink(stream->path);
    return finish(fd, error, callers_errno);
}

bool stream_move_window(struct stream *stream, uint64_t offset) {
    int callers_errno = errno;
    if (stream->window) munmap(stream->window, WINDOW_BYTES);
    stream->window_offset = offset - offset % WINDOW_BYTES;
    int fd = open(stream->path, O_RDWR | O_CLOEXEC);
    stream->window = fd < 0 ? NULL : map(fd, WINDOW_BYTES, stream->window_offset);
    return finish(fd, stream->window ? 0 : errno, callers_errno);
}

void stream_rewrite(struct stream *stream, uint64_t position, uint64_t *words) {
    if (stream_store(stream, position, words, stream->words)) capture.control->rewrites++;
}

void stream_trim(struct stream *stream) {
    if (stream->header) {
        int callers_errno = errno;
        stream_publish(stream);
        uint64_t used = stream_offset(stream, stream->count);
        if (!truncate(stream->path, (off_t)used)) stream->file_bytes = used;
        errno = callers_errno;
    }
}

void stream_abandon(struct stream *stream) {
    if (stream->window) munmap(stream->window, WINDOW_BYTES);
    if (stream->header) munmap(stream->header, sizeof *stream->header);
    free(stream->path);
    *stream = (struct stream){.name = stream->name, .magic = stream->magic, .words = stream->words};
}
