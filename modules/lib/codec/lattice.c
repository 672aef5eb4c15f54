#include "codec/lattice.h"

#include <float.h>
#include <math.h>

#pragma STDC FP_CONTRACT OFF

const scale unit_scale = {0, 1, -INFINITY, INFINITY, NAN};

lattice whole_lattice(void *data, element_type type, grid of)
{
    lattice made = {data, type};
    for (int64_t axis = LAST, stride = 1; axis >= 0; stride *= of.sizes[axis--])
        made.axes[axis] = (axis_map){0, 1, of.sizes[axis] - 1, stride};
    return made;
}

typedef enum { COPY, COPY_SPECIAL, ROUND, NORMALIZE, RESTORE, MEASURE } action;

typedef struct {
    lattice to, from;
    scale by;
    double inverse_step, beside_fill;
    int64_t action, type; /* the field's */
    int64_t field_row_stride;
    int64_t passes; /* 2 if a row's odd and even nodes lie apart on either side */
} movement;

static inline double restored(const movement *m, int64_t type, double y)
{
    double x = fma(y, m->by.step, m->by.centre);
    x = x > m->by.low ? x : m->by.low;
    x = x < m->by.high ? x : m->by.high;
    x = type == FLOAT32 ? (float)x : type == INT64 ? rint(x) : x;
    return x == m->by.fill ? m->beside_fill : x;
}

typedef struct {
    double worst[TILE_LANES], squares[TILE_LANES], nodes[TILE_LANES];
} lane_errors;

static inline __attribute__((always_inline)) void move_node(const movement *m, action what,
                                                            int64_t type, int64_t i, int64_t j,
                                                            lane_errors *errors, int64_t lane)
{
    void *const to = m->to.data;
    const void *const from = m->from.data;
    if (what == NORMALIZE) {
        const double x = element_at(from, type, j);
        ((double *)to)[i] = is_ordinary(m->by, x) ? (x - m->by.centre) * m->inverse_step : NAN;
    } else if (what == ROUND) {
        set_element(to, type, i, ((const double *)from)[j]);
    } else if (what == RESTORE) {
        set_element(to, type, i, restored(m, type, ((const double *)from)[j]));
    } else if (errors) {
        const double x = element_at(to, type, i),
                     back = restored(m, type, ((const double *)from)[j]);
        const double error = is_ordinary(m->by, x) ? fabs(back - x) : 0;
        errors->worst[lane] = error > errors->worst[lane] ? error : errors->worst[lane];
        errors->squares[lane] += error * m->inverse_step * (error * m->inverse_step);
        errors->nodes[lane] += is_ordinary(m->by, x) ? 1 : 0;
    } else if (what == COPY || !is_ordinary(m->by, element_at(from, type, j))) {
        copy_element(to, i, from, j, element_size(type));
    }
}

static inline int64_t row_offset(const lattice *of, row r)
{
    return offset_along(of->axes[0], r.at[0]) + offset_along(of->axes[1], r.at[1]) +
           offset_along(of->axes[2], r.at[2]);
}

static inline int64_t lane_stride(axis_map axis, int64_t passes)
{
    return axis.step * passes / (axis.phase_stride ? 2 : 1) * axis.stride;
}

/* A row on one side. With two passes, its even nodes and its odd ones each have this stride. */
typedef struct {
    int64_t even, odd, stride;
} row_side;

static inline row_side side_of_row(const lattice *of, row r, int64_t passes)
{
    const int64_t first = row_offset(of, r);
    return (row_side){first + offset_along(of->axes[LAST], r.at[LAST]),
                      first + offset_along(of->axes[LAST], r.at[LAST] + 1),
                      lane_stride(of->axes[LAST], passes)};
}

static inline bool is_side_by_side(row_side of) { return of.stride == 2 && of.odd == of.even + 1; }

/* Where one side has a row's even and odd nodes side by side and the other has them apart, a vector
 * lane takes a pair. Returns the pairs that it has moved. */
TILE_FUNCTION int64_t move_pairs(const movement *m, action what, int64_t type, row_side to,
                                 row_side from, int64_t pairs, lane_errors *errors)
{
    if (is_side_by_side(to) && from.stride == 1) {
        FOR_LANES(l, pairs) {
            move_node(m, what, type, to.even + 2 * l, from.even + l, errors, l);
            move_node(m, what, type, to.even + 2 * l + 1, from.odd + l, errors, l);
        }
        return pairs;
    }
    if (to.stride != 1 || !is_side_by_side(from)) return 0;
    FOR_LANES(l, pairs) {
        move_node(m, what, type, to.even + l, from.even + 2 * l, errors, l);
        move_node(m, what, type, to.odd + l, from.even + 2 * l + 1, errors, l);
    }
    return pairs;
}

static inline void prefetch_field(const movement *m, action what, int64_t type, row_side to,
                                  row_side from, int64_t lanes)
{
    const int64_t size = (int64_t)element_size(type);
    const row_side own = what == NORMALIZE ? from : to;
    prefetch_bytes((const char *)(what == NORMALIZE ? m->from : m->to).data + own.even * size,
                   8 * m->field_row_stride * size,
                   least(own.stride * lanes * size >> (m->passes - 1), 1024));
}

/* The usual strides are spelt out, so that each gets its own vector code. */
TILE_FUNCTION void move_rows(const movement *m, action what, int64_t type, tiling cut, int64_t tile,
                             lane_errors *errors)
{
    const int64_t passes = m->passes;
    FOR_ROWS(r, cut, tile) {
        const row_side to = side_of_row(&m->to, r, passes), from = side_of_row(&m->from, r, passes);
        if (what != COPY) prefetch_field(m, what, type, to, from, r.lanes);
        int64_t done = 0;
        if (LANES_ARE_SIMD && passes == 2)
            done = move_pairs(m, what, type, to, from, r.lanes / 2, errors);
        for (int64_t is_odd = 0; is_odd < passes; is_odd++) {
            const int64_t lanes = (passes == 2 ? (r.lanes + !is_odd) / 2 : r.lanes) - done;
            const int64_t i = (is_odd ? to.odd : to.even) + to.stride * done;
            const int64_t j = (is_odd ? from.odd : from.even) + from.stride * done;
            if (LANES_ARE_SIMD && to.stride == 1 && from.stride == 1)
                // NOLINTNEXTLINE(bugprone-branch-clone): it does not see into OpenMP loops
                FOR_LANES(l, lanes) move_node(m, what, type, i + l, j + l, errors, l);
            else if (LANES_ARE_SIMD && what == NORMALIZE && to.stride == 1 && from.stride == 2)
                FOR_LANES(l, lanes) move_node(m, what, type, i + l, j + 2 * l, errors, l);
            else
                FOR_COLLIDING_LANES(l, lanes)
                    move_node(m, what, type, i + to.stride * l, j + from.stride * l, errors, l);
        }
    }
}

TILE_FUNCTION void move_typed(const movement *m, action what, tiling cut, int64_t tile,
                              lane_errors *errors)
{
    if (!LANES_ARE_SIMD)
        move_rows(m, what, m->type, cut, tile, errors);
    else if (m->type == FLOAT32)
        move_rows(m, what, FLOAT32, cut, tile, errors);
    else if (m->type == FLOAT64)
        move_rows(m, what, FLOAT64, cut, tile, errors);
    else
        move_rows(m, what, INT64, cut, tile, errors);
}

static bool splits_rows(axis_map axis) { return axis.phase_stride && axis.step % 2; }

static movement movement_of(action what, lattice to, lattice from, scale by)
{
    const int64_t type = what == NORMALIZE ? from.type : to.type;
    const double toward = by.fill < by.high ? by.high : by.low;
    const double beside = type == FLOAT32   ? nextafterf((float)by.fill, (float)toward)
                          : type == FLOAT64 ? nextafter(by.fill, toward)
                                            : by.fill + (toward > by.fill ? 1 : -1);
    const axis_map rows = (what == NORMALIZE ? from : to).axes[LAST - 1];
    const int64_t passes = 1 + (splits_rows(to.axes[LAST]) || splits_rows(from.axes[LAST]));
    return (movement){to,     from, by,   by.step ? 1 / by.step : 0,
                      beside, what, type, rows.step * rows.stride,
                      passes};
}

static void move_evenly(movement m, grid nodes)
{
    const tiling cut = tiling_of(nodes);
    FOR_TILES_OF_ROWS(tile, cut) {
        /* A core keeps a copy of its own in registers. */
        const movement own = m;
        if (!LANES_ARE_SIMD)
            move_typed(&m, (action)m.action, cut, tile, NULL);
        else if (own.action == COPY)
            move_typed(&own, COPY, cut, tile, NULL);
        else if (own.action == NORMALIZE)
            move_typed(&own, NORMALIZE, cut, tile, NULL);
        else if (own.action == ROUND)
            move_rows(&own, ROUND, FLOAT32, cut, tile, NULL);
        else if (own.action == RESTORE)
            move_typed(&own, RESTORE, cut, tile, NULL);
        else
            move_typed(&own, COPY_SPECIAL, cut, tile, NULL);
    }
}

static void skip_to(axis_map *axis, int64_t node) { axis->start += node * axis->step; }

/* A row's final node may be nearer than a step, and then goes by itself. */
static void move(action what, lattice to, lattice from, grid nodes, scale by)
{
    const int64_t final = nodes.sizes[LAST] - 1;
    const axis_map a = to.axes[LAST], b = from.axes[LAST];
    nodes.sizes[LAST] -= a.start + final * a.step > a.last || b.start + final * b.step > b.last;
    move_evenly(movement_of(what, to, from, by), nodes);
    if (nodes.sizes[LAST] > final) return;
    skip_to(&to.axes[LAST], final);
    skip_to(&from.axes[LAST], final);
    nodes.sizes[LAST] = 1;
    move_evenly(movement_of(what, to, from, by), nodes);
}

void copy_nodes(lattice to, lattice from, grid nodes) { move(COPY, to, from, nodes, unit_scale); }
void copy_special_nodes(lattice to, lattice from, grid nodes, scale by)
{
    move(COPY_SPECIAL, to, from, nodes, by);
}
void normalize_nodes(lattice to, lattice from, grid nodes, scale by)
{
    move(NORMALIZE, to, from, nodes, by);
}
void restore_nodes(lattice to, lattice from, grid nodes, scale by)
{
    move(RESTORE, to, from, nodes, by);
}

void round_nodes(lattice to, lattice from, grid nodes)
{
    move(to.type == FLOAT32 ? ROUND : COPY, to, from, nodes, unit_scale);
}

double first_node(lattice of, scale by)
{
    const grid one = {{1, 1, 1, 1}};
    SCOPED(buffer) node = buffer_of(1, sizeof(double));
    normalize_nodes(whole_lattice(on_device(&node, WRITE), FLOAT64, one), of, one, by);
    const double *y = on_host(&node, READ);
    return failed() ? 0 : *y;
}

/* Errors are squared in the given unit. */
static error_size measure_error(lattice field, lattice from, grid nodes, scale by, double unit)
{
    enum { BRANCHES = 16 };
    movement m = movement_of(MEASURE, field, from, by);
    m.inverse_step = 1 / unit;
    tiling cut = tiling_of(nodes);
    cut.tile_rows *= 4;
    cut.tiles = divide_up(cut.rows, cut.tile_rows);
    SCOPED(buffer) partial = buffer_of(cut.tiles * BRANCHES, sizeof(error_size));
    error_size *parts = on_device(&partial, WRITE);
    FOR_TILES_OF_ROWS(tile, cut) {
        const movement own = m;
        lane_errors errors;
        FOR_LANES(l, TILE_LANES) errors.worst[l] = errors.squares[l] = errors.nodes[l] = 0;
        move_typed(LANES_ARE_SIMD ? &own : &m, MEASURE, cut, tile, &errors);
        FOR_LANES(branch, BRANCHES) {
            double worst = 0, squares = 0, count = 0;
#pragma unroll
            for (int l = 0; l < TILE_LANES; l += BRANCHES) {
                worst = errors.worst[l + branch] > worst ? errors.worst[l + branch] : worst;
                squares += errors.squares[l + branch];
                count += errors.nodes[l + branch];
            }
            parts[tile * BRANCHES + branch] = (error_size){worst, squares, (int64_t)count};
        }
    }
    error_size total = {0};
    parts = on_host(&partial, READ);
    for (int64_t i = 0; i < partial.count && !failed(); i++)
        total = (error_size){fmax(total.max, parts[i].max), total.rms + parts[i].rms,
                             total.nodes + parts[i].nodes};
    /* Raised by more than the sum's own rounding, and than a subnormal's. */
    const double mean = total.rms / (double)greatest(total.nodes, 1);
    total.rms = fmin(sqrt(mean) * unit * (1 + 1e-9) + DBL_TRUE_MIN, total.max);
    return total;
}

/* Where the step is far above every error, as beside a huge outlier, their squares underflow. */
error_size restored_error(lattice field, lattice from, grid nodes, scale by)
{
    static const double LEAST_RATIO = 0x1p-400;
    const error_size found = measure_error(field, from, nodes, by, by.step);
    if (found.max == 0 || found.max / by.step >= LEAST_RATIO || !isfinite(found.max)) return found;
    return measure_error(field, from, nodes, by, fmax(found.max, DBL_MIN));
}
