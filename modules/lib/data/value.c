#include "data/value.h"

#include <string.h>

value value_of_kind(int kinds, const char *record_type)
{
    return (value){.kind = kinds, .record = record_of_type(record_type ? record_type : "")};
}

void value_revise(value *of)
{
    static int64_t revisions;
    of->revision = ++revisions;
}

phrase kinds_text(int kinds, const char *record_type)
{
    const char *const names[] = {"dense", "sparse",
                                 record_type && *record_type ? record_type : "record"};
    phrase text = {0};
    for (int bit = 0; bit < COUNT_OF(names); bit++)
        if (kinds >> bit & 1) phrase_add(&text, "%s%s", *text.text ? " or " : "", names[bit]);
    return text;
}

bool value_suits(const value *of, const key *spec)
{
    const bool is_other_record =
        of->kind == RECORD && spec->record_type && strcmp(of->record.type, spec->record_type) != 0;
    return (of->kind & spec->kinds) && !is_other_record;
}

bool value_has_shape(const value *of)
{
    if (of->kind == RECORD) return of->record.is_described;
    return of->kind == SPARSE ? of->sparse.rows > 0 : of->dense.shape.axes > 0;
}

phrase value_text(const value *of)
{
    phrase text = kinds_text(of->kind, of->record.type);
    if (!value_has_shape(of))
        phrase_add(&text, ", sized when it is made");
    else if (of->kind == SPARSE)
        phrase_add(&text, " %ld x %ld", of->sparse.rows, of->sparse.columns);
    else if (of->dense.shape.axes)
        phrase_add(&text, " %s %s", element_type_names[of->dense.type],
                   shape_text(of->dense.shape).text);
    return text;
}

shape value_shape(const value *of)
{
    return of->kind == SPARSE ? (shape){2, {of->sparse.rows, of->sparse.columns}} : of->dense.shape;
}

box region_argument(step *self, int index, shape whole, const char *name_of_whole)
{
    const argument *given = &self->arguments[index];
    box region = whole_box(whole);
    if (given->set && given->axes != whole.axes)
        refuse(self, index, "region needs one [start, stop] pair for each axis of %s (%s), not %d",
               name_of_whole, shape_text(whole).text, given->axes);
    for (int axis = 0; axis < given->axes && !failed(); axis++) {
        region.start[axis] = given->starts[axis];
        region.sizes[axis] = given->sizes[axis];
        if (given->starts[axis] + given->sizes[axis] > whole.sizes[axis])
            refuse(self, index, "region stops at %ld along axis %d, but %s is %s",
                   given->starts[axis] + given->sizes[axis], axis, name_of_whole,
                   shape_text(whole).text);
    }
    return region;
}

void complete_values(step *self)
{
    const bool is_done = all_ok();
    for (int k = 0; k < self->value_count; k++)
        self->values[k]->is_complete = is_done && self->values[k]->kind &&
                                       (!self->entries[k].is_on_demand || is_wanted(self, k));
}

value value_like(const value *model)
{
    const sparse *matrix = &model->sparse;
    return (value){
        model->kind,
        .dense = dense_like(&model->dense),
        {matrix->rows, matrix->columns, matrix->grid, .planned_entries = matrix->planned_entries}};
}

value value_copy(value *from)
{
    value made = value_like(from);
    if (from->kind == SPARSE) {
        made.sparse = sparse_copy(&from->sparse);
        made.sparse.grid = from->sparse.grid;
        made.sparse.planned_entries = from->sparse.planned_entries;
    } else {
        made.dense.labels = labels_of_nodes(&from->dense.labels, all_nodes(from->dense.shape));
        made.dense.layout = layout_copy(&from->dense.layout);
        made.dense.data = buffer_copy(&from->dense.data);
    }
    made.is_complete = !failed();
    made.revision = from->revision;
    return made;
}

void value_free(value *of)
{
    dense_free(&of->dense);
    sparse_free(&of->sparse);
    record_free(&of->record);
    of->is_complete = false;
}
