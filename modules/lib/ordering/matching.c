#include "ordering/matching.h"

#include <string.h>
#include <suitesparse/btf.h>

/* BTF searches afresh from each unmatched row, which is quadratic if many have no match. So it gets
 * this many passes over the entries. */
static const double BTF_PASSES = 30;

typedef struct {
    const graph *a;
    int32_t *rows; /* [n]: the row that each column has, or -1 */
    int32_t *seen_in, *path, *cursors, *is_taken;
} matching;

/* A depth-first search for an augmenting path, which skips the columns seen in this round. */
static bool augment(matching *m, int32_t start, int32_t round)
{
    const int32_t *starts = m->a->starts, *targets = m->a->targets;
    m->path[0] = start;
    m->cursors[0] = starts[start];
    for (int32_t depth = 0; depth >= 0;) {
        if (m->cursors[depth] == starts[m->path[depth] + 1]) {
            depth--;
            continue;
        }
        const int32_t column = targets[m->cursors[depth]++];
        if (m->seen_in[column] == round) continue;
        m->seen_in[column] = round;
        if (m->rows[column] < 0) {
            for (; depth >= 0; depth--) m->rows[targets[m->cursors[depth] - 1]] = m->path[depth];
            return true;
        }
        m->path[++depth] = m->rows[column];
        m->cursors[depth] = starts[m->path[depth]];
    }
    return false;
}

/* Rounds of disjoint searches (Pothen and Fan, 1990), until one finds nothing. Returns the rows
 * gained. */
static int32_t complete(matching *m)
{
    int32_t gained = 0;
    memset(m->seen_in, 0, m->a->n * sizeof *m->seen_in);
    for (int32_t round = 1, before = -1; gained > before; round++) {
        before = gained;
        for (int32_t row = 0; row < m->a->n; row++)
            if (!m->is_taken[row]) gained += m->is_taken[row] = augment(m, row, round);
    }
    return gained;
}

/* BTF reads rows as columns, so it finds a row for each column. The rest pair up in order. */
static int32_t match_here(const graph *a, int32_t *rows)
{
    const int64_t n = a->n;
    SCOPED_MEMORY int32_t *work = allocate(5 * n, sizeof *work);
    if (!work) return 0;
    double effort = 0;
    int32_t matched =
        btf_maxtrans(a->n, a->n, a->starts, a->targets, BTF_PASSES, &effort, rows, work);
    matching m = {a, rows, work, work + n, work + 2 * n, memset(work + 3 * n, 0, n * sizeof *work)};
    for (int32_t j = 0; j < n; j++)
        if (rows[j] >= 0) m.is_taken[rows[j]] = true;
    if (effort < 0) matched += complete(&m);
    for (int32_t j = 0, spare = 0; j < n; j++) {
        while (rows[j] < 0 && m.is_taken[spare]) spare++;
        if (rows[j] < 0) rows[j] = spare++;
    }
    return matched;
}

int32_t match_rows(const graph *a, int32_t *rows)
{
    const int32_t matched = comm_rank() == 0 ? match_here(a, rows) : 0;
    comm_share_parts(rows, (range){0, comm_rank() == 0 ? a->n : 0}, sizeof *rows);
    return (int32_t)comm_max(matched);
}
