/* A module that uses what no operation of the product does yet: a full table, values that a step
 * names, a phase that is not in its table, and a record with a matrix in it. */
#include "data/value.h"

#define FOUR_KEYS(prefix)                                                             \
    {prefix "0", KEY_INTEGER, "a key", "0"}, {prefix "1", KEY_INTEGER, "a key", "1"}, \
        {prefix "2", KEY_INTEGER, "a key", "2"}, {prefix "3", KEY_INTEGER, "a key", "3"}
#define SIXTEEN_KEYS(prefix) \
    FOUR_KEYS(prefix "a"), FOUR_KEYS(prefix "b"), FOUR_KEYS(prefix "c"), FOUR_KEYS(prefix "d")

static void name_values(const step *self, list *entries)
{
    LIST_APPEND(entries, table_entry, self->given[0].text, "a model", RECORD, "model");
}

static void plan_nothing(step *self) { (void)self; }

static void run_fit(step *self)
{
    const shape sizes = {2, {5, 7}};
    dense *weights = record_add(&self->values[0]->record, "weights", FLOAT64, sizes);
    double *own = on_host(&weights->data, WRITE);
    const range flat = own_share(shape_count(sizes));
    for (int64_t i = 0; i < flat.count; i++) own[i] = (double)(flat.first + i);
    if (comm_rank() == comm_size() - 1) timers_enter(&self->context->timers, "last_rank");
    self->values[0]->is_complete = all_ok();
}

static void run_use(step *self)
{
    record *model = &self->arguments[0].value->record;
    double weights[20], sum = 0;
    record_read(model, "weights", (range){3, COUNT_OF(weights)}, weights);
    for (int i = 0; i < COUNT_OF(weights); i++) sum += weights[i];
    set_real(&self->facts, "sum", sum);
}

const operation fit_operation = {
    .name = "fit",
    .help = "Make a model",
    .keys = {{"as", KEY_TEXT, "its name"}},
    .phases = {"fit"},
    .name_values = name_values,
    .plan = plan_nothing,
    .run = run_fit,
};

const operation use_operation = {
    .name = "use",
    .help = "Add up some of a model's weights",
    .keys = {{"model", KEY_VALUE, "the model", .kinds = RECORD, .record_type = "model"},
             {"x", KEY_INTEGER, "a key", "0"},
             {"y", KEY_INTEGER, "a key", "0"},
             {"z", KEY_INTEGER, "a key", "0"},
             SIXTEEN_KEYS("p"),
             SIXTEEN_KEYS("q"),
             FOUR_KEYS("ra"),
             FOUR_KEYS("rb"),
             FOUR_KEYS("rc"),
#ifdef ONE_KEY_TOO_MANY
             {"last", KEY_INTEGER, "a key", "0"}
#endif
    },
    .phases = {"use"},
    .plan = plan_nothing,
    .run = run_use,
};
