/* `kerndeck run` and `kerndeck check`: from the command line's words to a finished job. */
#pragma once

#include <stdbool.h>

/* Collective. words[0] is the program and words[1] the verb. */
void do_job(int count, char **words, bool check_only, double started);
