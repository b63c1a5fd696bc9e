#include "ticks.h"

#include "sampling/code_map.h"

/* The rate halves after this share of the budget, and again after each further share. A run that is 2,000 times
 * longer than the first stretch then has samples throughout, in a quarter of the budget. */
#define FULL_RATE_SHARE 16
#define THINNED_SHARE 64

void sample_file_open(struct sample_file *file, const struct perf_settings *settings) {
    *file = (struct sample_file){
        .stream = {.name = "samples", .magic = SAMPLES_MAGIC, .words = SAMPLE_WORDS},
        .settings = *settings,
        .stride = 1,
        .thin_at_bytes = capture.control->max_bytes / FULL_RATE_SHARE,
    };
}

void sample_file_append(struct sample_file *file, enum sample_kind kind, int tid, uint64_t time_ns, uint64_t first,
                        uint64_t second) {
    uint64_t words[SAMPLE_WORDS] = {time_ns, first, second, (uint32_t)tid | (uint64_t)kind << 32};
    if (capture.stopped || !stream_reserve(&file->stream, 1)) return;
    stream_append(&file->stream, words, SAMPLE_WORDS);
    uint64_t used_bytes = *capture_tally(TALLY_SAMPLES) += sizeof words;
    while (used_bytes > file->thin_at_bytes && file->stride < 1ul << 40) {
        file->stride *= 2;
        file->thin_at_bytes += capture.control->max_bytes / THINNED_SHARE;
    }
}

/* Tells whether the tick was written. One that is not adds its time to the next. */
static bool tick(struct ticker *ticker, struct sample_file *file, enum sample_kind kind, uint64_t time_ns,
                 uint64_t address, uint64_t weight_ns) {
    ticker->since_tick_ns -= weight_ns;
    ticker->unwritten_ns += weight_ns;
    if (++ticker->unwritten_ticks < file->stride) return false;
    uint64_t place = kind == SAMPLE_USER ? code_map_place(address) : 0;
    sample_file_append(file, kind, ticker->tid, time_ns, place, ticker->unwritten_ns);
    ticker->unwritten_ticks = ticker->unwritten_ns = 0;
    return true;
}

/* The thread has been on a CPU up to now. A tick can be late, so it counts as missing only half a period after. */
static void catch_up(struct ticker *ticker, struct sample_file *file, uint64_t time_ns) {
    uint64_t period_ns = file->settings.period_ns, since_ns = ticker->on_cpu_since_ns;
    if (!since_ns || since_ns > time_ns) return;
    ticker->since_tick_ns += time_ns - since_ns;
    while (ticker->since_tick_ns >= period_ns + period_ns / 2) {
        uint64_t due_ns = time_ns - (ticker->since_tick_ns - period_ns);
        tick(ticker, file, ticker->is_multiplexed ? SAMPLE_UNSEEN : SAMPLE_KERNEL, due_ns > since_ns ? due_ns : since_ns,
             0, period_ns);
    }
}

/* Counts are scaled up for the time in which others had the counters. */
static void write_counts(struct ticker *ticker, struct sample_file *file, const struct perf_record *record) {
    uint64_t enabled_ns = record->sample.enabled_ns - ticker->enabled_ns;
    uint64_t running_ns = record->sample.running_ns - ticker->running_ns;
    double scale = running_ns && running_ns < enabled_ns ? (double)enabled_ns / (double)running_ns : 1;
    uint64_t scaled[MAX_COUNTERS + 1] = {0};
    for (size_t i = 0; i < file->settings.counters; i++) {
        scaled[i] = (uint64_t)((double)(record->sample.counts[i] - ticker->counts[i]) * scale + 0.5);
        ticker->counts[i] = record->sample.counts[i];
    }
    for (size_t i = 0; i < file->settings.counters; i += 2)
        sample_file_append(file, SAMPLE_COUNTS + i / 2, ticker->tid, record->sample.time_ns, scaled[i], scaled[i + 1]);
    ticker->enabled_ns = record->sample.enabled_ns;
    ticker->running_ns = record->sample.running_ns;
}

static void take_sample(struct ticker *ticker, struct sample_file *file, const struct perf_record *record) {
    uint64_t time_ns = record->sample.time_ns;
    bool has_counts = file->settings.counters;
    if (has_counts) ticker->is_multiplexed = record->sample.running_ns < record->sample.enabled_ns / 100 * 98;
    if (!ticker->on_cpu_since_ns) ticker->since_tick_ns = file->settings.period_ns;
    catch_up(ticker, file, time_ns);
    ticker->on_cpu_since_ns = time_ns;
    if (tick(ticker, file, SAMPLE_USER, time_ns, record->sample.address, ticker->since_tick_ns) && has_counts)
        write_counts(ticker, file, record);
}

void ticker_take(struct ticker *ticker, struct sample_file *file, const struct perf_record *record) {
    switch (record->header.type) {
    case PERF_RECORD_SAMPLE: return take_sample(ticker, file, record);
    case PERF_RECORD_SWITCH:
        if (record->header.misc & PERF_RECORD_MISC_SWITCH_OUT) {
            catch_up(ticker, file, record->switched.time_ns);
            ticker->on_cpu_since_ns = 0;
        } else {
            ticker->on_cpu_since_ns = record->switched.time_ns;
        }
        return;
    case PERF_RECORD_FORK:
        if (record->fork.pid == record->fork.parent_pid)
            sample_file_append(file, SAMPLE_CREATOR, (int)record->fork.tid, now_ns(), (uint64_t)ticker->tid, 0);
        return;
    case PERF_RECORD_LOST:
    case PERF_RECORD_THROTTLE:
        ticker->on_cpu_since_ns = 0;
        return sample_file_append(file, SAMPLE_LOST, ticker->tid, now_ns(), 0, 0);
    }
}
