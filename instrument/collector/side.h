/* What does not nest: overlapped tasks, events, frames, regions and counters. */
#pragma once

#include "labels.h"

/* The key that a begin shares with its end. The ID may be NULL. */
uint64_t side_key(enum label_kind kind, const void *owner, const struct itt_id *id);
void side_begin(struct label *label, uint64_t key);
void side_end(uint64_t key);
void side_span(struct label *label, uint64_t start_ns, uint64_t end_ns);
void side_value(struct label *label, double value);

/* Events are small integers to ITT. */
int event_number(struct label *label);
struct label *event_label(int number);

void counter_set(struct label *counter, double value);
void counter_add(struct label *counter, double amount);
double counter_value(const void *value, int type);
