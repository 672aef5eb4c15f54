#include "fusion/workshop.h"

#include "sparse/transpose.h"

typedef struct {
    const value *input;
    int64_t revision;
    bool is_transposed;
    holding as_given, transposed;
} kept_matrix;

static void forget(kept_matrix *of)
{
    holding_free(&of->as_given);
    holding_free(&of->transposed);
    of->is_transposed = false;
}

static kept_matrix *kept_for(workshop *in, const value *input)
{
    kept_matrix **all = (kept_matrix **)in->kept_matrices.items, *found = NULL;
    for (int64_t i = 0; i < in->kept_matrices.count; i++)
        if (all[i]->input == input) found = all[i];
    if (!found) {
        all = (kept_matrix **)list_extend(&in->kept_matrices, 1, sizeof(kept_matrix *));
        found = all ? *all = allocate_zeroed(1, sizeof *found) : NULL;
        in->kept_matrices.count -= all && !found;
    }
    if (!found) return NULL;
    if (found->revision != input->revision) forget(found);
    found->input = input;
    found->revision = input->revision;
    return found;
}

void hold_input_matrix(workshop *in, const node *input)
{
    kept_matrix *kept = kept_for(in, input->input);
    holding_of(in, input)->matrix = &input->input->sparse;
    holding_of(in, input)->map = kept ? &kept->as_given.own_map : NULL;
}

void hold_transposed_input(workshop *in, const node *transposed)
{
    value *input = transposed->inputs[0]->input;
    kept_matrix *kept = kept_for(in, input);
    if (!all_ok()) return;
    if (!kept->is_transposed)
        hold_matrix(&kept->transposed, transpose_matrix(&input->sparse, &in->words_received));
    kept->is_transposed = true;
    holding_of(in, transposed)->matrix = kept->transposed.matrix;
    holding_of(in, transposed)->map = kept->transposed.map;
}

int64_t workshop_bytes(const workshop *of)
{
    int64_t bytes = block_crew_bytes(&of->crew);
    for (int64_t i = 0; i < of->kept_matrices.count; i++)
        bytes += holding_bytes(&((kept_matrix **)of->kept_matrices.items)[i]->transposed);
    return bytes;
}

void workshop_free(workshop *of)
{
    for (int64_t i = 0; i < of->kept_matrices.count; i++) {
        kept_matrix *one = ((kept_matrix **)of->kept_matrices.items)[i];
        forget(one);
        release(one);
    }
    list_free(&of->kept_matrices);
    block_crew_free(&of->crew);
    buffer_free(&of->accumulator);
    *of = (workshop){0};
}
