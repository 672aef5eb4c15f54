#include "ordering/ordering.h"

#include "ordering/etree.h"

#include <metis.h>
#include <string.h>
#include <suitesparse/amd.h>

_Static_assert(sizeof(idx_t) == sizeof(int32_t), "METIS must be built with 32-bit indices");

static void order_by_metis(const graph *symmetric, int32_t *order)
{
    /* Vertices with over 20 times the mean degree go last, unexamined: they slow the coarsening. */
    enum { DENSE_TENTHS_OF_MEAN = 200 };
    idx_t n = symmetric->n, options[METIS_NOPTIONS];
    METIS_SetDefaultOptions(options);
    int32_t degree = 0;
    for (int32_t i = 0; i < n; i++)
        degree = (int32_t)greatest(degree, symmetric->starts[i + 1] - symmetric->starts[i]);
    if (10.0 * degree * n > (double)DENSE_TENTHS_OF_MEAN * symmetric->starts[n])
        options[METIS_OPTION_PFACTOR] = DENSE_TENTHS_OF_MEAN;
    SCOPED_MEMORY idx_t *inverse = allocate(n, sizeof *inverse);
    if (inverse && METIS_NodeND(&n, symmetric->starts, symmetric->targets, NULL, options, order,
                                inverse) != METIS_OK)
        fail(STEP_FAILED, "METIS ran out of memory; ordering: amd needs less");
}

/* A postorder changes no fill. */
static void follow_by_postorder(const graph *symmetric, int32_t *order)
{
    const int32_t n = symmetric->n;
    SCOPED(graph) ordered = graph_permuted(symmetric, order, order);
    SCOPED_MEMORY int32_t *parents = elimination_tree(&ordered);
    SCOPED_MEMORY int32_t *post = postorder(parents, n);
    if (failed()) return;
    for (int32_t i = 0; i < n; i++) post[i] = order[post[i]];
    memcpy(order, post, n * sizeof *order);
}

void order_vertices(const graph *symmetric, ordering_method method, int32_t *order)
{
    const int32_t n = symmetric->n;
    if (comm_rank() == 0) {
        if (method == ORDER_METIS && symmetric->starts[n])
            order_by_metis(symmetric, order);
        else if (amd_order(n, symmetric->starts, symmetric->targets, order, NULL, NULL) < AMD_OK)
            fail(STEP_FAILED, "AMD ran out of memory");
        if (!failed()) follow_by_postorder(symmetric, order);
    }
    comm_share_parts(order, (range){0, comm_rank() == 0 ? n : 0}, sizeof *order);
}
