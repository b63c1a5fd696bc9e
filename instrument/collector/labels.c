#include "labels.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BUCKET_BITS 15
#define POOL_BYTES (256u << 10)

static struct text *_Atomic buckets[1 << BUCKET_BITS];
static _Alignas(16) char pool[POOL_BYTES];

/* Zeroed. The first few thousand lie together, each name before its label, so that an op reads few pages. */
static void *allocate(size_t bytes) {
    static _Atomic size_t used;
    size_t room = (bytes + 15) / 16 * 16, end = used += room;
    return end <= POOL_BYTES ? pool + end - room : calloc(1, bytes);
}

static void give_back(void *block) {
    if ((uintptr_t)block - (uintptr_t)pool >= POOL_BYTES) free(block);
}

/* Eight bytes at a time, because torch looks up every op's name and oneDNN every description. */
static uint64_t hash_of(const char *chars, size_t length) {
    const uint64_t multiplier = 0x9E3779B97F4A7C15u;
    uint64_t hash = length, word;
    for (; length >= 8; chars += 8, length -= 8) {
        memcpy(&word, chars, 8);
        hash = (hash ^ hash >> 32 ^ word) * multiplier;
    }
    for (word = 0; length--;) word = word << 8 | (unsigned char)chars[length];
    return (hash ^ hash >> 32 ^ word) * multiplier;
}

struct text *text_of(const char *chars) {
    if (!chars) chars = "";
    size_t length = strlen(chars);
    uint64_t hash = hash_of(chars, length);
    struct text *_Atomic *bucket = &buckets[hash >> (64 - BUCKET_BITS)];
    for (;;) {
        struct text *head = *bucket;
        for (struct text *text = head; text; text = text->next)
            if (text->hash == hash && !strcmp(text->chars, chars)) return text;

        struct text *text = allocate(sizeof *text + length + 1);
        if (!text) return NULL;
        memcpy(text->chars, chars, length);
        text->as_string.text = text->as_domain.name = text->chars;
        text->as_string.ours = text->as_domain.ours = text;
        text->as_domain.enabled = 1;
        text->hash = hash;
        text->next = head;
        if (atomic_compare_exchange_strong(bucket, &head, text)) return text;
        give_back(text);
    }
}

struct text *adopt_handle(struct text *_Atomic *ours, const char *chars) {
    return ours ? *ours = text_of(chars) : text_of(chars);
}

static void classify(struct label *label) {
    const char *domain = label->domain->chars;
    if (!strcmp(domain, "PyTorch")) {
        label->detail = strstr(label->name->chars, "::") ? DETAIL : TORCH_SCOPE;
        label->is_torch = true;
        label->is_probe = !strcmp(label->name->chars, "tb_itt::probe");
        label->is_backward = !strncmp(label->name->chars, "autograd::engine::", 18);
    } else if (!strncmp(domain, "dnnl::", 6)) {
        label->detail = PRIMITIVE;
    } else if (!strcmp(domain, "tb_itt.module")) {
        label->detail = DETAIL;
        label->firmness = 1;
    } else if (!strcmp(domain, "tb_itt.epoch") || !strcmp(domain, "tb_itt.step") || !strcmp(domain, "tb_itt.wait")) {
        label->firmness = 2;
        label->is_wait = !strcmp(domain, "tb_itt.wait");
    } else if (!strcmp(domain, "tb_itt.loader")) {
        label->detail = DETAIL;
    } else if (!strcmp(domain, "tb_itt.overhead")) {
        label->hides_detail = true; /* The compiler runs ops too, which are not the model's. */
    }
}

struct label *label_of(enum label_kind kind, struct text *domain, struct text *name, struct text *description) {
    if (!domain || !name) return NULL;
    struct label *_Atomic *list = &(description ? description : name)->labels;
    for (;;) {
        struct label *head = *list;
        for (struct label *label = head; label; label = label->next)
            if (label->domain == domain && label->kind == kind && label->name == name &&
                label->description == description)
                return label;

        struct label *label = allocate(sizeof *label);
        if (!label) return NULL;
        *label = (struct label){.kind = kind, .domain = domain, .name = name, .description = description, .next = head};
        classify(label);
        if (atomic_compare_exchange_strong(list, &head, label)) return label;
        give_back(label);
    }
}

static uint32_t crc32_of(const char *bytes, size_t length) {
    uint32_t crc = ~0u;
    while (length--) {
        crc ^= (unsigned char)*bytes++;
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
    }
    return ~crc;
}

static void print_json_string(FILE *line, const struct text *text) {
    fputs(",\"", line);
    for (const char *c = text ? text->chars : ""; *c; c++) {
        if ((unsigned char)*c < ' ' || *c == '"' || *c == '\\') fprintf(line, "\\u%04x", *c);
        else fputc(*c, line);
    }
    fputc('"', line);
}

/* The line `crc [id,"kind","domain","name","description"]`, which the caller frees. */
static char *line_of(const struct label *label, uint32_t id, size_t *length) {
    static const char *const kinds[] = {"task",    "marker",  "event", "frame", "region",
                                        "counter", "reading", "span",  "note",  "code"};
    char *chars = NULL, crc[9];
    FILE *line = open_memstream(&chars, length);
    if (!line) return NULL;
    fprintf(line, "00000000 [%u,\"%s\"", id, kinds[label->kind]);
    print_json_string(line, label->domain);
    print_json_string(line, label->name);
    print_json_string(line, label->description);
    fputs("]\n", line);
    if (fclose(line) || !chars) return NULL;
    snprintf(crc, sizeof crc, "%08x", crc32_of(chars + 9, *length - 10));
    return memcpy(chars, crc, 8);
}

static bool append_line(const char *line, size_t length) {
    char path[PATH_MAX];
    if (!capture_reserve(length) || !capture_path(path, "labels")) return false;
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    errno = fd < 0 ? errno : ENOSPC; /* A short write sets none. */
    bool written = fd >= 0 && write(fd, line, length) == (ssize_t)length;
    if (!written) capture_fail(errno);
    if (fd >= 0) close(fd);
    return written;
}

bool label_publish(struct label *label) {
    static uint32_t generation, next_id;
    int callers_errno = errno;
    capture_lock();
    if (generation != capture.generation) {
        generation = capture.generation;
        next_id = 0;
    }
    if (label->stamp >> 32 != generation && !capture.stopped) {
        size_t length;
        char *line = line_of(label, next_id, &length);
        if (!line) capture_fail(ENOMEM);
        else if (append_line(line, length)) label->stamp = (uint64_t)generation << 32 | next_id++;
        free(line);
    }
    bool published = label->stamp >> 32 == generation;
    capture_unlock();
    errno = callers_errno;
    return published;
}
