/* Liu, "The role of elimination trees in sparse factorization", 1990; Gilbert, Ng and Peyton, "An
 * efficient algorithm to compute row and column counts for sparse Cholesky factorization", 1994. */
#include "ordering/etree.h"

int32_t *elimination_tree(const graph *symmetric)
{
    const int32_t n = symmetric->n;
    SCOPED_MEMORY int32_t *ancestors = allocate(n, sizeof *ancestors);
    int32_t *parents = allocate(n, sizeof *parents);
    if (!parents) return NULL;
    for (int32_t i = 0; i < n; i++) {
        parents[i] = ancestors[i] = n;
        /* i adopts the root above each earlier neighbour, and becomes a short cut on the way. */
        for (int32_t at = symmetric->starts[i]; at < symmetric->starts[i + 1]; at++) {
            for (int32_t k = symmetric->targets[at]; k < i;) {
                const int32_t above = ancestors[k];
                ancestors[k] = i;
                if (above == n) parents[k] = i;
                k = above;
            }
        }
    }
    return parents;
}

int32_t *postorder(const int32_t *parents, int32_t n)
{
    SCOPED_MEMORY int32_t *room = allocate_zeroed(n + 1L, sizeof *room);
    int32_t *post = allocate(n, sizeof *post);
    if (!post) return NULL;
    for (int32_t k = 0; k < n; k++) room[parents[k]] += room[k] + 1;
    /* From the top down, a count of descendants turns into the end of the room left for them. */
    for (int32_t k = n - 1; k >= 0; k--) {
        const int32_t place = room[parents[k]] - 1;
        room[parents[k]] = place - room[k];
        room[k] = place;
        post[place] = k;
    }
    return post;
}

static int32_t root_of(int32_t *links, int32_t k)
{
    while (links[k] != k) k = links[k] = links[links[k]];
    return k;
}

/* Row i of L is a subtree of the elimination tree, spanned by the row's entries in A. With +1 on
 * each of these, -1 where two that follow each other in postorder meet, and -1 on i, the sum of the
 * weights at and below a vertex is 1 inside the subtree, less i itself, and 0 outside it. */
int32_t *column_counts(const graph *symmetric, const int32_t *parents)
{
    const int32_t n = symmetric->n;
    SCOPED_MEMORY int32_t *post = postorder(parents, n);
    SCOPED_MEMORY int32_t *links = allocate(n + 1L, sizeof *links);
    SCOPED_MEMORY int32_t *last_places = allocate(n, sizeof *last_places);
    SCOPED_MEMORY int32_t *descendants = allocate_zeroed(n + 1L, sizeof *descendants);
    int32_t *weights = allocate_zeroed(n + 1L, sizeof *weights);
    if (!weights) return NULL;
    for (int32_t k = 0; k <= n; k++) links[k] = k;
    for (int32_t k = 0; k < n; k++) last_places[k] = -1;
    for (int32_t place = 0; place < n; place++) {
        const int32_t j = post[place], first_below = place - descendants[j];
        for (int32_t at = symmetric->starts[j]; at < symmetric->starts[j + 1]; at++) {
            const int32_t i = symmetric->targets[at], last = last_places[i];
            last_places[i] = place;
            /* An entry meets one below it at itself, so the weights cancel. */
            if ((i <= j) | (last >= first_below)) continue;
            weights[j]++;
            weights[last < 0 ? i : root_of(links, post[last])]--;
        }
        links[j] = parents[j];
        weights[parents[j]] += weights[j];
        descendants[parents[j]] += descendants[j] + 1;
    }
    return weights;
}
