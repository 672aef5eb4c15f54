/* Every stream is checked against the field, after rounding to its type. One that fails, or that is
 * larger than the block itself, gives way to the block's exact bits. */
#include "codec/block_head.h"
#include "codec/distortion.h"
#include "codec/logarithm.h"
#include "codec/patches.h"
#include "codec/quantum.h"
#include "codec/specials.h"
#include "core/error.h"
#include "core/tasks.h"

#include <float.h>
#include <math.h>

/* The HDF5 filter keeps its caller waiting, and may get the same small chunk many times. */
static const loop_manner LATTICE_MANNER = {.snaps = true, .is_hasty = true};

/* A block's best stream so far. */
typedef struct {
    trial block; /* with that stream's scale */
    bit_writer specials, body, segments;
    int64_t special_count;
    block_method method;
    bool has_patches;
} draft;

static void draft_free(draft *of)
{
    bit_writer_free(&of->specials);
    bit_writer_free(&of->body);
    bit_writer_free(&of->segments);
}

/* Some drafts, each with a scale to try and the stream that it gave. */
typedef struct {
    int64_t count;
    draft *drafts[MOST_BATCH];
    trial trials[MOST_BATCH];
    bit_writer streams[MOST_BATCH];
} attempts;

static void add_attempt(attempts *to, draft *of, scale by)
{
    to->drafts[to->count] = of;
    to->streams[to->count] = (bit_writer){0};
    to->trials[to->count] = of->block;
    to->trials[to->count++].by = by;
}

static void run_closed_loops(block_codec *work, attempts *all, loop_manner manner)
{
    closed_loop *loops = list_at_least(&work->loops, all->count, sizeof *loops);
    if (!failed())
        closed_loop_encode(&work->queue, loops, all->trials, all->count, manner, all->streams);
}

static void adopt_stream(draft *of, block_method method, error_size left, const bit_writer *stream)
{
    bit_writer_free(&of->body);
    put_real(&of->body, left.max);
    put_real(&of->body, left.rms);
    put_bytes(&of->body, stream->bytes.items, stream->bytes.count);
    of->method = method;
}

static double error_of(const trial *tried, const encoding *how)
{
    return how->norm == NORM_RMS ? tried->error.rms : tried->error.max;
}

/* An attempt replaces its draft's body if it meets the bound and is shorter. */
static void try_scales(block_codec *work, const encoding *how, attempts *all, bool snaps)
{
    enum { ERROR_BYTES = 16 };
    if (!all->count) return;
    run_closed_loops(work, all, (loop_manner){snaps});
    measure_errors((turn){&work->queue}, all->trials, all->count);
    for (int64_t i = 0; i < all->count; i++) {
        draft *best = all->drafts[i];
        SCOPED(bit_writer) stream = all->streams[i];
        if (!(error_of(&all->trials[i], how) <= how->tolerance) ||
            (best->method == CLOSED_LOOP &&
             stream.bytes.count + ERROR_BYTES >= best->body.bytes.count))
            continue;
        adopt_stream(best, CLOSED_LOOP, all->trials[i].error, &stream);
        best->block.by = all->trials[i].by;
    }
}

static void try_quanta(block_codec *work, const encoding *how, const attempts *given)
{
    attempts all = *given;
    find_quanta(&work->queue, all.trials, all.count);
    all.count = 0;
    for (int64_t i = 0; i < given->count; i++)
        if (all.trials[i].by.step != how->scale.step)
            add_attempt(&all, given->drafts[i], all.trials[i].by);
    try_scales(work, how, &all, true);
}

typedef struct {
    double step, error; /* of the last attempt */
} secant;

/* Returns the step to try next, or the same one if the search is over. */
static double next_rms_step(secant *last, const trial *tried, const encoding *how, double widest)
{
    const double step = tried->by.step, error = tried->error.rms, goal = 0.99 * how->tolerance;
    if (error == 0 || (error <= how->tolerance && error > 0.97 * goal)) return step;
    const double power =
        last->step ? fmin(fmax(log(error / last->error) / log(step / last->step), 0.3), 1.5) : 1;
    *last = (secant){step, error};
    return fmax(fmin(step * fmin(pow(goal / error, 1 / power), 16), widest), how->scale.step);
}

/* Even errors have an RMS of step / √12. They are smaller where most residuals are 0, and the step
 * then grows, by secants on logarithms. */
static void seek_rms(block_codec *work, const encoding *how, const attempts *given)
{
    enum { MOST_ATTEMPTS = 5 };
    const scale first = how->scale;
    const double widest = fmin(fmax(first.high - first.low, first.step), DBL_MAX / 8) * 2;
    attempts all = *given;
    secant secants[MOST_BATCH] = {0};
    FOR_ALL(one, all.trials, all.count) one->by.step = fmin(first.step * sqrt(3) * 0.99, widest);
    for (int round = 0; round < MOST_ATTEMPTS && !failed(); round++) {
        try_scales(work, how, &all, false);
        const int64_t count = all.count;
        all.count = 0;
        for (int64_t i = 0; i < count; i++) {
            scale by = first;
            by.step = next_rms_step(&secants[i], &all.trials[i], how, widest);
            if (by.step == all.trials[i].by.step) continue;
            secants[all.count] = secants[i];
            add_attempt(&all, all.drafts[i], by);
        }
    }
}

static void compress(block_codec *work, const encoding *how, attempts *given)
{
    try_quanta(work, how, given);
    if (how->norm == NORM_RMS) seek_rms(work, how, given);
    scale by = how->scale;
    for (int halvings = 0; halvings < 2; halvings++, by.step /= 2) {
        attempts all;
        all.count = 0;
        FOR_ALL(one, given->drafts, given->count)
            if ((*one)->method == CONSTANT) add_attempt(&all, *one, by);
        try_scales(work, how, &all, false);
    }
}

static void round_to_lattice(block_codec *work, const encoding *how, attempts *all)
{
    run_closed_loops(work, all, LATTICE_MANNER);
    measure_errors((turn){&work->queue}, all->trials, all->count);
    for (int64_t i = 0; i < all->count; i++) {
        const trial *one = &all->trials[i];
        SCOPED(bit_writer) stream = all->streams[i];
        put_room(&stream, 0);
        if (one->error.max <= how->tolerance)
            put_no_patches(&stream);
        else
            put_patches(&stream, one->field, one->decoded, one->nodes, one->by, how);
        adopt_stream(all->drafts[i], CLOSED_LOOP,
                     (error_size){fmin(one->error.max, how->tolerance), one->error.rms}, &stream);
        all->drafts[i]->has_patches = true;
    }
}

static void finish_logarithms(block_codec *work, const encoding *how, draft *best,
                              lattice logarithms, bit_writer *stream, const bit_writer *signs)
{
    trial back = best->block;
    put_bytes(stream, signs->bytes.items, signs->bytes.count);
    SCOPED(buffer) powers = take_powers(&(bit_reader){signs->bytes.items, signs->bytes.count},
                                        logarithms, back.nodes, back.by.step);
    back.by = scale_of_powers(back.by);
    back.decoded = whole_lattice(on_device(&powers, READ), FLOAT64, back.nodes);
    put_patches(stream, back.field, back.decoded, back.nodes, back.by, how);
    measure_errors((turn){&work->queue}, &back, 1);
    adopt_stream(best, LOGARITHMIC, (error_size){back.error.max, back.error.max}, stream);
    best->has_patches = true;
}

static void compress_logarithms(block_codec *work, const encoding *how, attempts *all)
{
    bit_writer signs[MOST_BATCH] = {0};
    buffer logarithms[MOST_BATCH];
    for (int64_t i = 0; i < all->count; i++) {
        trial *one = &all->trials[i];
        logarithms[i] = take_logarithms(&signs[i], one->field, one->nodes, one->by);
        one->field = whole_lattice(on_device(&logarithms[i], READ), FLOAT64, one->nodes);
        one->by = scale_of_logarithms(one->by);
    }
    run_closed_loops(work, all, how->is_on_lattice ? LATTICE_MANNER : (loop_manner){0});
    for (int64_t i = 0; i < all->count; i++) {
        buffer_free(&logarithms[i]);
        finish_logarithms(work, how, all->drafts[i], all->trials[i].decoded, &all->streams[i],
                          &signs[i]);
        bit_writer_free(&all->streams[i]);
        bit_writer_free(&signs[i]);
    }
}

/* Being progressive is worth a little growth. */
static int64_t most_bytes(const trial *of, const encoding *how)
{
    const int64_t raw = grid_count(of->nodes) * (int64_t)element_size(of->field.type);
    return how->method == PROGRESSIVE ? raw + raw / 8 : raw;
}

static void refactor(block_codec *work, const encoding *how, attempts *all)
{
    refactoring made[MOST_BATCH];
    for (int64_t i = 0; i < all->count; i++)
        made[i] =
            (refactoring){all->drafts[i]->special_count > 0, most_bytes(&all->trials[i], how)};
    progressive_coder *coders = list_at_least(&work->progressives, all->count, sizeof *coders);
    if (!failed())
        progressive_encode(&work->queue, coders, all->trials, all->count, how->tolerance, made);
    for (int64_t i = 0; i < all->count; i++) {
        draft *best = all->drafts[i];
        SCOPED(segment_table) table = made[i].table;
        best->segments = made[i].segments;
        if (!made[i].has_succeeded) continue;
        put_segment_table(&best->body, &table, best->block.nodes);
        best->method = PROGRESSIVE;
    }
}

static void store_specials(void *drafts, int thread, int64_t i)
{
    (void)thread;
    draft *own = (draft *)drafts + i;
    own->special_count =
        put_specials(&own->specials, own->block.field, own->block.nodes, own->block.by);
}

static void keep_exact_if_better(draft *best, const encoding *how)
{
    if (best->method != CONSTANT &&
        best->specials.bytes.count + best->body.bytes.count + best->segments.bytes.count <=
            most_bytes(&best->block, how))
        return;
    draft_free(best);
    *best = (draft){best->block, .method = CONSTANT};
    best->block.by = (scale){.low = 1, .fill = NAN};
    store_specials(best, 0, 0);
}

static void put_block(block_to_encode *to, const draft *best)
{
    bit_writer *stream = to->stream;
    const int64_t first = stream->bytes.count;
    put_block_head(stream, (block_head){best->method, best->block.by, best->has_patches},
                   to->field.type, &to->which);
    put_bytes(stream, best->specials.bytes.items, best->specials.bytes.count);
    put_bytes(stream, best->body.bytes.items, best->body.bytes.count);
    put_checksum(stream, first);
    to->head_bytes = stream->bytes.count - first;
    put_bytes(stream, best->segments.bytes.items, best->segments.bytes.count);
}

void encode_blocks(block_codec *work, const encoding *how, block_to_encode *blocks, int64_t count)
{
    draft drafts[MOST_BATCH];
    for (int64_t i = 0; i < count; i++) {
        drafts[i] =
            (draft){{blocks[i].field, blocks[i].which.grid, how->scale}, .method = CONSTANT};
        if (!how->may_have_specials) put_no_specials(&drafts[i].specials);
    }
    /* That is mostly the host's work. */
    if (how->may_have_specials)
        run_tasks(device_launchers(count), (range){0, count}, store_specials, drafts);

    attempts all;
    all.count = 0;
    FOR_ALL(one, drafts, count) {
        one->block.is_all_ordinary = !one->special_count;
        if (one->special_count < grid_count(one->block.nodes) && how->scale.step)
            add_attempt(&all, one, how->scale);
    }
    if (all.count)
        (how->method == PROGRESSIVE   ? refactor
         : how->method == LOGARITHMIC ? compress_logarithms
         : how->is_on_lattice         ? round_to_lattice
                                      : compress)(work, how, &all);
    FOR_ALL(one, all.drafts, all.count) keep_exact_if_better(*one, how);
    for (int64_t i = 0; i < count; i++) {
        put_block(&blocks[i], &drafts[i]);
        draft_free(&drafts[i]);
    }
}

int64_t encode_block(block_codec *work, const encoding *how, lattice field, const block *which,
                     bit_writer *to)
{
    block_to_encode only = {field, *which, to};
    encode_blocks(work, how, &only, 1);
    return only.head_bytes;
}
