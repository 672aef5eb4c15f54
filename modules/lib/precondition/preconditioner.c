#include "precondition/preconditioner.h"

extern const preconditioner_method block_jacobi_method, chebyshev_method;

/* Without a unit diagonal, the matrix stores its diagonal and a second scale. */
static const preconditioner_method no_method = {.row_bytes = 16};
static const preconditioner_method jacobi_method = {.wants_unit_diagonal = true};

/* Both in the order of preconditioner_kind. */
const char *const preconditioner_names[] = {"none", "jacobi", "block-jacobi", "chebyshev", NULL};
static const preconditioner_method *const methods[] = {&no_method, &jacobi_method,
                                                       &block_jacobi_method, &chebyshev_method};

const preconditioner_method *preconditioner_method_of(preconditioner_kind kind)
{
    return methods[kind];
}

preconditioner_settings preconditioner_settings_of(const argument keys[PRECONDITIONER_KEY_COUNT])
{
    return (preconditioner_settings){(preconditioner_kind)keys[0].integer, keys[1].integer,
                                     keys[2].integer};
}

void preconditioner_build(preconditioner *made, scaled_matrix *a,
                          const preconditioner_settings *settings)
{
    *made = (preconditioner){methods[settings->kind]};
    if (made->method->build) made->built = made->method->build(a, settings);
}

void preconditioner_free(preconditioner *of)
{
    if (of->built) of->method->free(of->built);
    *of = (preconditioner){0};
}

void preconditioner_apply(preconditioner *m, scaled_matrix *a, vector_block x, vector_block y,
                          const int64_t *halt)
{
    if (m->built) m->method->apply(m->built, a, x, y, halt);
}
