#include "mgard/lattice.h"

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

static inline __attribute__((always_inline)) void
move_node(const movement *m, action what, int64_t type, void *restrict to,
          const void *restrict from, int64_t i, int64_t j, lane_errors *errors, int64_t lane)
{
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

/* The usual strides are spelt out, so that each gets its own vector code. Where one side has a
 * row's even and odd nodes side by side, a lane takes both. */
TILE_FUNCTION void move_rows(const movement *m, action what, int64_t type, tiling cut, int64_t tile,
                             lane_errors *errors)
{
    void *const to = m->to.data;
    const void *const from = m->from.data;
    const axis_map along_to = m->to.axes[LAST], along_from = m->from.axes[LAST];
    const int64_t passes = m->passes;
    const int64_t a = lane_stride(along_to, passes), b = lane_stride(along_from, passes);
    const bool reads_field = what == NORMALIZE;
    const int64_t size = (int64_t)element_size(type), ahead = 4 * m->field_row_stride * size;
    FOR_ROWS(r, cut, tile) {
        const int64_t to_row = row_offset(&m->to, r), from_row = row_offset(&m->from, r);
        const int64_t i[] = {to_row + offset_along(along_to, r.at[LAST]),
                             to_row + offset_along(along_to, r.at[LAST] + 1)};
        const int64_t j[] = {from_row + offset_along(along_from, r.at[LAST]),
                             from_row + offset_along(along_from, r.at[LAST] + 1)};
        if (what != COPY)
            prefetch_bytes((const char *)(reads_field ? from : to) +
                               (reads_field ? j[0] : i[0]) * size,
                           ahead, least((reads_field ? b : a) * r.lanes / passes * size, 1024));
        const bool is_paired = LANES_ARE_SIMD && passes == 2;
        const bool joins = is_paired && a == 2 && b == 1 && i[1] == i[0] + 1;
        const bool parts = is_paired && a == 1 && b == 2 && j[1] == j[0] + 1;
        const int64_t done = joins || parts ? r.lanes / 2 : 0;
        if (LANES_ARE_SIMD && joins) {
            FOR_LANES(l, done) {
                move_node(m, what, type, to, from, i[0] + 2 * l, j[0] + l, errors, l);
                move_node(m, what, type, to, from, i[0] + 2 * l + 1, j[1] + l, errors, l);
            }
        }
        if (LANES_ARE_SIMD && parts) {
            FOR_LANES(l, done) {
                move_node(m, what, type, to, from, i[0] + l, j[0] + 2 * l, errors, l);
                move_node(m, what, type, to, from, i[1] + l, j[0] + 2 * l + 1, errors, l);
            }
        }
        for (int64_t pass = 0; pass < passes; pass++) {
            const int64_t lanes = ((r.lanes - pass + passes - 1) >> (passes - 1)) - done;
            const int64_t to_first = (pass ? i[1] : i[0]) + a * done,
                          from_first = (pass ? j[1] : j[0]) + b * done;
            if (LANES_ARE_SIMD && a == 1 && b == 1)
                FOR_LANES(l, lanes)
                    move_node(m, what, type, to, from, to_first + l, from_first + l, errors, l);
            else
                FOR_COLLIDING_LANES(l, lanes)
                    move_node(m, what, type, to, from, to_first + a * l, from_first + b * l, errors,
                              l);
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

error_size restored_error(lattice field, lattice from, grid nodes, scale by)
{
    enum { BRANCHES = 16 };
    const movement m = movement_of(MEASURE, field, from, by);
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
    /* Raised by more than the sum's own rounding. */
    total.rms =
        fmin(sqrt(total.rms / (double)greatest(total.nodes, 1)) * by.step * (1 + 1e-9), total.max);
    return total;
}
