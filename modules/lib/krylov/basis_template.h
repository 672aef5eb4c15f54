/* basis_sweeps.c includes this once for each REAL in which a basis may be kept. */
#define TYPED(name) JOIN(REAL, name)

TILE_FUNCTION void TYPED(project_on_some)(const double *vectors, int64_t stride, int64_t count,
                                          range rows, const REAL *restrict weighted,
                                          REAL terms[restrict][WARP_LANES], double *sums,
                                          int64_t stretches)
{
    const int64_t steps = rows.count / WARP_LANES, first = rows.first;
    FOR_LANES(i, count * WARP_LANES) terms[i / WARP_LANES][i % WARP_LANES] = 0;
    FOR_LANES_OF_GROUPS(j, count, k, steps, member)
        terms[j][member] +=
            ((const REAL *)(vectors + j * stride))[first + k * WARP_LANES + member] *
            weighted[k * WARP_LANES + member];
    FOR_COLLIDING_LANES(j, count) {
        double parts[4] = {0};
#pragma unroll
        for (int k = 0; k < WARP_LANES; k++) parts[k % 4] += terms[j][k];
        sums[j * stretches] = (parts[0] + parts[1]) + (parts[2] + parts[3]);
    }
}

TILE_FUNCTION void TYPED(project_stretch)(const vectors *v, const vector_block *basis,
                                          int64_t count, int64_t stretch, const REAL *weighted,
                                          REAL terms[][WARP_LANES], double *sums)
{
    for (int64_t j = 0; j < count; j += SIDE_BY_SIDE)
        TYPED(project_on_some)(vector_at(*basis, j), basis->stride, least(count - j, SIDE_BY_SIDE),
                               (range){stretch * STRETCH_ROWS, rows_of_stretch(v, stretch)},
                               weighted, terms, sums + j * stretches_of(v) + stretch,
                               stretches_of(v));
}

static void TYPED(project)(vectors v, vector_block basis, const double *x, double *sums)
{
    FOR_TILES(stretch, stretches_of(&v)) {
        REAL weighted[STRETCH_ROWS], terms[SIDE_BY_SIDE][WARP_LANES];
        const int64_t first = stretch * STRETCH_ROWS;
        FOR_LANES(i, rows_of_stretch(&v, stretch))
            weighted[i] = (REAL)x[first + i] * v.unscale[first + i] * v.unscale[first + i];
        TYPED(project_stretch)(&v, &basis, basis.count, stretch, weighted, terms, sums);
    }
}

/* Four vectors at a time, so that the sum is seldom stored. */
TILE_FUNCTION void TYPED(combine)(const vector_block *basis, const double *weights, int64_t first,
                                  int64_t rows, REAL *restrict sum)
{
    const int64_t fours = basis->count / 4, rest = basis->count % 4,
                  stride = basis->stride * (int64_t)sizeof(double) / (int64_t)sizeof(REAL);
    const REAL *all = (const REAL *)basis->first + first;
    FOR_STEPS_AND_LANES(k, fours, i, rows) {
        const REAL *x = all + 4 * k * stride + i;
        const double *by = weights + 4 * k;
        sum[i] += ((REAL)by[0] * x[0] + (REAL)by[1] * x[stride]) +
                  ((REAL)by[2] * x[2 * stride] + (REAL)by[3] * x[3 * stride]);
    }
    FOR_STEPS_AND_LANES(k, rest, i, rows)
        sum[i] += (REAL)weights[4 * fours + k] * all[(4 * fours + k) * stride + i];
}

/* It goes backwards, and so starts on what the projection has left in the cache. */
static void TYPED(extend)(vectors v, vector_block basis, const double *x, const double *weights,
                          double *sums)
{
    const int64_t stretches = stretches_of(&v), runs = device_caches();
    REAL *next = (void *)vector_at(basis, basis.count);
    FOR_TILES(turn, stretches) {
        REAL own[STRETCH_ROWS], terms[SIDE_BY_SIDE][WARP_LANES];
        const int64_t stretch = tile_on_way_back(turn, stretches, runs);
        const int64_t first = stretch * STRETCH_ROWS, rows = rows_of_stretch(&v, stretch);
        FOR_LANES(i, rows) own[i] = (REAL)(weights[basis.count] * x[first + i]);
        TYPED(combine)(&basis, weights, first, rows, own);
        FOR_LANES(i, rows) {
            v.w[first + i] = next[first + i] = own[i];
            own[i] = own[i] * v.unscale[first + i] * v.unscale[first + i];
        }
        TYPED(project_stretch)(&v, &basis, basis.count + 1, stretch, own, terms, sums);
    }
}

static void TYPED(combine_into_w)(vectors v, vector_block basis, const double *weights)
{
    FOR_TILES(tile, v.tiles) {
        const int64_t first = tile * TILE_ROWS;
        FOR_LANES(lane, TILE_ROWS) v.w[first + lane] = 0;
        FOR_STEPS_AND_LANES(j, basis.count, lane, TILE_ROWS)
            v.w[first + lane] += weights[j] * ((const REAL *)vector_at(basis, j))[first + lane];
    }
}

const basis_sweeps TYPED(basis_sweeps) = {TYPED(project), TYPED(extend), TYPED(combine_into_w)};

#undef TYPED
#undef REAL
