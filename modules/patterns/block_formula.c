#include "patterns/block_formula.h"

#include "fusion/fetch.h"

#include <string.h>

typedef struct block_source {
    dense spare, *array; /* none for positions */
    buffer moved;
    array_window window;
} block_source;

static program_source source_at(const block_formula *of, int64_t k)
{
    return ((program_source *)of->program.sources.items)[k];
}

void compile_block_formula(block_formula *made, pattern *in, node *root)
{
    *made = (block_formula){root};
    SCOPED_MEMORY bool *is_source = allocate_zeroed(in->whole.graph.nodes.count, sizeof *is_source);
    for (node *crowded;
         !failed() && (crowded = compile_program(&made->program, root, false, NULL, is_source));) {
        is_source[crowded->id] = true;
        program_free(&made->program);
    }
    made->sources = allocate_zeroed(made->program.sources.count, sizeof *made->sources);
    for (int64_t k = 0; all_ok() && k < made->program.sources.count; k++) {
        block_source *one = &made->sources[k];
        node *x = source_at(made, k).node;
        if (x->kind != POSITIONS) one->array = pattern_array(in, x, &one->spare);
    }
}

void block_formula_free(block_formula *of)
{
    FOR_ALL(one, of->sources, of->sources ? of->program.sources.count : 0) {
        dense_free(&one->spare);
        buffer_free(&one->moved);
    }
    release(of->sources);
    program_free(&of->program);
    evaluator_free(&of->evaluator);
    buffer_free(&of->block);
}

static box rows_of_rank(const block_formula *of, const int64_t *starts, int rank)
{
    box made = whole_box(of->root->shape);
    made.start[0] = starts[rank];
    made.sizes[0] = starts[rank + 1] - starts[rank];
    return made;
}

/* A lone rank has everything where it is. */
static box needed_by_rank(const block_formula *of, program_source source, const int64_t *starts,
                          int rank)
{
    const box rows = rows_of_rank(of, starts, rank);
    return comm_size() == 1  ? whole_box(source.node->shape)
           : box_count(rows) ? view_bounds(source.view, rows)
                             : (box){0};
}

void fetch_rows(block_formula *of, const int64_t *starts)
{
    of->own = rows_of_rank(of, starts, comm_rank());
    for (int64_t k = 0; all_ok() && k < of->program.sources.count; k++) {
        const program_source source = source_at(of, k);
        block_source *one = &of->sources[k];
        one->window = window_on_box(NULL, INT64, 0, whole_box(source.node->shape));
        if (!one->array) continue;
        SCOPED(layout) needed = {0};
        for (int rank = 0; rank < comm_size(); rank++)
            layout_add(&needed, needed_by_rank(of, source, starts, rank), rank);
        buffer_free(&one->moved);
        void *data = on_device(dense_data_in(one->array, &needed, &one->moved), READ);
        one->window = window_on_box(data, one->array->type, 0,
                                    needed_by_rank(of, source, starts, comm_rank()));
    }
}

bool is_stored_as_it_is(const block_formula *of)
{
    return of->program.sources.count == 1 && source_at(of, 0).node == of->root &&
           of->sources->array && of->root->type != FLOAT32;
}

const word *evaluate_block(block_formula *of, range elements)
{
    if (failed()) return NULL;
    if (is_stored_as_it_is(of)) return (word *)of->sources->window.data + elements.first;
    word *made = buffer_room(&of->block, elements.count, sizeof *made);
    const int64_t count = of->program.sources.count;
    SCOPED_MEMORY array_window *windows = allocate(count, sizeof *windows);
    box parts[MOST_RANGE_BOXES];
    const int part_count = boxes_within(of->own, elements, parts);
    for (int64_t i = 0, done = 0; i < part_count && !failed(); done += box_count(parts[i++])) {
        for (int64_t k = 0; k < count; k++)
            windows[k] = window_through(of->sources[k].window, source_at(of, k).view, parts[i]);
        sweep over = {.target = window_on_box(made, INT64, done, parts[i])};
        over.target.first = done;
        memcpy(over.sizes, parts[i].sizes, sizeof over.sizes);
        evaluate(&of->evaluator, &of->program.code, windows, &over);
    }
    return made;
}
