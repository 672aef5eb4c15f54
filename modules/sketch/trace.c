#include "sketch/trace.h"

#include <string.h>

void sketch_plan_free(sketch_plan *of)
{
    FOR_ALL(part, of->parts, of->parts ? of->source->node_count : 0) list_free(&part->operands);
    release(of->parts);
    rank_grid_free(&of->grid);
    catalog_free(&of->forms);
    catalog_free(&of->tuples);
    catalog_free(&of->remembered);
    list *const lists[] = {&of->events, &of->operands, &of->results, &of->actions};
    for (int k = 0; k < COUNT_OF(lists); k++) list_free(lists[k]);
    *of = (sketch_plan){0};
}

int32_t form_number(sketch_plan *in, form of)
{
    int64_t words[sizeof of / sizeof(int64_t)];
    memcpy(words, &of, sizeof of);
    return catalog_number(&in->forms, words, COUNT_OF(words));
}

box box_of_cuts(const rank_grid *grid, shape whole, axis_cuts cuts, grid_point at)
{
    box made = whole_box(whole);
    for (int axis = 0; axis < MOST_AXES; axis++) {
        const int along = (int)cuts.along[axis];
        if (along == NO_AXIS) continue;
        const range own = share_of(made.sizes[axis], at.at[along], grid->sizes[along]);
        made.start[axis] = own.first;
        made.sizes[axis] = own.count;
    }
    return made;
}

unsigned axes_of_cuts(axis_cuts cuts)
{
    unsigned axes = 0;
    FOR_ALL(along, cuts.along, MOST_AXES) axes |= *along == NO_AXIS ? 0 : 1U << *along;
    return axes;
}

phrase point_text(const sketch_plan *in, grid_point point, unsigned axes)
{
    phrase text = {0};
    for (int axis = 0; axis < in->grid_shape.axes; axis++)
        if (axes >> axis & 1)
            phrase_list(&text, phrase_of("%s = %ld", in->axis_names[axis], point.at[axis]).text);
    return text;
}

int line_of(const sketch_plan *in, const syntax *part)
{
    int line = 1;
    FOR_ALL(letter, in->text, part->offset) line += *letter == '\n';
    return line;
}

bool blame_part(sketch_plan *in, const syntax *cause)
{
    if (failed() && in->source->fault < 0) in->source->fault = cause->offset;
    return !failed();
}

void refuse_unknown(sketch_plan *in, const syntax *cause, const char *what)
{
    in->is_waiting |= in->may_wait && !failed();
    fail(BAD_INPUT,
         "%s must follow from variables, the grid and shapes, and not from a value's elements",
         what);
    blame_part(in, cause);
}
