#include "planned_step.h"

#include <string.h>

planned_step *top_step(viewpoint at)
{
    while (is_in_loop(at)) at = at.scope->loop->at;
    return &at.scope->steps[at.index];
}

uint32_t unwanted_values(const planned_step *of)
{
    if (of->save || of->expectation || is_in_loop(of->at)) return 0;
    uint32_t bits = 0;
    for (int i = 0; i < of->step.value_count; i++)
        if (of->step.entries[i].is_on_demand && of->uses[i].last_use == of->at.index)
            bits |= 1U << i;
    return bits;
}

void free_spent_values(scope *of, int index)
{
    for (planned_step *one = of->steps; one <= of->steps + index; one++)
        for (int i = 0; i < one->step.value_count; i++)
            if (one->uses[i].last_use == index) value_free(one->step.values[i]);
}

static void drop_from(planned_step *one)
{
    if (!one) return;
    step_drop_kept(&one->step);
    if (!one->name) value_free(one->step.values[0]);
    for (int i = 0; i < one->step.key_count; i++) drop_from(one->readings[i].helper);
    drop_from(one->expectation);
    if (one->loop) drop_what_is_kept(one->loop);
}

void drop_what_is_kept(loop *of)
{
    for (int i = 0; i < of->inside.step_count; i++) drop_from(&of->inside.steps[i]);
    for (int i = 0; i < of->inside.carried_count; i++)
        drop_from(of->carryings[i].next_reading.helper);
    drop_from(of->until);
}

phrase pass_text(const loop *of)
{
    SCOPED(pool) memory = {0};
    phrase varied = {0};
    const list *settings = &of->inside.variables.settings;
    FOR_ITEMS(const setting, one, settings)
        if (strcmp(one->key, PASS_VARIABLE) != 0)
            phrase_list(&varied, phrase_of("%s: %.60s", one->key, setting_text(one, &memory)).text);
    return phrase_of(*varied.text ? "pass %ld (%s)" : "pass %ld", of->pass, varied.text);
}

static place place_of_fault(const planned_step *one)
{
    if (one->fault.source) return one->fault;
    const argument *at_fault = one->step.at_fault;
    const reading *key = at_fault       ? &one->readings[at_fault - one->step.arguments]
                         : one->written ? NULL
                                        : one->readings;
    if (!key || !key->written)
        return one->written ? one->written->place : top_step(one->at)->written->place;
    return key->formula.serial && at_fault ? place_in_word(&key->resolved, key->formula.fault)
                                           : key->written->place;
}

void locate_in_step(const planned_step *one)
{
    if (!failed()) return;
    const failure cause = take_failure();
    phrase within = {0};
    for (;; one = one->culprit) {
        if (one->name) phrase_list(&within, phrase_of("step '%s'", one->name).text);
        if (one->loop && one->loop->is_in_pass) phrase_list(&within, pass_text(one->loop).text);
        if (!one->culprit) break;
    }
    restore_failure(&cause);
    if (*within.text) locate_failure("%s", within.text);
    locate_at(place_of_fault(one));
}

static void planned_step_free(planned_step *of);

static void destroy(planned_step *helper)
{
    if (helper) planned_step_free(helper);
    release(helper);
}

void reading_clear(reading *of)
{
    destroy(of->helper);
    formula_free(&of->formula);
    pool_free(&of->memory);
    *of = (reading){of->spec, of->written, of->to, of->from, of->times_read};
}

static void loop_free(loop *of)
{
    for (int i = 0; of->carryings && i < of->inside.carried_count; i++) {
        reading_clear(&of->carryings[i].start_reading);
        reading_clear(&of->carryings[i].next_reading);
    }
    destroy(of->until);
    scope_free(&of->inside);
    table_free(&of->table);
}

static void planned_step_free(planned_step *of)
{
    const int key_count = of->readings ? of->step.key_count : 0;
    step_free(&of->step);
    for (int i = 0; i < key_count; i++) reading_clear(&of->readings[i]);
    destroy(of->expectation);
    if (of->loop) loop_free(of->loop);
    for (int64_t line = 0; line < of->signature.count; line++)
        release(((signature_line *)of->signature.items)[line].text);
    list *const lists[] = {&of->fingerprint, &of->inputs,        &of->variables,
                           &of->input_files, &of->written_files, &of->signature};
    for (int i = 0; i < COUNT_OF(lists); i++) list_free(lists[i]);
    pool_free(&of->memory);
}

void scope_free(scope *of)
{
    for (int i = 0; i < of->step_count; i++) planned_step_free(&of->steps[i]);
    for (int i = 0; i < of->carried_count; i++) planned_step_free(&of->carried[i]);
    release(of->steps);
    release(of->carried);
    variable_set_free(&of->variables);
    *of = (scope){0};
}
