#include "data/step.h"

#include <string.h>

bool step_create(step *made, const operation *op, int ranks)
{
    return step_create_with_keys(made, op, op->keys, operation_key_count(op), ranks);
}

bool step_create_with_keys(step *made, const operation *op, const key *keys, int count, int ranks)
{
    *made = (step){.op = op, .keys = keys, .ranks = ranks};
    made->given = allocate_zeroed(count, sizeof *made->given);
    made->arguments = allocate_zeroed(count, sizeof *made->arguments);
    if (!failed()) made->key_count = count;
    return !failed();
}

void step_reset(step *self)
{
    memcpy(self->arguments, self->given, self->key_count * sizeof *self->given);
    for (int i = 0; i < self->value_count; i++) {
        value_free(self->values[i]);
        *self->values[i] = value_of_kind(self->entries[i].kinds, self->entries[i].record_type);
    }
    attributes_free(&self->facts);
    self->note = (phrase){0};
    self->workspace_bytes = self->optional_bytes = 0;
    self->is_cut_short = self->can_stream = false;
    self->at_fault = NULL;
}

bool step_add_values(step *self)
{
    const operation *op = self->op;
    const int listed = entry_count(op->values, MOST_VALUES);
    list entries = {0};
    table_entry *first = list_extend(&entries, listed, sizeof *first);
    if (first) memcpy(first, op->values, listed * sizeof *first);
    if (op->name_values) op->name_values(self, &entries);
    self->entries = entries.items;
    for (int64_t i = listed; i < entries.count; i++) {
        const char *name = self->entries[i].name;
        self->entries[i].name = pool_text(&self->own_names, name, strlen(name));
    }
    self->values = (value **)allocate(entries.count, sizeof(value *));
    while (self->value_count < entries.count && !failed()) {
        value *added = allocate_zeroed(1, sizeof *added);
        if (added) self->values[self->value_count++] = added;
    }
    step_reset(self);
    return !failed();
}

bool step_can_be_planned(const step *self)
{
    for (int i = 0; i < self->key_count; i++)
        if (self->given[i].value && !value_has_shape(self->given[i].value)) return false;
    return true;
}

bool step_plan(step *self)
{
    step_reset(self);
    self->op->plan(self);
    for (int i = 0; i < self->value_count; i++) self->values[i]->record.is_described = true;
    return !failed();
}

static const dense *first_dense_input(const step *self)
{
    for (int i = 0; i < self->key_count; i++) {
        const value *input = self->arguments[i].value;
        if (input && input->kind == DENSE) return &input->dense;
    }
    return NULL;
}

/* Not its attributes: the units may have changed. */
static void label_results(step *self)
{
    const dense *input = first_dense_input(self);
    for (int i = 0; input && i < self->value_count; i++) {
        dense *result = &self->values[i]->dense;
        if (!self->values[i]->is_complete || self->values[i]->kind != DENSE ||
            !shapes_equal(result->shape, input->shape))
            continue;
        labels_adopt_axes(&result->labels, &input->labels, input->shape);
        if (input->has_fill && !result->has_fill && result->type != INT64)
            dense_fill_nans(result, input->fill);
    }
}

void step_drop_kept(step *self)
{
    if (self->kept) self->op->free_kept(self->kept);
    self->kept = NULL;
}

void step_run(step *self, context *run)
{
    self->context = run;
    timers_enter(&run->timers, self->op->phases[0]);
    self->op->run(self);
    if (!self->op->labels_its_results) label_results(self);
    for (int i = 0; i < self->value_count; i++) value_revise(self->values[i]);
    if (!self->runs_again || failed()) step_drop_kept(self);
    timers_stop(&run->timers);
}

void step_free(step *self)
{
    step_drop_kept(self);
    for (int i = 0; i < self->value_count; i++) {
        value_free(self->values[i]);
        release(self->values[i]);
    }
    attributes_free(&self->facts);
    release((void *)self->values);
    release(self->entries);
    pool_free(&self->own_names);
    release(self->given);
    release(self->arguments);
    *self = (step){0};
}
