#include "loop.h"

#include <math.h>
#include <stdio.h>

static void name_values(const step *self, list *entries)
{
    const argument *start = &self->given[LOOP_START];
    for (int i = 0; i < start->name_count; i++)
        LIST_APPEND(entries, table_entry, start->names[i], NULL, DENSE | SPARSE);
}

static void plan(step *self)
{
    const argument *given = self->arguments;
    if (given[LOOP_OVER].set == given[LOOP_TIMES].set)
        refuse(self, LOOP_TIMES,
               "a loop takes either 'over', for a study, or 'times', for an iteration");
    if (!given[LOOP_START].name_count) self->values[0]->kind = NO_VALUE;
}

const operation loop_operation = {
    .name = "loop",
    .help = "Repeat steps, as a parameter study or as an iteration",
    .keys =
        {
            [LOOP_STEPS] = {"steps", KEY_STEPS, "the steps of a pass", .is_inner = true},
            [LOOP_OVER] = {"over", KEY_MAPPING,
                           "variables with a list each; every combination is a pass, and the last "
                           "varies fastest",
                           .optional = true},
            [LOOP_TIMES] = {"times", KEY_INTEGER, "the number of passes", .optional = true,
                            .greatest = 1e15},
            [LOOP_START] = {"start", KEY_MAPPING,
                            "the carried values, each with a formula for its first",
                            .optional = true, .is_inner = true},
            [LOOP_NEXT] = {"next", KEY_MAPPING,
                           "formulas that set carried values after each pass, all at once",
                           .optional = true, .is_inner = true},
            [LOOP_UNTIL] = {"until", KEY_FORMULA, "end after the pass in which this holds",
                            .optional = true, .is_inner = true},
            [LOOP_SAVE_EVERY] =
                {"save_every", KEY_INTEGER,
                 "store the steps with 'save: true' in the passes whose number this divides", "1",
                 .least = 1, .greatest = INFINITY},
        },
    .values = {{"result",
                "the first carried value, as it ends; each is also a value under its name",
                DENSE | SPARSE}},
    .facts = {{"passes", "passes done"},
              {"resumed_from", "the pass that --resume took up, else 0"}},
    .name_values = name_values,
    .plan = plan,
};

const operation carried_operation = {.name = "carried",
                                     .values = {{"result", NULL, DENSE | SPARSE}}};

static int choice_count(const setting *choices)
{
    return choices->form == LIST ? choices->count : 1;
}

int64_t pass_count(const planned_step *one)
{
    if (one->step.given[LOOP_TIMES].set) return one->step.given[LOOP_TIMES].integer;
    const setting *over = &one->readings[LOOP_OVER].resolved;
    double count = 1;
    FOR_ALL(choices, over->items, over->count) {
        count *= choice_count(choices);
        if (!choice_count(choices) || choices->form == NOTHING)
            fail(BAD_INPUT, "'over' gives '%s' no values", choices->key);
    }
    if (count > MOST_STUDY_PASSES)
        fail(BAD_INPUT, "the study has %g passes, beyond the limit of %d", count,
             MOST_STUDY_PASSES);
    return failed() ? 0 : (int64_t)count;
}

void enter_pass(planned_step *one, int64_t pass)
{
    loop *own = one->loop;
    own->pass = pass;
    own->is_in_pass = true;
    snprintf(own->pass_digits, sizeof own->pass_digits, "%ld", pass);
    set_variable(&own->inside.variables, PASS_VARIABLE, (setting){.form = WORD, own->pass_digits});
    const setting *over = &one->readings[LOOP_OVER].resolved;
    int64_t period = over->count ? pass_count(one) : 0;
    FOR_ALL(choices, over->items, failed() ? 0 : over->count) {
        const int64_t count = greatest(choice_count(choices), 1);
        period = greatest(period / count, 1);
        set_variable(&own->inside.variables, choices->key,
                     choices->form == LIST ? choices->items[pass / period % count] : *choices);
    }
}

bool check_next(planned_step *one, int index, const value *next)
{
    const value *now = carried_value(one->loop, index);
    if (!value_has_shape(now) || !value_has_shape(next)) return false;
    const bool fits = now->kind == next->kind &&
                      (now->kind == DENSE ? shapes_equal(now->dense.shape, next->dense.shape)
                                          : now->sparse.rows == next->sparse.rows &&
                                                now->sparse.columns == next->sparse.columns);
    if (fits) return now->kind == DENSE && now->dense.type != next->dense.type;
    const reading *key = &one->loop->carryings[index].next_reading;
    one->fault = key->written->place;
    return fail(BAD_INPUT, "a carried value keeps its shape, but '%s' is %s and would become %s",
                key->spec->name, value_text(now).text, value_text(next).text);
}
