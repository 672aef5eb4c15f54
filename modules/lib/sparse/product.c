#include "sparse/product.h"

#include <math.h>

tiled_view tiled_part(scaled_matrix *a)
{
    tiled_view view = {.diagonal = a->diagonal.count ? on_device(&a->diagonal, READ) : NULL};
    view.backward_runs = a->products++ % 2 ? device_caches() : 0;
    if (a->groups.starts.count) {
        view.group_starts = on_device(&a->groups.starts, READ);
        view.columns = on_device(&a->groups.columns, READ);
        view.values = on_device(&a->groups.values, READ);
        return view;
    }
    view.band_count = a->bands.offsets.count;
    view.band_stride = a->bands.stride;
    view.band_offsets = on_device(&a->bands.offsets, READ);
    view.bands = (const double *)on_device(&a->bands.values, READ) + vector_margin(a);
    if (!a->jagged.values.count) return view;
    view.first_step = on_device(&a->jagged.first_step, READ);
    view.step_starts = on_device(&a->jagged.step_starts, READ);
    view.lane_rows = on_device(&a->jagged.lane_rows, READ);
    view.columns = on_device(&a->jagged.columns, READ);
    view.values = on_device(&a->jagged.values, READ);
    return view;
}

static void multiply_tiles(tiled_view a, range tiles, const double *x, double *y, blend mix,
                           const int64_t *halt)
{
    const int64_t first_tile = tiles.first, count = tiles.count;
    FOR_TILES(k, count) {
        if (*halt) continue;
        double product[TILE_ROWS], scratch[TILE_ROWS];
        const int64_t tile = first_tile + tile_in_turn(&a, k, count), first = tile * TILE_ROWS;
        tile_product(&a, tile, x, product, scratch);
        if (!mix.u) {
            FOR_LANES(lane, TILE_ROWS) y[first + lane] = product[lane];
            continue;
        }
        FOR_LANES(lane, TILE_ROWS) {
            const int64_t i = first + lane;
            y[i] = mix.product * product[lane] + mix.input * x[i] + mix.first * mix.u[i] +
                   mix.second * mix.v[i];
        }
    }
}

/* MPI moves messages only inside its own calls, so the product is cut into pieces with calls in
 * between. A piece still fills the device several times over. */
static int64_t piece_count(const scaled_matrix *a)
{
    enum { MOST_PIECES = 8, TILES_A_TEAM = 8 };
    if (comm_size() == 1) return 1;
    return greatest(least(a->tiles / TILES_A_TEAM / device_width(), MOST_PIECES), 1);
}

void multiply(scaled_matrix *a, const double *x, double *y, const blend *mix, const int64_t *halt)
{
    const blend weights = mix ? *mix : (blend){.product = 1};
    const listed_terms how = {weights.product, on_device(&a->scale, READ), .halt = halt};
    const tiled_view view = tiled_part(a);
    const int64_t pieces = piece_count(a);
    halo_begin(&a->halo, x, how.row_scale);
    for (int64_t k = 0; k < pieces; k++) {
        const int64_t piece = view.backward_runs ? pieces - 1 - k : k;
        multiply_tiles(view, share_of(a->tiles, piece, pieces), x, y, weights, halt);
        if (comm_size() == 1) break;
        halo_advance(&a->halo);
        reductions_advance();
    }
    add_listed_product(&a->long_rows, how, x, y);
    add_listed_product(&a->ghost_rows, how, halo_end(&a->halo), y);
}

void multiply_source(scaled_matrix *a, const double *x, double *y, double *magnitude)
{
    const sparse_view source = sparse_on_device(a->source);
    halo_begin(&a->halo, x, NULL);
    FOR_EACH(row, source.rows) {
        double sum = 0, size = 0;
        for (int64_t at = source.starts[row]; at < source.starts[row + 1]; at++) {
            const int64_t column = source.indices[at];
            if (column < 0 || column >= source.rows) continue;
            const double term = source.values[at] * x[column];
            sum += term;
            size += fabs(term);
        }
        y[row] = sum;
        magnitude[row] = size;
    }
    const double *ghosts = halo_end(&a->halo);
    add_listed_product(&a->ghost_rows, (listed_terms){1}, ghosts, y);
    add_listed_product(&a->ghost_rows, (listed_terms){1, .absolute = true}, ghosts, magnitude);
}
