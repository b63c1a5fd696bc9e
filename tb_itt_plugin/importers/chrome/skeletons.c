/* Finds which events of a trace are the same text but for their times and ids: their skeleton.
 *
 * This checks only the numbers that it takes out. The caller decodes one event of each skeleton, and if that one
 * is valid JSON, they all are.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define SLOTS 4096
#define ABSENT (-1)
#define MAX_US 4500000000000000
#define IS(text, word) ((text).length == sizeof(word) - 1 && !memcmp((text).start, word, sizeof(word) - 1))

struct event {
    int64_t start, stop, skeleton, time_ns, duration_ns, sequence;
};

struct text {
    const char *start;
    size_t length;
};

struct scan {
    const char *at, *end;
    const char *copied; /* Up to here, the event is in `skeleton`. */
    char *skeleton;
    const char *ids; /* Keys of args, each after its length, and then a length of 0. */
};

static bool is_digit(const struct scan *scan) { return scan->at < scan->end && *scan->at >= '0' && *scan->at <= '9'; }

static bool take(struct scan *scan, char wanted) {
    if (scan->at == scan->end || *scan->at != wanted) return false;
    scan->at++;
    return true;
}

static void skip_space(struct scan *scan) {
    while (take(scan, ' ') || take(scan, '\n') || take(scan, '\r') || take(scan, '\t')) {}
}

static void copy(struct scan *scan) {
    memcpy(scan->skeleton, scan->copied, (size_t)(scan->at - scan->copied));
    scan->skeleton += scan->at - scan->copied;
}

/* A whole number, or microseconds as nanoseconds. Any other spelling is left to the caller's decoder. */
static bool take_out(struct scan *scan, bool is_time, int64_t *result) {
    copy(scan);
    *scan->skeleton++ = '0';
    const char *first = scan->at;
    int64_t value = 0;
    while (is_digit(scan) && scan->at - first < 18) value = value * 10 + (*scan->at++ - '0');
    if (*first == '0' && scan->at - first > 1) return false;
    if (is_time) {
        if (value >= MAX_US) return false;
        value *= 1000;
        if (take(scan, '.')) {
            if (!is_digit(scan)) return false;
            for (int unit = 100; unit && is_digit(scan); unit /= 10) value += unit * (*scan->at++ - '0');
        }
    }
    *result = value;
    scan->copied = scan->at;
    return !is_digit(scan) && !take(scan, '.') && !take(scan, 'e') && !take(scan, 'E');
}

static bool is_id(const char *ids, struct text key) {
    for (; *ids; ids += *ids + 1)
        if ((size_t)*ids == key.length && !memcmp(ids + 1, key.start, key.length)) return true;
    return false;
}

/* From after its opening quote. */
static struct text take_string(struct scan *scan) {
    const char *start = scan->at, *quote;
    while ((quote = memchr(scan->at, '"', (size_t)(scan->end - scan->at)))) {
        const char *escapes = quote;
        while (escapes[-1] == '\\') escapes--;
        scan->at = quote + 1;
        if ((quote - escapes) % 2 == 0) return (struct text){start, (size_t)(quote - start)};
    }
    scan->at = scan->end;
    return (struct text){start, 0};
}

/* From after its opening brace. */
static bool take_event(struct scan *scan, struct event *event) {
    bool in_args = false;
    for (size_t depth = 1; scan->at < scan->end;) {
        char letter = *scan->at++;
        if (letter != '"') {
            depth += letter == '{' || letter == '[';
            depth -= letter == '}' || letter == ']';
            if (!depth) return true;
            continue;
        }
        struct text key = take_string(scan);
        skip_space(scan);
        if (!take(scan, ':')) continue;
        skip_space(scan);
        int64_t unused, *number = NULL;
        bool is_time = false;
        if (depth == 1) {
            in_args = IS(key, "args");
            number = IS(key, "ts") ? &event->time_ns : IS(key, "dur") ? &event->duration_ns : NULL;
            is_time = number;
            if (IS(key, "id")) number = &unused;
        } else if (depth == 2 && in_args) {
            number = IS(key, "Sequence number") ? &event->sequence : is_id(scan->ids, key) ? &unused : NULL;
        }
        if (number) *number = ABSENT;
        if (number && is_digit(scan) && !take_out(scan, is_time, number)) return false;
    }
    return false;
}

static size_t hash_of(struct text text) {
    uint64_t hash = text.length, word;
    for (size_t at = 0; at + sizeof word <= text.length; at += sizeof word) {
        memcpy(&word, text.start + at, sizeof word);
        hash = (hash ^ word ^ hash >> 29) * 0x9E3779B97F4A7C15u;
    }
    return (size_t)(hash >> 40);
}

/* Takes events with commas between them. Skeletons are numbered as they first occur.
 * Gives the number of events, or -1 for anything irregular, more than `room` events, or too many skeletons. */
__attribute__((visibility("default"))) int64_t tbitt_skeletons(const char *data, int64_t start, int64_t stop,
                                                               const char *ids, struct event *events, int64_t room) {
    struct {
        struct text known[SLOTS / 2];
        uint16_t slots[SLOTS]; /* 1 more than a skeleton's number. */
        char skeletons[];
    } *table = malloc(sizeof *table + (size_t)(stop - start));
    if (!table) return -1;
    memset(table->slots, 0, sizeof table->slots);
    struct scan scan = {data + start, data + stop, NULL, table->skeletons, ids};
    int64_t count = 0, result = -1;
    for (uint16_t kinds = 0; count < room && kinds < SLOTS / 2;) {
        skip_space(&scan);
        struct event *event = &events[count++];
        *event = (struct event){scan.at - data, 0, 0, ABSENT, ABSENT, ABSENT};
        char *own = scan.skeleton;
        scan.copied = scan.at;
        if (!take(&scan, '{') || !take_event(&scan, event)) break;
        copy(&scan);
        event->stop = scan.at - data;

        struct text skeleton = {own, (size_t)(scan.skeleton - own)};
        size_t slot = hash_of(skeleton) % SLOTS;
        for (; table->slots[slot]; slot = (slot + 1) % SLOTS) {
            struct text known = table->known[table->slots[slot] - 1];
            if (known.length == skeleton.length && !memcmp(known.start, own, known.length)) break;
        }
        if (table->slots[slot]) {
            scan.skeleton = own;
        } else {
            table->known[kinds] = skeleton;
            table->slots[slot] = ++kinds;
        }
        event->skeleton = table->slots[slot] - 1;

        skip_space(&scan);
        if (scan.at == scan.end) result = count;
        if (!take(&scan, ',')) break;
    }
    free(table);
    return result;
}
