/* What the names in a deck mean. Whatever is named is noted as in use until the step that names it.
 */
#pragma once

#include "planned_step.h"

/* Fails unless it is well formed. A name within a loop has a shorter limit. */
bool check_spelling(const char *name, bool is_within_loop);

/* The same, and fails if a step or a variable in sight has it. */
bool check_new_name(viewpoint from, const char *name, bool is_within_loop);

/* Of the values that a step names itself. */
bool check_value_names(const argument *names, bool is_within_loop);

/* Links a key's argument to STEP, STEP.VALUE or its reserved word. Returns false, and does not
 * fail, if the text is a formula instead. */
bool link_value(reading *key);

/* With a subject, that step's own values and attributes have bare names. */
bool bind_formula(formula *of, viewpoint from, planned_step *subject);

/* For a name that is known only when its pass comes. */
void use_all_values(viewpoint from);
