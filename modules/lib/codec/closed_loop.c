#include "codec/closed_loop.h"

#include "codec/entropy.h"
#include "codec/moves.h"

#include <math.h>

typedef struct {
    closed_loop *work;
    lattice field; /* the originals, or for a decoder the special nodes */
    grid nodes;
    scale by;
    loop_manner manner;
    schedule order;
    double root; /* the first node */

    bit_writer *predictors; /* NULL for a decoder */
    int64_t runs, run_ends[MOST_PASSES << LAST];
    bit_reader *from;
    entropy_decoder *numbers;
} coding;

typedef struct {
    lattice values, sizes;
} reconstruction;

static reconstruction start_from_root(coding *job)
{
    buffer *root = job->work->root;
    const double first = job->root;
    double *value = buffer_room(&root[0], 1, sizeof *value);
    float *size = buffer_room(&root[1], 1, sizeof *size);
    FOR_EACH(i, 1) value[i] = first, size[i] = 0;
    const grid one = {{1, 1, 1, 1}};
    return (reconstruction){whole_lattice(value, FLOAT64, one), whole_lattice(size, FLOAT32, one)};
}

static lattice every_second(lattice of, int64_t axis, int64_t first)
{
    of.axes[axis].start += first * of.axes[axis].step;
    of.axes[axis].step *= 2;
    return of;
}

/* Puts the coarser grid on the even nodes, and the field on the odd ones. */
static void load_pass(const coding *job, const pass *now, reconstruction own,
                      reconstruction coarser)
{
    const int64_t axis = now->axis;
    grid even = now->fine, odd = now->fine;
    odd.sizes[axis] /= 2;
    even.sizes[axis] -= odd.sizes[axis];
    copy_nodes(every_second(own.values, axis, 0), coarser.values, even);
    copy_nodes(every_second(own.sizes, axis, 0), coarser.sizes, even);
    lattice field = job->field;
    for (int a = 0; a < CODEC_AXES; a++) field.axes[a].step *= now->spacings[a];
    if (field.data)
        normalize_nodes(every_second(own.values, axis, 1), every_second(field, axis, 1), odd,
                        job->by);
}

static void code_phase(coding *job, const pass *now, int64_t phase, pass_data data)
{
    closed_loop *work = job->work;
    const neighbourhood around = neighbourhood_of(now, phase);
    const predictor fitted = job->predictors ? train_predictor(&work->training, now, phase, data,
                                                               &around, job->manner.is_hasty)
                                             : get_predictor(job->from, &around);
    if (!work->taps.count) work->taps = buffer_of(1, sizeof(stencil));
    stencil *filled = on_host(&work->taps, WRITE);
    if (failed()) return;
    fill_stencil(filled, &fitted, &around);
    const stencil *taps = on_device(&work->taps, READ);

    const int64_t count = grid_count(phase_grid(now, phase));
    if (job->predictors) {
        put_predictor(job->predictors, &fitted, &around);
        const int64_t first = job->runs ? job->run_ends[job->runs - 1] : 0;
        encode_phase(now, phase, data, taps, (uint64_t *)on_device(&work->symbols, WRITE) + first);
        job->run_ends[job->runs++] = first + count;
    } else {
        uint64_t *symbols = buffer_room(&work->symbols, count, sizeof *symbols);
        predict_phase(now, phase, data, taps, symbols);
        entropy_decode(job->numbers, symbols, count);
        correct_phase(now, phase, data, symbols);
    }
}

static pass pass_at(const coding *job, int p)
{
    pass made = pass_of(job->nodes, job->order.spacings[p], job->order.axes[p]);
    for (int a = 0; a < CODEC_AXES; a++) made.slopes[a] = job->order.slopes[p][a];
    return made;
}

/* Passes take turns at two places in one array, with the finest at its start. That one has copied
 * the last before it fills its own second half, so the other place may begin there. */
static int64_t place_passes(const coding *job, int64_t *second_place)
{
    int64_t finest = 0, rooms[2] = {0};
    for (int p = 0; p < job->order.count; p++) {
        const pass one = pass_at(job, p);
        const int64_t size = one.phases * one.phase_size;
        if (p == 0) finest = size;
        rooms[p % 2] = greatest(rooms[p % 2], p ? size : size / 2);
    }
    *second_place = rooms[0];
    return greatest(finest, rooms[0] + rooms[1]) + STRIP_SLACK;
}

/* Short axes are mostly halo, and the encoder may halve any axes first. So this tries each order of
 * the first three passes, which take the most room. */
double closed_loop_bytes(grid nodes)
{
    enum { PASSES = 3, ORDERS = CODEC_AXES * CODEC_AXES * CODEC_AXES };
    int64_t room = 0, unused = 0;
    for (int digits = 0; digits < ORDERS; digits++) {
        coding job = {.nodes = nodes, .order.spacings = {{1, 1, 1, 1}}};
        schedule *order = &job.order;
        for (int p = 0, rest = digits; p < PASSES; p++, rest /= CODEC_AXES) {
            const int axis = order->axes[p] = rest % CODEC_AXES;
            if (order->spacings[p][axis] >= nodes.sizes[axis]) break;
            order->count++;
            for (int a = 0; a < CODEC_AXES; a++)
                order->spacings[p + 1][a] = order->spacings[p][a] << (a == axis);
        }
        room = greatest(room, place_passes(&job, &unused));
    }
    return (double)(room * (sizeof(double) + sizeof(float)) + grid_count(nodes) * sizeof(uint64_t));
}

static lattice code_passes(coding *job)
{
    reconstruction known = start_from_root(job);
    int64_t second_place = 0;
    const int64_t room = place_passes(job, &second_place);
    double *values = buffer_room(&job->work->values, room, sizeof *values);
    float *sizes = buffer_room(&job->work->sizes, room, sizeof *sizes);
    for (int p = job->order.count - 1; p >= 0 && !failed(); p--) {
        const pass now = pass_at(job, p);
        const int64_t half = now.phases / 2, place = p % 2 * second_place;
        const pass_data data = {values + place, sizes + place, job->field.data != NULL,
                                job->manner.snaps};
        const reconstruction own = {pass_lattice(&now, data.values, FLOAT64),
                                    pass_lattice(&now, data.sizes, FLOAT32)};
        load_pass(job, &now, own, known);
        for (int64_t phase = half; phase < now.phases; phase++) {
            fill_halos(&now, phase == half ? (range){0, half} : (range){phase - 1, 1}, data);
            code_phase(job, &now, phase, data);
        }
        known = own;
    }
    return known.values;
}

lattice closed_loop_encode(closed_loop *work, bit_writer *to, lattice field, grid nodes, scale by,
                           loop_manner manner)
{
    SCOPED(bit_writer) predictors = {0};
    const double root = first_node(field, by);
    coding job = {work,
                  field,
                  nodes,
                  by,
                  manner,
                  choose_schedule(field, nodes, by, manner.is_hasty),
                  isnan(root) ? 0 : (double)llrint(root),
                  &predictors};
    const uint64_t *symbols = buffer_room(&work->symbols, grid_count(nodes), sizeof *symbols);
    const lattice reconstructed = code_passes(&job);
    put_bits(to, manner.snaps, 1);
    put_signed(to, (int64_t)job.root, 8);
    put_schedule(to, &job.order, nodes);
    entropy_encode(to, symbols, job.run_ends, job.runs, PHASE_CONTEXTS);
    put_bytes(to, predictors.bytes.items, predictors.bytes.count);
    return reconstructed;
}

lattice closed_loop_decode(closed_loop *work, bit_reader *from, lattice specials, grid nodes,
                           scale by)
{
    SCOPED(entropy_decoder) numbers = {0};
    coding job = {work,         specials,           nodes, by, {get_bits(from, 1)},
                  .from = from, .numbers = &numbers};
    job.root = (double)get_signed(from, 8, 1L << 48);
    job.order = get_schedule(from, nodes);
    entropy_open(&numbers, from, PHASE_CONTEXTS);
    return code_passes(&job);
}

void closed_loop_free(closed_loop *of)
{
    FREE_BUFFERS(&of->values, &of->sizes, &of->symbols, &of->taps, &of->root[0], &of->root[1]);
    training_free(&of->training);
}
