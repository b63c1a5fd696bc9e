#include "side.h"

#include <string.h>

#include "thread.h"

#define MAX_EVENTS 65536

uint64_t side_key(enum label_kind kind, const void *owner, const struct itt_id *id) {
    uint64_t parts[] = {(uintptr_t)owner, id ? id->part[0] : 0, id ? id->part[1] : 0, id ? id->part[2] : 0};
    uint64_t key = kind;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) key = (key ^ key >> 29 ^ parts[i]) * 0x9E3779B97F4A7C15u;
    return key;
}

void side_begin(struct label *label, uint64_t key) {
    if (capture_is_recording()) thread_note(thread_current(), SIDE_BEGIN, label, now_ns(), key);
}

/* Any thread may end these, so only the reader can tell whether the begin was recorded. */
void side_end(uint64_t key) {
    if (capture_is_open()) thread_note(thread_current(), SIDE_END, NULL, now_ns(), key);
}

void side_span(struct label *label, uint64_t start_ns, uint64_t end_ns) {
    if (capture_is_recording()) thread_note(thread_current(), SIDE_SPAN, label, start_ns, end_ns);
}

void side_value(struct label *label, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (capture_is_open()) thread_note(thread_current(), SIDE_VALUE, label, thread_time_ns(thread_current()), bits);
}

/* An open-addressed set, in which an event's number is its place plus one. */
static struct label *_Atomic events[MAX_EVENTS];

int event_number(struct label *label) {
    for (uint64_t probe = 0; label && probe < MAX_EVENTS; probe++) {
        size_t place = ((label->name->hash >> 48) + probe) % MAX_EVENTS;
        struct label *found = NULL;
        if (atomic_compare_exchange_strong(&events[place], &found, label) || found == label) return (int)place + 1;
    }
    thread_note_ignored("events beyond the first 65,536 names");
    return 0;
}

struct label *event_label(int number) { return number > 0 && number <= MAX_EVENTS ? events[number - 1] : NULL; }

/* A counter keeps counting while nothing is recorded, so that its value is right when recording starts. */
void counter_set(struct label *counter, double value) {
    if (!counter) return;
    counter->value = value;
    if (capture_is_recording()) side_value(counter, value);
}

void counter_add(struct label *counter, double amount) {
    if (!counter) return;
    double before = counter->value;
    while (!atomic_compare_exchange_weak(&counter->value, &before, before + amount)) {}
    if (capture_is_recording()) side_value(counter, before + amount);
}

double counter_value(const void *value, int type) {
    switch (type) {
    case ITT_S64: return (double)*(const int64_t *)value;
    case ITT_U32: return *(const uint32_t *)value;
    case ITT_S32: return *(const int32_t *)value;
    case ITT_U16: return *(const uint16_t *)value;
    case ITT_S16: return *(const int16_t *)value;
    case ITT_FLOAT: return *(const float *)value;
    case ITT_DOUBLE: return *(const double *)value;
    default: return (double)*(const uint64_t *)value;
    }
}
