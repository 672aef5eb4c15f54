#include "codec/block_head.h"
#include "codec/logarithm.h"
#include "codec/moves.h"
#include "codec/patches.h"
#include "codec/specials.h"

#include <math.h>

/* The wanted nodes, in a grid that has been halved so many times along each axis. */
static lattice selected(lattice of, const block *which, const selection *wanted,
                        const int64_t halvings[CODEC_AXES])
{
    for (int k = 0; k < CODEC_AXES; k++) {
        of.axes[k].start = divide_up(wanted->first[which->axes[k]], 1L << halvings[k]);
        of.axes[k].step = 1L << least(wanted->coarsen - halvings[k], MOST_LEVELS);
    }
    return of;
}

/* All of a block's squared error could lie in a part of it, and how many ordinary nodes a part has
 * is known only if the block has no others. */
static double bound_for(error_size error, error_norm norm, double share, bool has_specials)
{
    /* No block has nodes enough for a true RMS this far below its greatest error. The first
     * release stored such, where the squares underflowed. */
    const bool has_underflowed = error.rms * 0x1p12 < error.max;
    if (norm == NORM_MAX || has_underflowed || (share < 1 && has_specials)) return error.max;
    return share < 1 ? fmin(error.max, error.rms / sqrt(share) * (1 + 1e-12)) : error.rms;
}

/* Marks the special nodes in the way that the scale of the logarithms will find them. */
static buffer special_logarithms(lattice specials, grid nodes, scale by)
{
    const int64_t count = specials.data ? grid_count(nodes) : 0, type = specials.type;
    const void *values = specials.data;
    buffer made = buffer_of(count, sizeof(float));
    float *marks = on_device(&made, WRITE);
    FOR_EACH(i, count) marks[i] = is_ordinary(by, element_at(values, type, i)) ? 0 : NAN;
    return made;
}

static buffer decode_powers(block_codec *work, bit_reader *stream, lattice specials, grid nodes,
                            scale by)
{
    SCOPED(buffer) marks = special_logarithms(specials, nodes, by);
    const lattice logarithms = closed_loop_decode(
        &work->closed_loop, stream,
        whole_lattice(specials.data ? on_device(&marks, READ) : NULL, FLOAT32, nodes), nodes,
        scale_of_logarithms(by));
    get_bytes(stream, 0);
    return take_powers(stream, logarithms, nodes, by.step);
}

static buffer patched_block(bit_reader *stream, int64_t patches, lattice values, element_type type,
                            grid nodes, scale by)
{
    buffer made = buffer_of(grid_count(nodes), element_size(type));
    restore_nodes(whole_lattice(on_device(&made, WRITE), type, nodes), values, nodes, by);
    apply_patches(stream, patches, &made);
    return made;
}

double decode_block(block_codec *work, const byte_source *from, range head, const block *which,
                    const selection *wanted, lattice to)
{
    static const int64_t unhalved[CODEC_AXES];
    SCOPED_MEMORY void *bytes = read_stream(from, head);
    bit_reader stream = checked_reader(bytes, head.count);
    const grid nodes = which->grid;
    const block_head start = get_block_head(&stream, to.type, which);
    const block_method method = start.method;
    const scale by = start.by, back = method == LOGARITHMIC ? scale_of_powers(by) : by;
    SCOPED(buffer) special_values = {0};
    get_bytes(&stream, 0);
    const bool has_specials = get_specials(&stream, to.type, nodes, &special_values);
    get_bytes(&stream, 0);
    const lattice specials =
        whole_lattice(has_specials ? on_device(&special_values, READ) : NULL, to.type, nodes);
    grid counts;
    for (int k = 0; k < CODEC_AXES; k++) counts.sizes[k] = wanted->counts[which->axes[k]];
    const double share =
        wanted->coarsen ? 1 : (double)grid_count(counts) / (double)grid_count(nodes);
    if (failed()) return 0;

    double bound = 0;
    lattice values = {.type = FLOAT64};
    SCOPED(buffer) held = {0};
    SCOPED(buffer) patched = {0};
    if (method == CONSTANT) {
        held = buffer_zeroed(1, sizeof(double));
        values.data = on_device(&held, READ);
    } else if (method != PROGRESSIVE) {
        const double max = get_real(&stream), rms = get_real(&stream);
        bound = bound_for((error_size){max, rms}, wanted->norm, share, has_specials);
        if (method == LOGARITHMIC) held = decode_powers(work, &stream, specials, nodes, by);
        values = method == LOGARITHMIC
                     ? whole_lattice(on_device(&held, READ), FLOAT64, nodes)
                     : closed_loop_decode(&work->closed_loop, &stream, specials, nodes, by);
        get_bytes(&stream, 0);
        const int64_t patches = start.has_patches ? get_patch_count(&stream, nodes) : 0;
        if (patches) {
            patched = patched_block(&stream, patches, values, to.type, nodes, back);
            values = whole_lattice(on_device(&patched, READ), to.type, nodes);
        }
        values = selected(values, which, wanted, unhalved);
    } else {
        SCOPED(segment_table) table = {0};
        get_segment_table(&stream, &table, nodes);
        if (failed()) return 0;
        const truncation_point *enough = table.truncation_points.items,
                               *const top = enough + table.truncation_points.count - 1;
        while ((bound = bound_for(enough->error, wanted->norm, share, has_specials)) >
                   wanted->tolerance &&
               enough < top)
            enough++;
        const level *reached =
            progressive_decode(&work->progressive, &table, enough->segments, from,
                               head.first + head.count, nodes, wanted->coarsen, &values);
        values = selected(values, which, wanted, reached->halvings);
    }
    if (patched.count)
        copy_nodes(to, values, counts);
    else
        restore_nodes(to, values, counts, back);
    if (has_specials)
        copy_special_nodes(to, selected(specials, which, wanted, unhalved), counts, by);
    return bound;
}
