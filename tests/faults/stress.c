/* Drives the collector as a loader would, from many threads and forks. Takes four empty folders. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "itt_abi.h"
#include "sampling/perf_ring.h"

#define THREADS 8
#define ROUNDS 10000
#define FORKS 12

typedef struct itt_domain *domain_t;
typedef struct itt_string *string_t;

void __itt_api_init(struct itt_loader *loader);
int tbitt_open(const char *folder, uint64_t max_bytes);
void tbitt_close(void);
void tbitt_set_detail(int on);
void tbitt_status(void *status);
void tbitt_read_clocks(double *now);
void tbitt_stop_clocks(double *clocks, double *outer_start);
void tbitt_keep_clocks(const double *counted, int has_ops);
void tbitt_hold(void);
void tbitt_release(void);
int tbitt_start_sampling(const struct perf_settings *settings);

static domain_t (*domain_create)(const char *);
static string_t (*string_handle_create)(const char *);
static void (*task_begin)(domain_t, struct itt_id, struct itt_id, string_t);
static void (*task_end)(domain_t);
static void (*task_begin_overlapped)(domain_t, struct itt_id, struct itt_id, string_t);
static void (*task_end_overlapped)(domain_t, struct itt_id);
static void (*counter_inc_v3)(domain_t, string_t);
static void (*thread_set_name)(const char *);
static void (*formatted_metadata_add)(domain_t, string_t, ...);

#define SLOT(name) {"__itt_" #name, (void **)&name, NULL, NULL, 0}
static struct itt_slot slots[] = {
    SLOT(domain_create),         SLOT(string_handle_create), SLOT(task_begin),     SLOT(task_end),
    SLOT(task_begin_overlapped), SLOT(task_end_overlapped),  SLOT(counter_inc_v3), SLOT(thread_set_name),
    SLOT(formatted_metadata_add), {0},
};

/* The sanitizer takes a mapping for a plain write. The kernel replaces the control block's page atomically. */
const char *__tsan_default_suppressions(void) { return "race:map_control"; }

static const struct itt_id none;
static pthread_barrier_t warmed_up, forked;
static _Atomic int stopping;

static void one_round(unsigned number) {
    char name[32];
    snprintf(name, sizeof name, "aten::op%u", number % 50);
    domain_t scopes = domain_create("tb_itt.scope"), ops = domain_create("PyTorch");
    struct itt_id own = {{(uintptr_t)name, number, 0}};
    task_begin(scopes, none, none, string_handle_create("outer"));
    task_begin_overlapped(scopes, own, none, string_handle_create("overlapped"));
    task_begin(ops, none, none, string_handle_create(name));
    counter_inc_v3(scopes, string_handle_create("rounds"));
    task_end(ops);
    task_end(scopes);
    task_end_overlapped(scopes, own);
}

/* The sanitizers' allocators are not safe across fork, so the forks wait until all names are made. */
static void *counted_rounds(void *unused) {
    thread_set_name("counted");
    for (unsigned number = 0; number < ROUNDS; number++) {
        if (number == 50) pthread_barrier_wait(&warmed_up);
        if (number % 1000 == 0) tbitt_hold();
        one_round(number);
        if (number % 1000 == 10) tbitt_release();
    }
    pthread_barrier_wait(&forked);
    return unused;
}

static void *few_rounds(void *unused) {
    for (unsigned number = 0; number < 20; number++) one_round(number);
    return unused;
}

static void *until_stopped(void *unused) {
    while (!stopping) {
        pthread_t brief;
        pthread_create(&brief, NULL, few_rounds, NULL);
        few_rounds(NULL);
        pthread_join(brief, NULL);
    }
    return unused;
}

static void open_capture(const char *folder, uint64_t max_bytes) {
    if (tbitt_open(folder, max_bytes)) exit(2);
    tbitt_set_detail(1);
    tbitt_start_sampling(&(struct perf_settings){.period_ns = 200000});
}

static void record_threads_and_forks(const char *folder) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&warmed_up, NULL, THREADS + 1);
    pthread_barrier_init(&forked, NULL, THREADS + 1);
    open_capture(folder, 1 << 30);
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, counted_rounds, NULL);
    pthread_barrier_wait(&warmed_up);
    for (int i = 0, status; i < FORKS; i++) {
        if (!fork()) _exit(few_rounds(NULL) != NULL);
        if (wait(&status) < 0 || status) exit(3);
    }
    pthread_barrier_wait(&forked);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    tbitt_close();
}

/* Captures open, switch, fill up and close while threads come and go. */
static void switch_under_load(char **folders) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, until_stopped, NULL);
    for (int capture = 0; capture < 2; capture++) {
        open_capture(folders[capture], capture ? 300000 : 1 << 30);
        for (int step = 0; step < 50; step++) {
            double clocks[8];
            uint64_t status[4];
            tbitt_read_clocks(clocks);
            tbitt_set_detail(step % 2);
            few_rounds(NULL);
            usleep(2000);
            tbitt_status(status);
            tbitt_stop_clocks(clocks, NULL);
            tbitt_keep_clocks(clocks, step % 2);
        }
        tbitt_close();
    }
    stopping = 1;
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

/* The parent closes the capture while a worker is in a primitive, and a description follows that one's end. */
static void describe_too_late(const char *folder) {
    int to_parent[2], to_child[2], status;
    char signal = 0;
    domain_t primitives = domain_create("dnnl::primitive::execute");
    if (pipe(to_parent) || pipe(to_child) || tbitt_open(folder, 1 << 20)) exit(2);
    tbitt_set_detail(1);
    if (!fork()) {
        task_begin(primitives, none, none, string_handle_create("matmul"));
        if (write(to_parent[1], &signal, 1) < 0 || read(to_child[0], &signal, 1) < 0) _exit(2);
        task_end(primitives);
        formatted_metadata_add(primitives, string_handle_create("%s"), "too late");
        _exit(0);
    }
    if (read(to_parent[0], &signal, 1) < 0) exit(2);
    tbitt_close();
    if (write(to_child[1], &signal, 1) < 0 || wait(&status) < 0 || status) exit(4);
}

int main(int count, char **arguments) {
    if (count != 5) return 2;
    __itt_api_init(&(struct itt_loader){.slots = slots});
    describe_too_late(arguments[4]);
    record_threads_and_forks(arguments[1]);
    switch_under_load(arguments + 2);
    printf("%d\n", THREADS * ROUNDS + FORKS * 20);
}
