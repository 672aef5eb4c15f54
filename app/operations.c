#include "operations.h"

#include <strings.h>

/* A new operation is one more line here, for the table NAME_operation of its module. */
/* clang-format off */
#define EACH_OPERATION(X) \
    X(read) \
    X(write) \
    X(archive) \
    X(restore) \
    X(poisson) \
    X(random) \
    X(reshape) \
    X(compare) \
    X(compute) \
    X(loop) \
    X(mapreduce) \
    X(words) \
    X(stencil) \
    X(neighbors) \
    X(edges) \
    X(vertex) \
    X(sketch) \
    X(lda) \
    X(logistic_lda) \
    X(gnn) \
    X(mlp) \
    X(predict) \
    X(gcmc) \
    X(solve) \
    X(factor) \
    X(ifcg) \
    X(matmul) \
    X(symbolic) \
    X(decompose) \
    X(recompose) \
    X(refactor) \
    X(compress) \
    X(retrieve)
/* clang-format on */

#define DECLARE(name) extern const operation name##_operation;
#define ADDRESS(name) &name##_operation,

EACH_OPERATION(DECLARE)
const operation *const operations[] = {EACH_OPERATION(ADDRESS) NULL};

const operation *find_operation(const char *name)
{
    suggestion search = {.word = name};
    for (const operation *const *op = operations; *op; op++) {
        if (strcasecmp((*op)->name, name) == 0) return *op;
        suggestion_consider(&search, (*op)->name);
    }
    fail(BAD_INPUT, "unknown op '%s' (%s)", name, suggestion_text(&search).text);
    return NULL;
}
