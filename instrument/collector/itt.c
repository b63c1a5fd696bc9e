/* The ITT API, as a loader sees it. Trailing arguments that we have no use for are left undeclared. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "held.h"
#include "side.h"
#include "tasks.h"

/* The ABI fixes the signatures. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define RECENT_BITS 10

typedef const struct itt_domain *domain_t;
typedef struct itt_string *string_t;
typedef struct itt_id id_value;

static struct itt_domain *domain_create(const char *name) {
    struct text *text = text_of(name);
    /* Intel's and LLVM's OpenMP make a frame of each parallel region, which only repeats the op around it. */
    if (text && (strstr(text->chars, "$omp$") || !strcmp(text->chars, "OMP Metadata"))) text->as_domain.enabled = 0;
    return text ? &text->as_domain : NULL;
}

/* Names are short, and nothing else keeps the C library's code for this in the cache. */
static inline bool is_same(const char *first, const char *second) {
    for (; *first == *second; first++, second++)
        if (!*first) return true;
    return false;
}

/* torch asks anew for every op, with a name that mostly lies at the same address as the last time. */
static string_t string_handle_create(const char *chars) {
    static struct text *_Atomic recent[1 << RECENT_BITS];
    struct text *_Atomic *slot = &recent[(uintptr_t)chars * 0x9E3779B97F4A7C15u >> (64 - RECENT_BITS)];
    struct text *text = atomic_load_explicit(slot, memory_order_acquire);
    if (!text || !chars || !is_same(text->chars, chars)) atomic_store_explicit(slot, text = text_of(chars), memory_order_release);
    return text ? &text->as_string : NULL;
}

/* Tasks */

static inline void begin_named(domain_t domain, struct text *name) {
    struct thread *thread = thread_current();
    struct text *text = domain_text(domain);
    if (!hold(thread, HELD_BEGIN, text, name)) task_begin(thread, text, name);
}

static void begin(domain_t domain, id_value id, id_value parent, string_t name) {
    begin_named(domain, string_text(name));
}

static void begin_function(domain_t domain, id_value id, id_value parent, void *function) {
    char name[32];
    snprintf(name, sizeof name, "function at %p", function);
    begin_named(domain, text_of(name));
}

static void end(domain_t domain) {
    struct thread *thread = thread_current();
    struct text *text = domain_text(domain);
    if (!hold(thread, HELD_END, text, NULL)) task_end(thread, text);
}

static void marker(domain_t domain, id_value id, string_t name) {
    if (!hold(thread_current(), HELD_MARK, domain_text(domain), string_text(name)))
        task_mark(domain_text(domain), string_text(name));
}

static void describe(const char *chars) {
    if (!hold(thread_current(), HELD_DESCRIPTION, NULL, text_of(chars))) task_describe(text_of(chars));
}

static void metadata(void) { thread_note_ignored("metadata"); }

static void formatted_metadata(domain_t domain, string_t format, ...) {
    if (domain && strncmp(domain->name, "dnnl::", 6)) return metadata();
    if (!format || !(task_awaits_description() || (this_thread && this_thread->held.is_on))) return;
    va_list arguments;
    va_start(arguments, format);
    char *chars;
    if (!strcmp(format->text, "%s")) {
        describe(va_arg(arguments, const char *));
    } else if (vasprintf(&chars, format->text, arguments) >= 0) {
        describe(chars);
        free(chars);
    }
    va_end(arguments);
}

/* Overlapped tasks, regions, frames and events */

static void begin_overlapped(domain_t domain, id_value id, id_value parent, string_t name) {
    side_begin(label_of(TASK, domain_text(domain), string_text(name), NULL), side_key(TASK, domain_text(domain), &id));
}

static void end_overlapped(domain_t domain, id_value id) { side_end(side_key(TASK, domain_text(domain), &id)); }

static void begin_region(domain_t domain, id_value id, id_value parent, string_t name) {
    struct text *text = domain_text(domain);
    side_begin(label_of(REGION, text, string_text(name), NULL), side_key(REGION, text, &id));
}

static void end_region(domain_t domain, id_value id) { side_end(side_key(REGION, domain_text(domain), &id)); }

static struct label *frame_label(domain_t domain) { return label_of(FRAME, domain_text(domain), text_of("frame"), NULL); }

static void begin_frame(domain_t domain, id_value *id) {
    side_begin(frame_label(domain), side_key(FRAME, domain_text(domain), id));
}

static void end_frame(domain_t domain, id_value *id) { side_end(side_key(FRAME, domain_text(domain), id)); }

static uint64_t timestamp(void) { return now_ns(); }

static void submit_frame(domain_t domain, id_value *id, uint64_t start_ns, uint64_t end_ns) {
    side_span(frame_label(domain), start_ns, end_ns == UINT64_MAX ? now_ns() : end_ns);
}

static int create_event(const char *name, int length) {
    char *chars = name ? strndup(name, length > 0 ? (size_t)length : strlen(name)) : NULL;
    int number = event_number(label_of(EVENT, text_of(""), text_of(chars), NULL));
    free(chars);
    return number;
}

/* An event ends on the thread that started it. */
static uint64_t event_key(int number) { return side_key(EVENT, &this_thread, &(id_value){{(uint64_t)number}}); }

static int start_event(int number) {
    side_begin(event_label(number), event_key(number));
    return 0;
}

static int end_event(int number) {
    side_end(event_key(number));
    return 0;
}

/* Calls that bring their own clock. Recording them when they are made keeps begins and ends paired. */

static void note_foreign_clock(void) { thread_note_ignored("timestamps on a program's own clock"); }

static void begin_at(domain_t domain, void *clock, uint64_t time, id_value id, id_value parent, string_t name) {
    note_foreign_clock();
    begin(domain, id, parent, name);
}

static void begin_function_at(domain_t domain, void *clock, uint64_t time, id_value id, id_value parent, void *function) {
    note_foreign_clock();
    begin_function(domain, id, parent, function);
}

static void end_at(domain_t domain) {
    note_foreign_clock();
    end(domain);
}

/* Counters. A handle may be the loader's, which has no room for us, so each call looks the label up. */

static struct itt_counter *create_typed_counter(const char *name, const char *domain, int type) {
    struct text *name_text = text_of(name), *domain_text = text_of(domain);
    struct itt_counter *counter = name_text && domain_text ? malloc(sizeof *counter) : NULL;
    if (counter) *counter = (struct itt_counter){.name = name_text->chars, .domain = domain_text->chars, .type = type};
    return counter;
}

static struct itt_counter *create_counter(const char *name, const char *domain) {
    return create_typed_counter(name, domain, ITT_U64);
}

static struct itt_counter *create_counter_in(domain_t domain, const char *name, int type) {
    return create_typed_counter(name, domain ? domain->name : NULL, type);
}

static struct label *by_handle(const struct itt_counter *counter) {
    return counter ? label_of(COUNTER, text_of(counter->domain), text_of(counter->name), NULL) : NULL;
}

static struct label *by_name(domain_t domain, string_t name) {
    return label_of(COUNTER, domain_text(domain), string_text(name), NULL);
}

static void set_counter(struct itt_counter *counter, void *value) {
    if (counter && value) counter_set(by_handle(counter), counter_value(value, counter->type));
}

static void add(struct itt_counter *counter, uint64_t amount) { counter_add(by_handle(counter), (double)amount); }
static void subtract(struct itt_counter *counter, uint64_t amount) { counter_add(by_handle(counter), -(double)amount); }
static void increment(struct itt_counter *counter) { add(counter, 1); }
static void decrement(struct itt_counter *counter) { subtract(counter, 1); }
static void add_named(domain_t domain, string_t name, uint64_t by) { counter_add(by_name(domain, name), (double)by); }
static void subtract_named(domain_t domain, string_t name, uint64_t by) { counter_add(by_name(domain, name), -(double)by); }
static void increment_named(domain_t domain, string_t name) { add_named(domain, name, 1); }
static void decrement_named(domain_t domain, string_t name) { subtract_named(domain, name, 1); }

/* Threads and collection */

static void name_thread(const char *name) {
    struct thread *thread = thread_current();
    if (!thread) return;
    thread->name = text_of(name);
    if (thread->name_recorded) thread_record_name(thread);
}

static void set_paused(bool paused) {
    if (atomic_exchange(&capture.paused, paused) != paused && capture_is_open())
        thread_note(thread_current(), paused ? SIDE_PAUSE : SIDE_RESUME, NULL, now_ns(), 0);
}

static void pause_collection(void) { set_paused(true); }
static void resume_collection(void) { set_paused(false); }

#define HOST_SCOPE 1
static void pause_scope(int scope) { if (scope & HOST_SCOPE) set_paused(true); }
static void resume_scope(int scope) { if (scope & HOST_SCOPE) set_paused(false); }

static void histogram(void) { thread_note_ignored("histograms"); }

static const struct {
    const char *name;
    void *function;
} functions[] = {
    {"domain_create", domain_create},
    {"string_handle_create", string_handle_create},
    {"task_begin", begin},
    {"task_begin_fn", begin_function},
    {"task_end", end},
    {"marker", marker},
    {"formatted_metadata_add", formatted_metadata},
    {"task_begin_overlapped", begin_overlapped},
    {"task_end_overlapped", end_overlapped},
    {"region_begin", begin_region},
    {"region_end", end_region},
    {"frame_begin_v3", begin_frame},
    {"frame_end_v3", end_frame},
    {"frame_submit_v3", submit_frame},
    {"get_timestamp", timestamp},
    {"event_create", create_event},
    {"event_start", start_event},
    {"event_end", end_event},
    {"task_begin_ex", begin_at},
    {"task_begin_fn_ex", begin_function_at},
    {"task_end_ex", end_at},
    {"task_begin_overlapped_ex", note_foreign_clock},
    {"marker_ex", note_foreign_clock},
    {"counter_set_value_ex", note_foreign_clock},
    {"counter_create", create_counter},
    {"counter_create_typed", create_typed_counter},
    {"counter_create_v3", create_counter_in},
    {"counter_set_value", set_counter},
    {"counter_set_value_v3", set_counter},
    {"counter_inc", increment},
    {"counter_dec", decrement},
    {"counter_inc_delta", add},
    {"counter_dec_delta", subtract},
    {"counter_inc_v3", increment_named},
    {"counter_dec_v3", decrement_named},
    {"counter_inc_delta_v3", add_named},
    {"counter_dec_delta_v3", subtract_named},
    {"thread_set_name", name_thread},
    {"pause", pause_collection},
    {"detach", pause_collection},
    {"resume", resume_collection},
    {"pause_scoped", pause_scope},
    {"resume_scoped", resume_scope},
    {"metadata_add", metadata},
    {"metadata_str_add", metadata},
    {"metadata_add_with_scope", metadata},
    {"metadata_str_add_with_scope", metadata},
    {"formatted_metadata_add_overlapped", metadata},
    {"histogram_submit", histogram},
};

/* Called once by each loader in the process: torch, ittapi and TensorFlow each have their own. */
EXPORT void __itt_api_init(struct itt_loader *loader) {
    /* `tb-itt run` names a capture for programs that have no recorder to open one. */
    const char *folder = getenv("TB_ITT_CAPTURE");
    capture_lock();
    if (folder && capture.generation == 1) capture_join(folder);
    capture_unlock();

    const size_t prefix = strlen("__itt_");
    for (struct itt_slot *slot = loader->slots; slot->name; slot++) {
        void *function = slot->null_function;
        for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
            if (!strncmp(slot->name, "__itt_", prefix) && !strcmp(slot->name + prefix, functions[i].name))
                function = functions[i].function;
        *slot->function = function;
    }
}
