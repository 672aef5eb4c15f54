/* The kernels of substitution.c, which includes this file once for each PACK. */

TILE_FUNCTION void PACKED(start_vector)(const sweep *in, const block_view *one)
{
    FOR_COLLIDING_LANES(lane, one->order * PARTS) {
        const int64_t i = PACK_OF(lane);
        PART start = {0};
        if (i < one->pivots) {
            const int32_t row = in->pivots[one->first_pivot + i];
            start = OWN((PACK *)in->outer, row, lane) * (in->scales ? in->scales[row] : 1);
        }
        OWN((PACK *)in->vectors, one->vector + i, lane) = start;
    }
}

/* Adds a child's rest to its parent's vector on the way up, and takes it from there on the way
 * down. */
TILE_FUNCTION void PACKED(pass_rest)(PACK *parent, PACK *rest, const int32_t *places, int64_t count,
                                     const bool is_up)
{
    FOR_COLLIDING_LANES(lane, count * PARTS) {
        const int64_t i = PACK_OF(lane);
        if (is_up)
            OWN(parent, places[i], lane) += OWN(rest, i, lane);
        else
            OWN(rest, i, lane) = OWN(parent, places[i], lane);
    }
}

TILE_FUNCTION void PACKED(meet_children)(const sweep *in, const block_view *one, const bool is_up)
{
    for (int32_t i = 0; i < one->children.count; i++) {
        PACK *vectors = in->vectors;
        const block_view *child = &in->views[in->children[one->children.first + i]];
        PACKED(pass_rest)(vectors + one->vector, vectors + child->vector + child->pivots,
                          in->places + child->first_place, child->order - child->pivots, is_up);
    }
}

/* f[from, to) -= some columns times y. */
TILE_FUNCTION void PACKED(subtract_columns)(const double *first, int64_t stride, int64_t count,
                                            const PACK *y, PACK *f, int64_t from, int64_t to)
{
    FOR_LANES(lane, (to - from) * PARTS) {
        const int64_t i = PACK_OF(lane);
        PART sum = OWN(f, from + i, lane);
        ROLLED_UP
        for (int done = 0; done < COLUMNS_AT_ONCE; done += LANE_COLUMNS) {
#pragma unroll
            for (int j = 0; j < LANE_COLUMNS; j++)
                sum -= column_of(first + from, stride, count, done + j)[i] * OWN(y, done + j, lane);
        }
        OWN(f, from + i, lane) = sum;
    }
}

/* Leaves the solution in `solved` and in y, which has zeros after it. Without `solves`, it is there
 * already. */
TILE_FUNCTION void PACKED(solve_forward)(const double *corner, int64_t stride, int64_t count,
                                         const PACK *f, PACK *solved, PACK *y, const bool solves)
{
    FOR_COLLIDING_LANES(lane, PARTS) {
        ROLLED_UP
        for (int k = 0; k < COLUMNS_AT_ONCE; k++) {
            if (solves && k < count) {
                PART sum = OWN(f, k, lane);
                ROLLED_UP
                for (int j = 0; j < k; j++) sum -= corner[j * stride + k] * OWN(y, j, lane);
                OWN(solved, k, lane) = sum * (1 / corner[k * stride + k]);
            }
            OWN(y, k, lane) = k < count ? OWN(solved, k, lane) : (PART){0};
        }
    }
}

TILE_FUNCTION void PACKED(forward_rows)(const sweep *in, const block_view *one, int64_t from,
                                        int64_t to, PACK *y, const bool solves)
{
    for (int32_t k = 0; k < one->pivots; k += COLUMNS_AT_ONCE) {
        if (solves && !one->is_split)
            fetch_ahead(group_at(in, one, k), group_width(one, k), one->stride, 1);
        PACKED(solve_forward)(group_at(in, one, k) + k, one->stride, group_width(one, k),
                              (PACK *)in->vectors + one->vector + k,
                              (PACK *)in->middle + one->first_pivot + k, y, solves);
        PACKED(subtract_columns)(group_at(in, one, k), one->stride, group_width(one, k), y,
                                 (PACK *)in->vectors + one->vector,
                                 greatest(from, k + group_width(one, k)), to);
    }
}

static void PACKED(forward)(sweep way, const solve_stage *stage, const stage_tiles *tables)
{
    const int32_t *sequence = tables->sequence, *starts = tables->run_starts + stage->runs.first;
    const block_tile *tiles = tables->row_tiles + stage->row_tiles.first;
    const int64_t runs = stage->runs.count, count = stage->row_tiles.count;
    SEND_WORDS(way);
    FOR_TILES(run, runs) {
        const sweep in = RECEIVED(sweep, way);
        PACK y[COLUMNS_AT_ONCE];
        for (int32_t at = starts[run]; at < starts[run + 1]; at++) {
            const block_view *one = &in.views[sequence[at]];
            PACKED(start_vector)(&in, one);
            PACKED(meet_children)(&in, one, true);
            PACKED(forward_rows)(&in, one, 0, one->is_split ? one->pivots : one->order, y, true);
        }
    }
    FOR_TILES(tile, count) {
        const sweep in = RECEIVED(sweep, way);
        PACK y[COLUMNS_AT_ONCE];
        const block_view *one = &in.views[tiles[tile].block];
        PACKED(forward_rows)(&in, one, tiles[tile].first,
                             least(tiles[tile].first + SOLVE_TILE_ROWS, one->order), y, false);
    }
}

/* solved -= some columns' products with x[from, to). */
TILE_FUNCTION void PACKED(subtract_products)(const double *first, int64_t stride, int64_t count,
                                             const PACK *x, int64_t from, int64_t to,
                                             PACK (*partial)[COLUMNS_AT_ONCE], PACK *solved)
{
    enum { SUMS = PACKED(summed_columns), GROUPS = COLUMNS_AT_ONCE / SUMS };
    FOR_COLLIDING_LANES(lane, PARTS * SUM_LANES * GROUPS) {
#pragma clang fp reassociate(on)
        const int64_t own = PACK_OF(lane) % SUM_LANES, skipped = PACK_OF(lane) / SUM_LANES * SUMS;
        const double *columns[SUMS];
#pragma unroll
        for (int j = 0; j < SUMS; j++) columns[j] = column_of(first, stride, count, skipped + j);
        PART sums[SUMS] = {0};
        ROLLED_UP
        for (int64_t i = from + own; i < to; i += SUM_LANES) {
#pragma unroll
            for (int j = 0; j < SUMS; j++) sums[j] += columns[j][i] * OWN(x, i, lane);
        }
#pragma unroll
        for (int j = 0; j < SUMS; j++) OWN(partial[own], skipped + j, lane) = sums[j];
    }
    FOR_COLLIDING_LANES(lane, count * PARTS) {
        const int64_t j = PACK_OF(lane);
        PART rest = OWN(solved, j, lane);
        for (int k = 0; k < SUM_LANES; k++) rest -= OWN(partial[k], j, lane);
        OWN(solved, j, lane) = rest;
    }
}

TILE_FUNCTION void PACKED(solve_backward)(const double *corner, int64_t stride, int64_t count,
                                          const PACK *solved, PACK *x)
{
    FOR_COLLIDING_LANES(lane, PARTS) {
        ROLLED_UP
        for (int k = (int)count - 1; k >= 0; k--) {
            PART sum = OWN(solved, k, lane);
            ROLLED_UP
            for (int i = k + 1; i < count; i++) sum -= corner[k * stride + i] * OWN(x, i, lane);
            OWN(x, k, lane) = sum * (1 / corner[k * stride + k]);
        }
    }
}

TILE_FUNCTION void PACKED(backward_columns)(const sweep *in, const block_view *one, int64_t k,
                                            int64_t from, int64_t to,
                                            PACK (*partial)[COLUMNS_AT_ONCE])
{
    if (from < to)
        PACKED(subtract_products)(group_at(in, one, k), one->stride, group_width(one, k),
                                  (PACK *)in->vectors + one->vector, from, to, partial,
                                  (PACK *)in->middle + one->first_pivot + k);
}

TILE_FUNCTION void PACKED(finish_vector)(const sweep *in, const block_view *one)
{
    FOR_COLLIDING_LANES(lane, one->pivots * PARTS) {
        const int64_t k = PACK_OF(lane);
        const int32_t column = in->pivots[one->first_pivot + k];
        OWN((PACK *)in->outer, column, lane) =
            OWN((PACK *)in->vectors, one->vector + k, lane) * (in->scales ? in->scales[column] : 1);
    }
}

/* A large block sums in two parts even where it is not split, so that the threads change no bit. */
TILE_FUNCTION void PACKED(backward_block)(const sweep *in, const block_view *one,
                                          PACK (*partial)[COLUMNS_AT_ONCE])
{
    for (int32_t k = (int32_t)round_up(one->pivots, COLUMNS_AT_ONCE) - COLUMNS_AT_ONCE; k >= 0;
         k -= COLUMNS_AT_ONCE) {
        if (!one->is_split) fetch_ahead(group_at(in, one, k), group_width(one, k), one->stride, -1);
        for (int part = (int)one->is_split; part < 2; part++) {
            const int64_t end = is_large_block(one->pivots, one->order) ? one->pivots : one->order;
            PACKED(backward_columns)(in, one, k, part ? k + group_width(one, k) : end,
                                     part ? end : one->order, partial);
        }
        PACKED(solve_backward)(group_at(in, one, k) + k, one->stride, group_width(one, k),
                               (PACK *)in->middle + one->first_pivot + k,
                               (PACK *)in->vectors + one->vector + k);
    }
    PACKED(finish_vector)(in, one);
    PACKED(meet_children)(in, one, false);
}

static void PACKED(backward)(sweep way, const solve_stage *stage, const stage_tiles *tables)
{
    const int32_t *sequence = tables->sequence, *starts = tables->run_starts + stage->runs.first;
    const block_tile *tiles = tables->column_tiles + stage->column_tiles.first;
    const int64_t runs = stage->runs.count, count = stage->column_tiles.count;
    const int64_t lanes = GPU_PACK_LANES * COLUMNS_AT_ONCE / FEW_LANE_COLUMNS;
    SEND_WORDS(way);
    FOR_NARROW_TILES(tile, count, lanes) {
        const sweep in = RECEIVED(sweep, way);
        PACK partial[SUM_LANES][COLUMNS_AT_ONCE];
        const block_view *one = &in.views[tiles[tile].block];
        PACKED(backward_columns)(&in, one, tiles[tile].first, one->pivots, one->order, partial);
    }
    FOR_NARROW_TILES(run, runs, lanes) {
        const sweep in = RECEIVED(sweep, way);
        PACK partial[SUM_LANES][COLUMNS_AT_ONCE];
        for (int32_t at = starts[run + 1] - 1; at >= starts[run]; at--)
            PACKED(backward_block)(&in, &in.views[sequence[at]], partial);
    }
}
