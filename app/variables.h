/* A deck's variables, and those of a loop's pass. */
#pragma once

#include "data/attributes.h"
#include "setting.h"

#define PASS_VARIABLE "pass"

typedef struct variable_set {
    const struct variable_set *outer; /* NULL for the deck's own, which alone never vary */
    list settings;                    /* each under its name */
    attributes values;                /* as formulas see them, and the output stores them */
} variable_set;

/* The setting must outlive its use. */
void set_variable(variable_set *in, const char *name, setting to);

/* The innermost set that has it; NULL if none has. */
const variable_set *set_with_variable(const variable_set *from, const char *name);

void suggest_variables(const variable_set *from, suggestion *search);
void variable_set_free(variable_set *of);

typedef struct {
    const variable_set *variables;
    pool *memory;
    bool leaves_varying; /* as they were written */
    bool has_varied, has_pass;
} substitution;

/* With each $name and ${name} replaced. */
setting substituted(substitution *by, const setting *written);
