#include "io/joining.h"

#include "io/time_units.h"
#include "ranks/log.h"

#include <math.h>
#include <string.h>

void change_type(dense *array, element_type type)
{
    if (array->type == type) return;
    const double fill = type == FLOAT32 ? (float)array->fill : array->fill;
    const bool suits = type == INT64 ? fill == floor(fill) && fabs(fill) <= 0x1p53
                                     : isinf(fill) == isinf(array->fill);
    array->type = type;
    if (array->has_fill) array->fill = suits ? fill : default_fill(native_format(type));
}

dense describe_joined(const file_part *parts, int64_t count)
{
    dense whole = dense_like(&parts->value.dense);
    whole.stored_size = parts->stored_size;
    bool has_one_fill = true;
    for (const file_part *part = parts + 1; part < parts + count && !failed(); part++) {
        dense next = dense_like(&part->value.dense);
        const int64_t rows = next.shape.sizes[0];
        next.shape.sizes[0] = whole.shape.sizes[0];
        if (!shapes_equal(next.shape, whole.shape))
            fail(BAD_INPUT,
                 "%s: is %s, and cannot be joined along the first axis to %s, which is %s",
                 part->file.place.file.path, shape_text(part->value.dense.shape).text,
                 parts->file.place.file.path, shape_text(parts->value.dense.shape).text);
        whole.shape.sizes[0] += rows;
        if (!shape_is_countable(whole.shape))
            fail(BAD_INPUT, "no memory could hold %s elements", shape_text(whole.shape).text);
        if (next.type != whole.type) whole.type = FLOAT64;
        has_one_fill &= next.has_fill == whole.has_fill &&
                        (next.fill == whole.fill || (isnan(next.fill) && isnan(whole.fill)));
    }
    /* One file's fill may be another's valid number. */
    if (!has_one_fill) {
        whole.has_fill = true;
        whole.fill = default_fill(native_format(whole.type));
    }
    return whole;
}

/* One file's share in the value. */
typedef struct {
    const file_part *part;
    box wanted;    /* of the file's array */
    int64_t first; /* the flat index in the value at which that starts */
    double mark;
    dense *array;
} contribution;

/* What a rank holds of it, in the wanted box's own flat indices. */
static range range_of(const contribution *of, int rank)
{
    const range own = share_of(shape_count(of->array->shape), rank, comm_size());
    const int64_t first = greatest(own.first - of->first, 0),
                  end = least(own.first + own.count - of->first, box_count(of->wanted));
    return (range){first, greatest(end - first, 0)};
}

static char *place_of(const contribution *of)
{
    char *elements = on_host(&of->array->data, UPDATE);
    const range own = range_of(of, comm_rank());
    const int64_t before = of->first + own.first - own_share(shape_count(of->array->shape)).first;
    return elements && own.count ? elements + before * of->array->data.size : elements;
}

static bool have_same_attribute(const attributes *a, const attributes *b, const char *name)
{
    SCOPED(list) x = {0};
    SCOPED(list) y = {0};
    describe_attribute(attribute_named(a, name), &x);
    describe_attribute(attribute_named(b, name), &y);
    return failed() || (x.count == y.count && memcmp(x.items, y.items, x.count) == 0);
}

static bool have_same_coordinates(const axis_label *a, const axis_label *b, int64_t count)
{
    bool are_same = !a->coordinates == !b->coordinates;
    for (int64_t i = 0; a->coordinates && are_same && i < count; i++)
        are_same = (float)element_at(a->coordinates, a->type, i) ==
                   (float)element_at(b->coordinates, b->type, i);
    return are_same;
}

static void append_coordinates(const char *path, axis_label *to, int64_t before,
                               const axis_label *more, int64_t count, int64_t total)
{
    if (!to->coordinates) return;
    conventions change = {.is_packed = !have_same_attribute(&to->about, &more->about, "units")};
    if (!more->coordinates || !have_same_attribute(&to->about, &more->about, "calendar") ||
        (change.is_packed &&
         !convert_times(&more->about, &to->about, &change.scale, &change.offset))) {
        warn("%s: its first axis has no coordinates, or not in the earlier files' units, so the "
             "joined array has none",
             path);
        release(to->coordinates);
        to->coordinates = NULL;
        attributes_free(&to->about);
        return;
    }
    if ((more->type != to->type || change.is_packed) && to->type != FLOAT64) {
        double *widened = allocate(total, sizeof *widened);
        if (!widened) return;
        widen_to_reals(native_format(to->type), to->coordinates, before, widened);
        release(to->coordinates);
        to->coordinates = widened;
        to->type = FLOAT64;
    }
    decode_numbers(&change, native_format(more->type), more->coordinates, count, &(dense){to->type},
                   (char *)to->coordinates + before * element_size(to->type));
}

/* The first file gives the attributes and the other axes. */
static void add_labels(const contribution *of, const labels *given)
{
    const shape sizes = of->array->shape;
    node_choice nodes = all_nodes(shape_of(sizes.axes, of->wanted.sizes));
    for (int axis = 0; axis < sizes.axes; axis++) {
        nodes.first[axis] += of->wanted.start[axis];
        nodes.last[axis] += of->wanted.start[axis];
    }
    labels *to = &of->array->labels;
    const bool has_all_columns = sizes.sizes[1] == of->part->value.dense.shape.sizes[1];
    if (!of->first) {
        nodes.counts = sizes;
        *to = labels_of_nodes(given, nodes);
        if (!has_all_columns) remove_attribute(&to->about, COLUMN_NAMES);
        return;
    }
    const char *path = of->part->file.place.file.path;
    SCOPED(labels) own = labels_of_nodes(given, nodes);
    if (!have_same_attribute(&to->about, &own.about, CATEGORIES))
        fail(BAD_INPUT,
             "its categories differ from the first file's, so their codes cannot be joined");
    if (failed()) return;
    if (!have_same_attribute(&to->about, &own.about, "units"))
        warn("%s: its units differ from the first file's", path);
    if (has_all_columns && !have_same_attribute(&to->about, &own.about, COLUMN_NAMES))
        warn("%s: its columns are named otherwise than the first file's, and are joined by "
             "position; "
             "'columns' would take them by name",
             path);
    for (int axis = 1; axis < sizes.axes; axis++)
        if (!have_same_coordinates(&to->axes[axis], &own.axes[axis], sizes.sizes[axis]))
            warn("%s: the coordinates of axis %d differ from the first file's, which are kept",
                 path, axis);
    append_coordinates(path, &to->axes[0], of->first / (shape_count(sizes) / sizes.sizes[0]),
                       &own.axes[0], of->wanted.sizes[0], sizes.sizes[0]);
}

static bool open_part(const file_part *part, opening_purpose purpose, double mark,
                      file_contents *found)
{
    input_file file = part->file;
    file.purpose = purpose;
    part->format->open(&file, found);
    file_array *array = &found->array;
    if (!array->read || !shapes_equal(array->described.shape, part->value.dense.shape))
        return fail(BAD_INPUT, FILE_HAS_CHANGED);
    add_mark(&array->meaning, array->format, mark);
    return !failed();
}

static void add_from_file(const contribution *of)
{
    SCOPED(file_contents) found = {0};
    file_array *array = &found.array;
    const range own = of->array->is_streamed ? (range){0} : range_of(of, comm_rank());
    if (open_part(of->part, TO_LOAD, of->mark, &found)) {
        if (own.count) read_part(array, of->wanted, own, of->array, place_of(of));
        if (own.count) stream_finish(&array->bytes);
        add_labels(of, &array->described.labels);
    }
    if (2 * comm_sum(array->outside_range) > box_count(of->wanted))
        warn(
            "%s: most values lie outside the valid range, and are missing; netCDF takes that range "
            "in stored units",
            of->part->file.place.file.path);
}

static void add_from_memory(const contribution *of, dense *loaded)
{
    SCOPED(layout) wanted = {0};
    for (int rank = 0; rank < comm_size(); rank++) {
        box boxes[MOST_RANGE_BOXES];
        const int count = boxes_within(of->wanted, range_of(of, rank), boxes);
        for (int i = 0; i < count; i++) layout_add(&wanted, boxes[i], rank);
    }
    const int64_t count = range_of(of, comm_rank()).count;
    const number_format format = native_format(loaded->type);
    const bool is_in_place = format.bytes == (int)of->array->data.size;
    SCOPED_MEMORY char *spare = is_in_place ? NULL : allocate(count, format.bytes);
    char *elements = place_of(of), *numbers = is_in_place ? elements : spare;
    redistribute(&loaded->layout, on_host(&loaded->data, READ), &wanted, numbers, format.bytes);
    conventions meaning = {0};
    add_mark(&meaning, format, fill_or_nan(loaded));
    add_mark(&meaning, format, of->mark);
    if (!failed()) decode_numbers(&meaning, format, numbers, count, of->array, elements);
    add_labels(of, &loaded->labels);
    dense_free(loaded);
}

/* A text that is wanted whole, as it is and where it lies, is not copied. */
static bool adopt(dense *loaded, dense *array)
{
    if (!shapes_equal(loaded->shape, array->shape) || loaded->type != array->type ||
        (loaded->has_fill && loaded->fill != array->fill) ||
        !layouts_equal(&loaded->layout, &array->layout))
        return false;
    array->data = loaded->data;
    array->labels = loaded->labels;
    loaded->data = (buffer){0};
    loaded->labels = (labels){0};
    return true;
}

typedef struct {
    box_source interface;
    file_part *parts; /* with their shapes alone */
    int64_t count;
    box region;
    double mark;
    dense described;
} joined_files;

static void read_joined(box_source *self, box wanted, void *elements)
{
    const joined_files *all = (joined_files *)self;
    for (int axis = 0; axis < MOST_AXES; axis++) wanted.start[axis] += all->region.start[axis];
    char *next = elements;
    FOR_ALL(part, all->parts, all->count) {
        const box own = box_intersection(wanted, whole_box(part->value.dense.shape));
        wanted.start[0] -= part->value.dense.shape.sizes[0];
        if (!box_count(own) || failed()) continue;
        SCOPED(file_contents) found = {0};
        if (open_part(part, TO_CHECK, all->mark, &found))
            read_part(&found.array, own, (range){0, box_count(own)}, &all->described, next);
        locate_in_file(&part->file);
        next += box_count(own) * element_size(all->described.type);
    }
}

static void close_joined(box_source *self)
{
    release(((joined_files *)self)->parts);
    release(self);
}

static box_source *source_of(const file_part *parts, int64_t count, box region, double mark,
                             const dense *array)
{
    joined_files *made = allocate(1, sizeof *made);
    if (!made) return NULL;
    *made = (joined_files){{read_joined, close_joined},
                           duplicate(parts, count, sizeof *parts),
                           count,
                           region,
                           mark,
                           dense_like(array)};
    return &made->interface;
}

void load_joined(file_part *parts, int64_t count, box region, double mark, context *run,
                 dense *array)
{
    if (array->is_streamed)
        array->source = source_of(parts, count, region, mark, array);
    else
        dense_lay_flat(array);
    if (!all_ok() || (count == 1 && parts->format->load && adopt(&parts->value.dense, array)))
        return;
    if (!array->is_streamed) on_host(&array->data, WRITE);
    contribution next = {.mark = mark, .array = array};
    for (file_part *part = parts; part < parts + count && all_ok(); part++) {
        if (part > parts && stop_if_asked(run)) return;
        report_progress(run, "file %ld of %ld", part - parts + 1, count);
        next.part = part;
        next.wanted = box_intersection(region, whole_box(part->value.dense.shape));
        region.start[0] -= part->value.dense.shape.sizes[0];
        if (!box_count(next.wanted)) continue;
        if (part->format->load)
            add_from_memory(&next, &part->value.dense);
        else
            add_from_file(&next);
        locate_in_file(&part->file);
        next.first += box_count(next.wanted);
    }
}
