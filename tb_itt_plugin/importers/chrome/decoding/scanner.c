/* Finds which events of a trace are the same text but for their times and ids: their template.
 *
 * This checks only the numbers that it takes out. The caller decodes one event of each template, and if that one
 * is valid JSON, they all are.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define SLOTS 16384
#define MAX_TEMPLATES (SLOTS / 2)
#define MAX_HOLES 10
#define GUESSES 4
#define ABSENT (-1)
#define MAX_US 4500000000000000
#define IS(text, word) ((text).length == sizeof(word) - 1 && !memcmp((text).start, word, sizeof(word) - 1))

enum field { TIME_NS, DURATION_NS, SEQUENCE, UNUSED_ID, FIELDS, NO_FIELD };

struct event {
    int64_t start, stop, template, numbers[FIELDS];
};

struct text {
    const char *start;
    size_t length;
};

struct template {
    struct text text; /* With a 0 in each hole. */
    int hole_count;
    struct hole {
        uint32_t offset;
        enum field field;
    } holes[MAX_HOLES];
    /* Programs repeat themselves, so these are tried first for the next event. */
    struct template *followers[GUESSES];
    unsigned follower_count;
};

struct table {
    struct template *slots[SLOTS], known[MAX_TEMPLATES];
    size_t count;
    char *free, texts[];
};

struct scan {
    const char *at, *end;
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

/* A whole number, or microseconds as nanoseconds. Any other spelling is left to the caller's decoder. */
static inline bool take_number(struct scan *scan, enum field field, struct event *event) {
    const char *first = scan->at;
    int64_t value = 0;
    while (is_digit(scan) && scan->at - first < 18) value = value * 10 + (*scan->at++ - '0');
    if (scan->at == first || (*first == '0' && scan->at - first > 1)) return false;
    if (field == TIME_NS || field == DURATION_NS) {
        if (value >= MAX_US) return false;
        value *= 1000;
        if (take(scan, '.')) {
            if (!is_digit(scan)) return false;
            for (int unit = 100; unit && is_digit(scan); unit /= 10) value += unit * (*scan->at++ - '0');
        }
    }
    event->numbers[field] = value;
    return !is_digit(scan) && !take(scan, '.') && !take(scan, 'e') && !take(scan, 'E');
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

static enum field field_of_event(struct text key) {
    return IS(key, "ts") ? TIME_NS : IS(key, "dur") ? DURATION_NS : IS(key, "id") ? UNUSED_ID : NO_FIELD;
}

static enum field field_of_args(struct text key, const char *ids) {
    if (IS(key, "Sequence number") || IS(key, "correlation")) return SEQUENCE;
    for (; *ids; ids += *ids + 1)
        if ((size_t)*ids == key.length && !memcmp(ids + 1, key.start, key.length)) return UNUSED_ID;
    return NO_FIELD;
}

static void append(struct template *template, char *room, const char *start, size_t length) {
    memcpy(room + template->text.length, start, length);
    template->text.length += length;
}

/* Writes the template's text into `room`. */
static bool take_any(struct scan *scan, const char *ids, struct event *event, struct template *template, char *room) {
    const char *copied = scan->at;
    bool in_args = false;
    size_t depth = take(scan, '{');
    if (!depth) return false;
    while (depth && scan->at < scan->end) {
        char letter = *scan->at++;
        if (letter != '"') {
            depth += letter == '{' || letter == '[';
            depth -= letter == '}' || letter == ']';
            continue;
        }
        struct text key = take_string(scan);
        skip_space(scan);
        if (!take(scan, ':')) continue;
        skip_space(scan);
        if (depth == 1) in_args = IS(key, "args");
        enum field field =
            depth == 1 ? field_of_event(key) : depth == 2 && in_args ? field_of_args(key, ids) : NO_FIELD;
        if (field == NO_FIELD) continue;
        if (field != UNUSED_ID && event->numbers[field] != ABSENT) return false; /* A repeated key. */
        if (!is_digit(scan)) continue;
        append(template, room, copied, (size_t)(scan->at - copied));
        if (template->hole_count == MAX_HOLES || !take_number(scan, field, event)) return false;
        template->holes[template->hole_count++] = (struct hole){(uint32_t)template->text.length, field};
        append(template, room, "0", 1);
        copied = scan->at;
    }
    append(template, room, copied, (size_t)(scan->at - copied));
    return !depth;
}

/* Changes nothing unless the next event has this template. */
static bool take_as(struct scan *scan, const struct template *template, struct event *event) {
    struct scan trial = *scan;
    struct event own = *event;
    size_t matched = 0;
    for (int hole = 0; hole <= template->hole_count; hole++) {
        bool is_last = hole == template->hole_count;
        size_t length = (is_last ? template->text.length : template->holes[hole].offset) - matched;
        if (length > (size_t)(trial.end - trial.at) || memcmp(trial.at, template->text.start + matched, length))
            return false;
        trial.at += length;
        matched += length + 1;
        if (!is_last && !take_number(&trial, template->holes[hole].field, &own)) return false;
    }
    *scan = trial;
    *event = own;
    return true;
}

static size_t slot_of(struct text text) {
    uint64_t hash = text.length, word;
    for (size_t at = 0; at + sizeof word <= text.length; at += sizeof word) {
        memcpy(&word, text.start + at, sizeof word);
        hash = (hash ^ word ^ hash >> 29) * 0x9E3779B97F4A7C15u;
    }
    return (size_t)(hash >> 40) % SLOTS;
}

static struct template *intern(struct table *table, const struct template *template) {
    size_t slot = slot_of(template->text);
    for (; table->slots[slot]; slot = (slot + 1) % SLOTS) {
        struct text known = table->slots[slot]->text;
        if (known.length == template->text.length && !memcmp(known.start, template->text.start, known.length))
            return table->slots[slot];
    }
    if (table->count == MAX_TEMPLATES) return NULL;
    table->free += template->text.length;
    table->known[table->count] = *template;
    return table->slots[slot] = &table->known[table->count++];
}

static struct template *take_event(struct scan *scan, const char *ids, struct table *table, struct template *previous,
                                   struct event *event) {
    for (int guess = 0; previous && guess < GUESSES && previous->followers[guess]; guess++)
        if (take_as(scan, previous->followers[guess], event)) return previous->followers[guess];
    struct template found = {.text = {table->free, 0}};
    struct template *template = take_any(scan, ids, event, &found, table->free) ? intern(table, &found) : NULL;
    if (previous) previous->followers[previous->follower_count++ % GUESSES] = template;
    return template;
}

/* Takes events with commas between them. `ids` has keys of args, each after its length, and then a length of 0.
 * Templates are numbered as they first occur.
 * Gives the number of events, or -1 for anything irregular, more than `room` events, or too many templates. */
__attribute__((visibility("default"))) int64_t tbitt_scan(const char *data, int64_t start, int64_t stop,
                                                               const char *ids, struct event *events, int64_t room) {
    struct table *table = malloc(sizeof *table + (size_t)(stop - start));
    if (!table) return -1;
    memset(table->slots, 0, sizeof table->slots);
    table->count = 0;
    table->free = table->texts;
    struct scan scan = {data + start, data + stop};
    struct template *template = NULL;
    int64_t count = 0, result = -1;
    while (count < room) {
        skip_space(&scan);
        struct event *event = &events[count++];
        *event = (struct event){.start = scan.at - data, .numbers = {ABSENT, ABSENT, ABSENT}};
        if (!(template = take_event(&scan, ids, table, template, event))) break;
        event->stop = scan.at - data;
        event->template = template - table->known;
        skip_space(&scan);
        if (scan.at == scan.end) result = count;
        if (!take(&scan, ',')) break;
    }
    free(table);
    return result;
}
