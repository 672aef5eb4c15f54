#include "mgard/coefficient_marks.h"

#include "codec/levels.h"

/* Coefficients may be decomposed again, so a name may have the prefix several times. */
static phrase set_aside(const char *name) { return phrase_of("before_decompose_%s", name); }

static void push(attributes *all, const char *name)
{
    if (!has_attribute(all, name)) return;
    push(all, set_aside(name).text);
    rename_attribute(all, name, set_aside(name).text);
}

static void pop(attributes *all, const char *name)
{
    remove_attribute(all, name);
    if (!has_attribute(all, set_aside(name).text)) return;
    rename_attribute(all, set_aside(name).text, name);
    pop(all, set_aside(name).text);
}

void mark_coefficients(dense *array, int64_t levels, const block_cut *cut)
{
    attributes *all = &array->labels.about;
    push(all, LEVELS_NAME);
    push(all, SIDES_NAME);
    set_integer(all, LEVELS_NAME, levels);
    set_attribute(all, SIDES_NAME, ATTRIBUTE_INTEGER, cut->whole.axes, cut->sides);
}

void unmark_coefficients(dense *array)
{
    pop(&array->labels.about, LEVELS_NAME);
    pop(&array->labels.about, SIDES_NAME);
}

bool read_marks(const dense *array, int *levels, block_cut *cut)
{
    const attributes *all = &array->labels.about;
    const int64_t *count = find_list(all, LEVELS_NAME, ATTRIBUTE_INTEGER, 1);
    const int64_t *sides = find_list(all, SIDES_NAME, ATTRIBUTE_INTEGER, array->shape.axes);
    if (!count || *count < 0 || *count > MOST_LEVELS || !sides) return false;
    *levels = (int)*count;
    return cut_with(cut, array->shape, sides);
}

void unmark_part(dense *part)
{
    int levels = 0;
    block_cut cut;
    if (read_marks(part, &levels, &cut)) remove_attribute(&part->labels.about, SIDES_NAME);
}
