#include "models/model.h"

#include "network/stored_network.h"

#include <math.h>

shape matrix_argument(step *self, int key)
{
    const argument *given = &self->arguments[key];
    const shape sizes = value_shape(given->value);
    if (sizes.axes > 2)
        refuse(self, key, "%s must be a matrix, but '%s' is %s", self->keys[key].name, given->text,
               shape_text(sizes).text);
    return (shape){2, {sizes.sizes[0], sizes.axes == 1 ? 1 : sizes.sizes[1]}};
}

double model_scalar(step *self, const record *model, const char *name)
{
    const int64_t *whole = find_attribute(&model->scalars, name, ATTRIBUTE_INTEGER);
    const double *real = find_attribute(&model->scalars, name, ATTRIBUTE_REAL);
    const double found = whole ? (double)*whole : real ? *real : NAN;
    if (found > 0 && found <= 1e15) return found;
    refuse(self, PREDICT_MODEL, "the model has no usable attribute '%s'", name);
    return 1;
}

void hand_over_history(value *to, const list *history)
{
    dense_from_whole(&to->dense, FLOAT64, history->items, history->count);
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
