#include "plan.h"

#include "checking.h"
#include "estimate.h"
#include "keys.h"
#include "names.h"
#include "step_reader.h"
#include "streaming.h"

#include <math.h>
#include <string.h>
#include <strings.h>

const key job_keys[JOB_KEYS] = {
    [OUTPUT_KEY] = {"output", KEY_TEXT, "the HDF5 file to write; missing folders are made"},
    [DEVICE_KEY] = {"device", KEY_CHOICE,
                    "where kernels run; auto takes a GPU if there is one, and mixed gives a node's "
                    "further ranks its CPU",
                    "auto", .choices = (const char *const[]){"auto", "cpu", "gpu", "mixed", NULL}},
    [TIME_LIMIT_KEY] = {"time_limit", KEY_DURATION, "stop after this long, for --resume to go on",
                        .optional = true, .above_least = true, .greatest = INFINITY},
    [CHECKPOINT_KEY] = {"checkpoint_every", KEY_DURATION,
                        "save a running solve or loop this often; 0 is at every opportunity",
                        .optional = true},
    [MEMORY_KEY] = {"memory", KEY_BYTES,
                    "what the job may use of each node; by default, what the system allows it",
                    .optional = true},
    [VARIABLES_KEY] =
        {"variables", KEY_MAPPING,
         "what $name stands for in any value, and a bare name in a formula; NAME=VALUE sets one",
         .optional = true},
};

static const key STEPS = {"steps"};

void locate_at_job_key(const plan *made, int index)
{
    locate_at(place_in(made->written, job_keys[index].name));
}

static void read_variables(plan *made, const setting *all)
{
    read_argument(&job_keys[VARIABLES_KEY], all, &(argument){0}, &made->memory);
    locate_at_job_key(made, VARIABLES_KEY);
    for (int i = 0; all && i < all->count && !failed(); i++) {
        const setting *one = &all->items[i];
        for (int k = 0; k <= JOB_KEYS; k++)
            if (strcasecmp(one->key, k < JOB_KEYS ? job_keys[k].name : STEPS.name) == 0)
                fail(BAD_INPUT, "a variable may not be named like the key '%s'", one->key);
        substitution by = {&made->top.variables, &made->memory};
        if (check_spelling(one->key, false))
            set_variable(&made->top.variables, one->key, substituted(&by, one));
        locate_at(one->place);
    }
}

bool plan_job(plan *made, const deck *written)
{
    const setting *top = &written->top,
                  *variables = find_setting(top, job_keys[VARIABLES_KEY].name);
    *made = (plan){.written = top};
    locate_at(place_in(
        top, unknown_key(top, (key_table){job_keys, JOB_KEYS}, (key_table){&STEPS, 1}, variables)));
    if (!failed()) read_variables(made, variables);
    argument arguments[JOB_KEYS] = {0};
    for (int i = 0; i < VARIABLES_KEY && !failed(); i++) {
        const setting *given = find_setting(top, job_keys[i].name);
        const setting resolved =
            given ? substituted(&(substitution){&made->top.variables, &made->memory}, given)
                  : (setting){0};
        if (!failed())
            read_argument(&job_keys[i], given ? &resolved : NULL, &arguments[i], &made->memory);
        locate_at_job_key(made, i);
    }
    if (failed()) return false;
    made->output = arguments[OUTPUT_KEY].text;
    made->device = (device_choice)arguments[DEVICE_KEY].integer;
    made->time_limit = arguments[TIME_LIMIT_KEY].set ? arguments[TIME_LIMIT_KEY].real : INFINITY;
    made->checkpoint_every =
        arguments[CHECKPOINT_KEY].set ? arguments[CHECKPOINT_KEY].real : INFINITY;
    made->node_memory = arguments[MEMORY_KEY].integer;
    return true;
}

bool plan_steps(plan *made, int ranks)
{
    scope *top = &made->top;
    top->ranks = ranks;
    if (!open_steps(top, find_setting(made->written, STEPS.name))) {
        locate_at(place_in(made->written, STEPS.name));
        return false;
    }
    const planned_step *at_fault = check_steps(top);
    for (int i = 0; i < top->step_count && !failed() && top->variables.values.first; i++)
        if (strcmp(top->steps[i].name, job_keys[VARIABLES_KEY].name) == 0) {
            at_fault = &top->steps[i];
            fail(BAD_INPUT,
                 "the output holds the deck's variables under this name, so rename the step");
        }
    if (at_fault) locate_in_step(at_fault);
    if (!failed()) estimate_memory(top);
    choose_streams(top);
    return !failed();
}

void plan_free(plan *made)
{
    scope_free(&made->top);
    pool_free(&made->memory);
    *made = (plan){0};
}
