/* Interned strings, and the labels made of them. Neither is ever freed, and finding one takes no lock. */
#pragma once

#include "capture.h"
#include "itt_abi.h"

struct text {
    struct itt_domain as_domain;
    struct text *next;
    uint64_t hash;
    struct itt_string as_string;
    struct label *_Atomic labels; /* Those with this description or, if they have none, this name. */
    char chars[];
};

enum label_kind { TASK, MARKER, EVENT, FRAME, REGION, COUNTER, READING, SPAN, NOTE, CODE };

enum detail {
    ALWAYS,
    TORCH_SCOPE, /* A user's range or an autograd node: the name does not tell which. */
    DETAIL,      /* An op or a module. */
    PRIMITIVE,   /* Detail too, and a description follows its begin. */
};

struct label {
    enum label_kind kind;
    struct text *domain, *name, *description;
    struct label *next;
    enum detail detail;
    int firmness;           /* Of two tasks that overlap without nesting, the firmer stays in its thread's lane. */
    bool is_wait, hides_detail;
    bool is_probe; /* The recorder's test of whether torch reaches us. */
    bool is_torch, is_backward; /* These count towards a thread's sequences. */
    _Atomic uint64_t stamp; /* generation << 32 | ID in that generation's file. */
    _Atomic double value;   /* A counter's. */
};

/* These give NULL when memory runs out, and the last two pass that on. */
struct text *text_of(const char *chars);
struct label *label_of(enum label_kind kind, struct text *domain, struct text *name, struct text *description);

/* A name has mostly just one label. */
static inline struct label *task_label(struct text *domain, struct text *name) {
    struct label *label = name ? name->labels : NULL;
    bool is_it = label && label->domain == domain && label->kind == TASK && !label->description;
    return __builtin_expect(is_it, true) ? label : label_of(TASK, domain, name, NULL);
}

RARE struct text *adopt_handle(struct text *_Atomic *ours, const char *chars);

static inline struct text *domain_text(const struct itt_domain *domain) {
    struct itt_domain *handle = (struct itt_domain *)domain;
    if (!handle) return adopt_handle(NULL, "");
    return handle->ours ? handle->ours : adopt_handle(&handle->ours, handle->name);
}

static inline struct text *string_text(struct itt_string *handle) {
    if (!handle) return adopt_handle(NULL, "");
    return handle->ours ? handle->ours : adopt_handle(&handle->ours, handle->text);
}

RARE bool label_publish(struct label *label);

/* Gives the label's ID, first adding it to the capture's label file if it is new there. */
static inline bool label_id(struct label *label, uint32_t *id) {
    if (!label || (label->stamp >> 32 != capture.generation && !label_publish(label))) return false;
    *id = (uint32_t)label->stamp;
    return true;
}
