/* Every stream is checked against the field, after rounding to its type. One that fails, or that is
 * larger than the block itself, gives way to the block's exact bits. */
#include "codec/block_head.h"
#include "codec/logarithm.h"
#include "codec/patches.h"
#include "codec/quantum.h"
#include "codec/specials.h"

#include <float.h>
#include <math.h>

/* The HDF5 filter keeps its caller waiting, and may get the same small chunk many times. */
static const loop_manner LATTICE_MANNER = {.snaps = true, .is_hasty = true};

typedef struct {
    block_codec *work;
    const encoding *how;
    lattice field;
    const block *which;
    bit_writer specials, body, segments;
    block_method method;
    scale by;
    bool has_patches;
} draft;

static void draft_free(draft *of)
{
    bit_writer_free(&of->specials);
    bit_writer_free(&of->body);
    bit_writer_free(&of->segments);
}

/* Returns the error. The attempt replaces the draft's body if it meets the bound and is shorter. */
static double attempt(draft *best, scale by, bool snaps)
{
    const grid nodes = best->which->grid;
    SCOPED(bit_writer) stream = {0};
    const lattice result = closed_loop_encode(&best->work->closed_loop, &stream, best->field, nodes,
                                              by, (loop_manner){snaps});
    const error_size left = restored_error(best->field, result, nodes, by);
    const double error = best->how->norm == NORM_RMS ? left.rms : left.max;
    enum { ERROR_BYTES = 16 };
    if (!(error <= best->how->tolerance) ||
        (best->method == CLOSED_LOOP && stream.bytes.count + ERROR_BYTES >= best->body.bytes.count))
        return error;
    bit_writer_free(&best->body);
    put_real(&best->body, left.max);
    put_real(&best->body, left.rms);
    put_bytes(&best->body, stream.bytes.items, stream.bytes.count);
    best->method = CLOSED_LOOP;
    best->by = by;
    return error;
}

/* Even errors have an RMS of step / √12. They are smaller where most residuals are 0, and the step
 * then grows, by secants on logarithms. */
static void seek_rms(draft *best)
{
    enum { MOST_ATTEMPTS = 5 };
    const double goal = 0.99 * best->how->tolerance;
    scale by = best->how->scale;
    const double widest = fmin(fmax(by.high - by.low, by.step), DBL_MAX / 8) * 2;
    double power = 1, last_step = 0, last_error = 0;
    by.step = fmin(by.step * sqrt(3) * 0.99, widest);
    for (int i = 0; i < MOST_ATTEMPTS && by.step != last_step && !failed(); i++) {
        const double error = attempt(best, by, false);
        if (error == 0 || (error <= best->how->tolerance && error > 0.97 * goal)) return;
        if (last_step)
            power = fmin(fmax(log(error / last_error) / log(by.step / last_step), 0.3), 1.5);
        last_step = by.step;
        last_error = error;
        by.step = fmax(fmin(by.step * fmin(pow(goal / error, 1 / power), 16), widest),
                       best->how->scale.step);
    }
}

static void compress(draft *best)
{
    scale by = best->how->scale;
    if (find_quantum(best->field, best->which->grid, &by)) attempt(best, by, true);
    if (best->how->norm == NORM_RMS) seek_rms(best);
    by = best->how->scale;
    for (int halvings = 0; halvings < 2 && best->method == CONSTANT; halvings++, by.step /= 2)
        attempt(best, by, false);
}

static void finish_patched(draft *best, block_method method, error_size left,
                           const bit_writer *stream)
{
    put_real(&best->body, left.max);
    put_real(&best->body, left.rms);
    put_bytes(&best->body, stream->bytes.items, stream->bytes.count);
    best->method = method;
    best->has_patches = true;
}

static void round_to_lattice(draft *best)
{
    const grid nodes = best->which->grid;
    const double tolerance = best->how->tolerance;
    SCOPED(bit_writer) stream = {0};
    const lattice result = closed_loop_encode(&best->work->closed_loop, &stream, best->field, nodes,
                                              best->by, LATTICE_MANNER);
    const error_size left = restored_error(best->field, result, nodes, best->by);
    put_room(&stream, 0);
    if (left.max <= tolerance)
        put_no_patches(&stream);
    else
        put_patches(&stream, best->field, result, nodes, best->by, best->how);
    finish_patched(best, CLOSED_LOOP, (error_size){fmin(left.max, tolerance), left.rms}, &stream);
}

static void compress_logarithms(draft *best)
{
    const grid nodes = best->which->grid;
    const scale back = scale_of_powers(best->by);
    SCOPED(bit_writer) stream = {0};
    SCOPED(bit_writer) signs = {0};
    SCOPED(buffer) logarithms = take_logarithms(&signs, best->field, nodes, best->by);
    const lattice result =
        closed_loop_encode(&best->work->closed_loop, &stream,
                           whole_lattice(on_device(&logarithms, READ), FLOAT64, nodes), nodes,
                           scale_of_logarithms(best->by),
                           best->how->is_on_lattice ? LATTICE_MANNER : (loop_manner){0});
    buffer_free(&logarithms);
    put_bytes(&stream, signs.bytes.items, signs.bytes.count);
    SCOPED(buffer) powers = take_powers(&(bit_reader){signs.bytes.items, signs.bytes.count}, result,
                                        nodes, best->by.step);
    const lattice decoded = whole_lattice(on_device(&powers, READ), FLOAT64, nodes);
    put_patches(&stream, best->field, decoded, nodes, back, best->how);
    const double worst = restored_error(best->field, decoded, nodes, back).max;
    finish_patched(best, LOGARITHMIC, (error_size){worst, worst}, &stream);
}

static void refactor(draft *best, bool has_specials, int64_t most_bytes)
{
    SCOPED(segment_table) table = {0};
    const grid nodes = best->which->grid;
    if (!progressive_encode(&best->work->progressive, best->field, nodes, best->by, has_specials,
                            best->how->tolerance, most_bytes, &table, &best->segments))
        return;
    put_segment_table(&best->body, &table, nodes);
    best->method = PROGRESSIVE;
}

int64_t encode_block(block_codec *work, const encoding *how, lattice field, const block *which,
                     bit_writer *to)
{
    SCOPED(draft) best = {work, how, field, which, .method = CONSTANT, .by = how->scale};
    const int64_t count = grid_count(which->grid), raw = count * (int64_t)element_size(field.type);
    int64_t specials = 0;
    if (how->may_have_specials)
        specials = put_specials(&best.specials, field, which->grid, best.by);
    else
        put_no_specials(&best.specials);

    /* Being progressive is worth a little growth. */
    const int64_t most_bytes = how->method == PROGRESSIVE ? raw + raw / 8 : raw;
    if (specials < count && best.by.step) {
        if (how->method == PROGRESSIVE)
            refactor(&best, specials > 0, most_bytes);
        else if (how->method == LOGARITHMIC)
            compress_logarithms(&best);
        else if (how->is_on_lattice)
            round_to_lattice(&best);
        else
            compress(&best);
        if (best.method == CONSTANT ||
            best.specials.bytes.count + best.body.bytes.count + best.segments.bytes.count >
                most_bytes) {
            draft_free(&best);
            best.method = CONSTANT;
            best.has_patches = false;
            best.by = (scale){.low = 1, .fill = NAN};
            put_specials(&best.specials, field, which->grid, best.by);
        }
    }
    const int64_t first = to->bytes.count;
    put_block_head(to, (block_head){best.method, best.by, best.has_patches}, field.type, which);
    put_bytes(to, best.specials.bytes.items, best.specials.bytes.count);
    put_bytes(to, best.body.bytes.items, best.body.bytes.count);
    put_checksum(to, first);
    const int64_t head = to->bytes.count - first;
    put_bytes(to, best.segments.bytes.items, best.segments.bytes.count);
    return head;
}
