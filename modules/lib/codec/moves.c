#include "codec/moves.h"

#include "codec/matched_rows.h"

#pragma STDC FP_CONTRACT OFF

TILE_FUNCTION void copy_row(int64_t type, void *to, const void *from, matched_row nodes)
{
    FOR_MATCHED_NODES(i, j, lane, nodes, copy_element(to, i, from, j, element_size(type)))
}

TILE_FUNCTION void copy_special_row(int64_t type, void *to, const void *from, matched_row nodes,
                                    scale by)
{
    FOR_MATCHED_NODES(i, j, lane, nodes,
                      if (!is_ordinary(by, element_at(from, type, j)))
                          copy_element(to, i, from, j, element_size(type)))
}

TILE_FUNCTION void round_row(float *to, const double *from, matched_row nodes)
{
    FOR_MATCHED_NODES(i, j, lane, nodes, to[i] = (float)from[j])
}

static inline double normalized(scale by, double inverse_step, double x)
{
    return is_ordinary(by, x) ? (x - by.centre) * inverse_step : NAN;
}

TILE_FUNCTION void normalize_row(int64_t type, double *to, const void *from, matched_row nodes,
                                 scale by, double inverse_step)
{
    FOR_MATCHED_NODES(i, j, lane, nodes,
                      to[i] = normalized(by, inverse_step, element_at(from, type, j)))
}

TILE_FUNCTION void restore_row(int64_t type, void *to, const double *from, matched_row nodes,
                               restoration back)
{
    FOR_MATCHED_NODES(i, j, lane, nodes, set_element(to, type, i, restored(back, type, from[j])))
}

/* Each kernel takes rows of evenly spaced nodes. */
typedef void move_kernel(lattice_pair pair, tiling cut, scale by);

static void copy_rows(lattice_pair pair, tiling cut, scale by)
{
    (void)by;
    FOR_TILES_OF_ROWS(tile, cut)
        FOR_ROWS(r, cut, tile) {
            const matched_row nodes = match_row(&pair, r);
            WITH_CONSTANT_TYPE(type, pair.to.type,
                               copy_row(type, pair.to.data, pair.from.data, nodes))
        }
}

static void copy_special_rows(lattice_pair pair, tiling cut, scale by)
{
    FOR_TILES_OF_ROWS(tile, cut)
        FOR_ROWS(r, cut, tile) {
            const matched_row nodes = match_row(&pair, r);
            prefetch_later_row(&pair.to, nodes.to, nodes);
            WITH_CONSTANT_TYPE(type, pair.to.type,
                               copy_special_row(type, pair.to.data, pair.from.data, nodes, by))
        }
}

static void round_rows(lattice_pair pair, tiling cut, scale by)
{
    (void)by;
    FOR_TILES_OF_ROWS(tile, cut)
        FOR_ROWS(r, cut, tile) {
            const matched_row nodes = match_row(&pair, r);
            prefetch_later_row(&pair.to, nodes.to, nodes);
            round_row(pair.to.data, pair.from.data, nodes);
        }
}

static void normalize_rows(lattice_pair pair, tiling cut, scale by)
{
    const double inverse_step = by.step ? 1 / by.step : 0;
    FOR_TILES_OF_ROWS(tile, cut)
        FOR_ROWS(r, cut, tile) {
            const matched_row nodes = match_row(&pair, r);
            prefetch_later_row(&pair.from, nodes.from, nodes);
            WITH_CONSTANT_TYPE(
                type, pair.from.type,
                normalize_row(type, pair.to.data, pair.from.data, nodes, by, inverse_step))
        }
}

static void restore_rows(lattice_pair pair, tiling cut, scale by)
{
    const restoration back = restoration_of(by, pair.to.type);
    FOR_TILES_OF_ROWS(tile, cut)
        FOR_ROWS(r, cut, tile) {
            const matched_row nodes = match_row(&pair, r);
            prefetch_later_row(&pair.to, nodes.to, nodes);
            WITH_CONSTANT_TYPE(type, pair.to.type,
                               restore_row(type, pair.to.data, pair.from.data, nodes, back))
        }
}

static bool is_clipped(axis_map axis, int64_t node)
{
    return axis.start + node * axis.step > axis.last;
}
static void skip_to(axis_map *axis, int64_t node) { axis->start += node * axis->step; }

/* A row's final node may be nearer than a step, and then goes by itself. */
static void move(move_kernel *kernel, lattice to, lattice from, grid nodes, scale by)
{
    const int64_t final = nodes.sizes[LAST] - 1;
    const bool is_apart = is_clipped(to.axes[LAST], final) || is_clipped(from.axes[LAST], final);
    nodes.sizes[LAST] -= is_apart;
    kernel(pair_of(to, from), tiling_of(nodes), by);
    if (!is_apart) return;
    skip_to(&to.axes[LAST], final);
    skip_to(&from.axes[LAST], final);
    nodes.sizes[LAST] = 1;
    kernel(pair_of(to, from), tiling_of(nodes), by);
}

void copy_nodes(lattice to, lattice from, grid nodes)
{
    move(copy_rows, to, from, nodes, unit_scale);
}

void copy_special_nodes(lattice to, lattice from, grid nodes, scale by)
{
    move(copy_special_rows, to, from, nodes, by);
}

void normalize_nodes(lattice to, lattice from, grid nodes, scale by)
{
    move(normalize_rows, to, from, nodes, by);
}

void restore_nodes(lattice to, lattice from, grid nodes, scale by)
{
    move(restore_rows, to, from, nodes, by);
}

void round_nodes(lattice to, lattice from, grid nodes)
{
    move(to.type == FLOAT32 ? round_rows : copy_rows, to, from, nodes, unit_scale);
}

double first_node(lattice of, scale by)
{
    const grid one = {{1, 1, 1, 1}};
    SCOPED(buffer) node = buffer_of(1, sizeof(double));
    normalize_nodes(whole_lattice(on_device(&node, WRITE), FLOAT64, one), of, one, by);
    const double *y = on_host(&node, READ);
    return failed() ? 0 : *y;
}
