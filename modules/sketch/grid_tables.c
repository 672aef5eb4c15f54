#include "sketch/grid_tables.h"

#include <string.h>

void rank_grid_open(rank_grid *made, shape sizes, double most_work)
{
    *made = (rank_grid){.most_work = most_work};
    memcpy(made->sizes, whole_box(sizes).sizes, sizeof made->sizes);
    uniform_table(made, 0);
    uniform_table(made, 1);
    shape_entry(made, (shape){0});
}

void rank_grid_free(rank_grid *of)
{
    catalog_free(&of->tables);
    catalog_free(&of->shapes);
}

bool spend(rank_grid *on, double entries)
{
    on->work += failed() ? 0 : entries;
    if (on->work > on->most_work)
        fail(BAD_INPUT,
             "it differs too much from rank to rank and from pass to pass to be foretold "
             "for so many ranks; check it for fewer");
    return !failed();
}

grid_point point_of_rank(const rank_grid *in, int64_t rank)
{
    grid_point made;
    for (int axis = MOST_AXES - 1; axis >= 0; rank /= in->sizes[axis--])
        made.at[axis] = rank % in->sizes[axis];
    return made;
}

int rank_of_point(const rank_grid *in, grid_point of)
{
    int64_t rank = 0;
    for (int axis = 0; axis < MOST_AXES; axis++) rank = rank * in->sizes[axis] + of.at[axis];
    return (int)rank;
}

int64_t count_points(const rank_grid *in, unsigned axes)
{
    int64_t count = 1;
    for (int axis = 0; axis < MOST_AXES; axis++) count *= axes >> axis & 1 ? in->sizes[axis] : 1;
    return count;
}

static grid_table table_over(const rank_grid *in, int64_t *words)
{
    grid_table made = {words + 1, .axes = (unsigned)*words};
    for (int64_t axis = MOST_AXES - 1, stride = 1; axis >= 0; axis--)
        if (made.axes >> axis & 1) made.strides[axis] = stride, stride *= in->sizes[axis];
    return made;
}

grid_table table_at(const rank_grid *in, table_id of)
{
    return table_over(in, catalog_at(&in->tables, of)->words);
}

int64_t look_up(const rank_grid *in, table_id table, grid_point point)
{
    const grid_table found = table_at(in, table);
    return entry_at(&found, point);
}

grid_table draft_table(rank_grid *in, unsigned axes)
{
    int64_t *words = allocate_zeroed(1 + count_points(in, axes), sizeof *words);
    if (!words) return (grid_table){0};
    *words = axes;
    return table_over(in, words);
}

static bool varies_along(const rank_grid *in, const grid_table *of, int axis)
{
    const int64_t stride = of->strides[axis], line = stride * in->sizes[axis];
    for (int64_t first = 0; first < count_points(in, of->axes); first += line)
        if (memcmp(of->entries + first, of->entries + first + stride,
                   (line - stride) * sizeof *of->entries) != 0)
            return true;
    return false;
}

/* It is packed in place, since no entry moves to a later place. */
table_id file_table(rank_grid *in, grid_table draft)
{
    if (!draft.entries) return 0;
    SCOPED_MEMORY int64_t *words = draft.entries - 1;
    unsigned axes = 0;
    for (int axis = 0; axis < MOST_AXES; axis++)
        if (draft.axes >> axis & 1 && varies_along(in, &draft, axis)) axes |= 1U << axis;
    int64_t *next = draft.entries;
    if (axes != draft.axes)
        FOR_POINTS(point, in, axes) *next++ = entry_at(&draft, point);
    *words = axes;
    return catalog_number(&in->tables, words, 1 + count_points(in, axes));
}

table_id uniform_table(rank_grid *in, int64_t entry) { return NUMBER_OF(&in->tables, 0, entry); }

int64_t shape_entry(rank_grid *in, shape of)
{
    const box whole = whole_box(of);
    const int64_t *sizes = whole.sizes;
    return NUMBER_OF(&in->shapes, of.axes, sizes[0], sizes[1], sizes[2], sizes[3]);
}

shape shape_in(const rank_grid *in, int64_t entry)
{
    const int64_t *words = catalog_at(&in->shapes, entry)->words;
    return shape_of(*words, words + 1);
}

static int64_t find_most_elements(rank_grid *in, table_id shapes)
{
    const grid_table all = table_at(in, shapes);
    int64_t most = 0, last = -1;
    FOR_ALL(entry, all.entries, count_points(in, all.axes))
        if (*entry != last) most = greatest(most, shape_count(shape_in(in, last = *entry)));
    return most;
}

int64_t most_elements(rank_grid *in, table_id shapes)
{
    int64_t most;
    REMEMBER(most, &in->tables, shapes, find_most_elements(in, shapes));
    return most;
}
