#include "precondition/preconditioner.h"

extern const preconditioner_method block_jacobi_method, chebyshev_method, amg_method;

/* Without a unit diagonal, the matrix stores its diagonal and a second scale. */
static const preconditioner_method no_method = {.row_bytes = 16};
static const preconditioner_method jacobi_method = {.wants_unit_diagonal = true};

/* All in the order of preconditioner_kind. */
const char *const preconditioner_names[] = {"none",      "jacobi", "block-jacobi",
                                            "chebyshev", "amg",    NULL};
const char *const preconditioner_names_or_auto[] = {
    "none", "jacobi", "block-jacobi", "chebyshev", "amg", "auto", NULL};
static const preconditioner_method *const methods[] = {
    &no_method, &jacobi_method, &block_jacobi_method, &chebyshev_method, &amg_method};

const preconditioner_method *preconditioner_method_of(preconditioner_kind kind)
{
    return methods[kind];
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

bool preconditioner_make_safe(preconditioner *m)
{
    return m->built && m->method->make_safe && m->method->make_safe(m->built);
}

void preconditioner_describe(const preconditioner *m, attributes *facts)
{
    if (m->built && m->method->describe) m->method->describe(m->built, facts);
}
