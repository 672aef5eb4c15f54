#include "models/model.h"

shape matrix_argument(step *self, int key)
{
    const argument *given = &self->arguments[key];
    const shape sizes = value_shape(given->value);
    if (sizes.axes > 2)
        refuse(self, key, "%s must be a matrix, but '%s' is %s", self->keys[key].name, given->text,
               shape_text(sizes).text);
    return (shape){2, {sizes.sizes[0], sizes.axes == 1 ? 1 : sizes.sizes[1]}};
}

static int refuse_attribute(step *self, const char *name)
{
    if (!failed()) refuse(self, PREDICT_MODEL, "the model has no usable attribute '%s'", name);
    return 1;
}

double model_scalar(step *self, const record *model, const char *name)
{
    const double *found = find_list(&model->scalars, name, ATTRIBUTE_REAL, 1);
    return found && *found > 0 && *found <= 1e15 ? *found : refuse_attribute(self, name);
}

int64_t model_count(step *self, const record *model, const char *name, int64_t fewest, int64_t most)
{
    const int64_t *found = find_list(&model->scalars, name, ATTRIBUTE_INTEGER, 1);
    return found && *found >= fewest && *found <= most ? *found : refuse_attribute(self, name);
}

void save_history(record *to, const list *history)
{
    if (history->count)
        store_whole(to, "history", FLOAT64, shape_of(1, &history->count), history->items);
}

list restore_history(record *from, int64_t count)
{
    list made = {0};
    double *all = list_extend(&made, count, sizeof *all);
    if (count) load_whole(from, "history", FLOAT64, shape_of(1, &count), all);
    return made;
}
