#include "codec/distortion.h"

#include "codec/matched_rows.h"
#include "core/error.h"
#include "core/sum.h"

#include <float.h>

#pragma STDC FP_CONTRACT OFF

enum { SQUARES, NODES, SUMS };

typedef struct {
    _Alignas(64) double worst[TILE_LANES];
    double terms[SUMS][TILE_LANES];
} lane_errors;

static inline void add_error(lane_errors *to, int64_t lane, double error, double inverse_unit)
{
    to->worst[lane] = error > to->worst[lane] ? error : to->worst[lane];
    to->terms[SQUARES][lane] += error * inverse_unit * (error * inverse_unit);
}

TILE_FUNCTION void measure_row(int64_t type, const void *field, const double *y, matched_row nodes,
                               restoration back, double inverse_unit, lane_errors *errors)
{
    FOR_MATCHED_NODES(i, j, lane, nodes, {
        const double decoded = restored(back, type, y[j]);
        const double x = element_at(field, type, i);
        const bool counts = is_ordinary(back.by, x);
        add_error(errors, lane, counts ? fabs(decoded - x) : 0, inverse_unit);
        errors->terms[NODES][lane] += counts ? 1 : 0;
    })
}

/* Where no value is special or could come back as one, in half the instructions. It counts no
 * nodes. */
TILE_FUNCTION void measure_plain_row(int64_t type, const void *field, const double *y,
                                     matched_row nodes, scale by, double inverse_unit,
                                     lane_errors *errors)
{
    FOR_MATCHED_NODES(i, j, lane, nodes,
                      add_error(errors, lane,
                                fabs(in_range(by, type, y[j]) - element_at(field, type, i)),
                                inverse_unit))
}

typedef struct {
    double worst, sums[SUMS];
} error_totals;

typedef struct {
    lattice_pair pair;
    interpolation last_step;
    tiling cut;
    restoration back;
    double inverse_unit;
    int64_t is_plain;
    double *maxima, *sums; /* of each tile */
    error_totals *totals;
} error_task;

/* The decoded values are the lattice's, unless they are given from the row's first on. */
TILE_FUNCTION void measure_nodes(const error_task *task, row r, const double *given,
                                 lane_errors *errors)
{
    const lattice_pair *pair = &task->pair;
    matched_row matched = match_row(pair, r);
    prefetch_later_row(&pair->to, matched.to, matched);
    if (given) matched.from.even = 0;
    const restoration back = task->back;
    const double *y = given ? given : pair->from.data;
    if (task->is_plain) {
        WITH_CONSTANT_TYPE(type, pair->to.type,
                           measure_plain_row(type, pair->to.data, y, matched, back.by,
                                             task->inverse_unit, UNTRACED(errors)))
    } else {
        WITH_CONSTANT_TYPE(type, pair->to.type,
                           measure_row(type, pair->to.data, y, matched, back, task->inverse_unit,
                                       UNTRACED(errors)))
    }
}

TILE_FUNCTION void clear_errors(lane_errors *of)
{
    FOR_LANES(l, TILE_LANES) of->worst[l] = of->terms[SQUARES][l] = of->terms[NODES][l] = 0;
}

TILE_FUNCTION void leave_errors(const error_task *task, int64_t tile, lane_errors *of)
{
    tile_greatest(of->worst, &task->maxima[tile]);
    tile_sums(of->terms, SUMS, task->sums + tile * SUMS);
}

TILE_FUNCTION void measure_stored_tile(const error_task *task, int64_t tile)
{
    lane_errors errors;
    clear_errors(&errors);
    FOR_ROWS(r, &task->cut, tile) measure_nodes(task, r, NULL, &errors);
    leave_errors(task, tile, &errors);
}

TILE_FUNCTION void measure_interpolated_tile(const error_task *task, int64_t tile)
{
    lane_errors errors;
    clear_errors(&errors);
    FOR_ROWS(r, &task->cut, tile) {
        _Alignas(64) double line[ROW_LANES / 2 + 2], y[ROW_LANES + 2];
        const int64_t skipped = r.at[LAST] & 1,
                      pairs = ROW_LANES == 1 ? 1 : (skipped + r.lanes + 1) / 2;
        interpolate_pairs(&task->last_step,
                          (row){{r.at[0], r.at[1], r.at[2], r.at[LAST] / 2}, pairs}, line, y);
        if (skipped)
            for (int64_t l = 0; l < r.lanes; l++) y[l] = y[l + 1];
        measure_nodes(task, r, y, &errors);
    }
    leave_errors(task, tile, &errors);
}

TILE_FUNCTION void total_tile(const error_task *task, int64_t only)
{
    (void)only;
    lane_errors errors;
    FOR_COLLIDING_LANES(lane, TILE_LANES) {
        double worst = 0;
        for (int64_t tile = lane; tile < task->cut.tiles; tile += TILE_LANES)
            worst = fmax(worst, task->maxima[tile]);
        errors.worst[lane] = worst;
    }
    tile_greatest(errors.worst, &task->totals->worst);
    tile_total(task->sums, task->cut.tiles, SUMS, errors.terms, task->totals->sums);
}

TASK_KERNEL(measure_stored, measure_stored_tile, error_task, TILE_LANES)
TASK_KERNEL(measure_interpolated, measure_interpolated_tile, error_task, TILE_LANES)
TASK_KERNEL(total_errors, total_tile, error_task, TILE_LANES)

/* Longer tiles than usual pay for their sums. */
static tiling tiling_for_errors(grid nodes)
{
    enum { TILES_JOINED = 4 };
    tiling cut = tiling_of(nodes);
    cut.tile_rows *= TILES_JOINED;
    cut.tiles = divide_up(cut.rows, cut.tile_rows);
    return cut;
}

static bool is_plain(const trial *of)
{
    return of->is_all_ordinary && isnan(of->by.fill) && !of->by.keeps_zeros;
}

/* Each trial's errors are squared in its unit. */
static void measure_in_units(turn when, trial *trials, int64_t count, const double *units)
{
    int64_t tiles = 0;
    FOR_ALL(one, trials, count) tiles += tiling_for_errors(one->nodes).tiles;
    double *of_tiles = queue_scratch(when.queue, tiles * (1 + SUMS), sizeof *of_tiles);
    error_totals *totals = queue_results(when.queue, count, sizeof *totals);
    const turn first = take_turn(&when);
    for (int64_t i = 0; i < count && !failed(); i++) {
        const trial *one = &trials[i];
        const tiling cut = tiling_for_errors(one->nodes);
        const error_task task = {.pair = pair_of(one->field, one->decoded),
                                 .last_step = one->last_step,
                                 .cut = cut,
                                 .back = restoration_of(one->by, one->field.type),
                                 .inverse_unit = 1 / units[i],
                                 .is_plain = is_plain(one),
                                 .maxima = of_tiles,
                                 .sums = of_tiles + cut.tiles,
                                 .totals = &totals[i]};
        ADD_TASK(first, one->last_step.coarse_values ? measure_interpolated : measure_stored,
                 cut.tiles, task);
        ADD_TASK(when, total_errors, 1, task);
        of_tiles += cut.tiles * (1 + SUMS);
    }
    totals = run_for_results(when.queue, count, sizeof *totals);
    for (int64_t i = 0; i < count; i++) {
        const error_totals own = totals ? totals[i] : (error_totals){0};
        const int64_t nodes =
            is_plain(&trials[i]) ? grid_count(trials[i].nodes) : (int64_t)own.sums[NODES];
        /* Raised by more than the sum's own rounding, and than a subnormal's. */
        const double rms =
            sqrt(own.sums[SQUARES] / (double)greatest(nodes, 1)) * units[i] * (1 + 1e-9) +
            DBL_TRUE_MIN;
        trials[i].error = (error_size){own.worst, fmin(rms, own.worst), nodes};
    }
}

/* Where the step is far above every error, as beside a huge outlier, their squares underflow. */
void measure_errors(turn when, trial *trials, int64_t count)
{
    static const double LEAST_RATIO = 0x1p-400;
    double steps[MOST_BATCH];
    for (int64_t i = 0; i < count; i++) steps[i] = trials[i].by.step;
    measure_in_units(when, trials, count, steps);
    FOR_ALL(one, trials, count) {
        const double worst = one->error.max;
        if (worst != 0 && worst / one->by.step < LEAST_RATIO)
            measure_in_units(when, one, 1, &(double){fmax(worst, DBL_MIN)});
    }
}
