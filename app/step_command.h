/* `kerndeck archive` and `kerndeck restore`: a deck of one step, which leaves no other output. */
#pragma once

#include <stdbool.h>

bool is_step_command(const char *verb);

/* Collective. words[0] is the program, and words[1] the verb, which names the operation. */
void do_step_command(int count, char **words, double started);
