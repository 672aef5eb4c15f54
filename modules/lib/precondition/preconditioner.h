/* Builds, applies and frees any preconditioner. */
#pragma once

#include "precondition/method.h"

typedef struct {
    const preconditioner_method *method;
    void *built;
} preconditioner;

const preconditioner_method *preconditioner_method_of(preconditioner_kind kind);

/* Collective. The matrix must be scaled as the method wants. */
void preconditioner_build(preconditioner *made, scaled_matrix *a,
                          const preconditioner_settings *settings);
void preconditioner_free(preconditioner *of);

/* Collective. y = M^-1 x. Where the scaling is all, it does nothing, and y should be x. */
void preconditioner_apply(preconditioner *m, scaled_matrix *a, vector_block x, vector_block y,
                          const int64_t *halt);

/* As in method.h. */
bool preconditioner_make_safe(preconditioner *m);
void preconditioner_describe(const preconditioner *m, attributes *facts);

/* For a key's choices. */
enum { AUTO_PRECONDITIONER = AMG + 1 };
extern const char *const preconditioner_names[], *const preconditioner_names_or_auto[];
