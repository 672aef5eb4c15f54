/* A deck as it was written, with the command line's overrides applied: keys and their words, not
 * yet checked against any table. */
#pragma once

#include "setting.h"

enum { LARGEST_DECK = 1 << 20, MOST_STEPS = 10000, MOST_SETTINGS = 64, MOST_NAMES = 1000 };

typedef struct {
    char *text;
    setting top;

    /* What the settings point into: the deck, then each override. */
    yaml_source *sources;
    int source_count;
    pool memory;
    int64_t setting_count;
} deck;

/* Collective: rank 0 reads the file. Each override is KEY=VALUE, with the names of any steps and
 * mappings before the key, as in march.x.tolerance=1e-6. */
bool deck_load(deck *loaded, const char *path, char *const *overrides, int override_count);
bool deck_from_text(deck *made, const char *text, char *const *overrides, int override_count);
void deck_free(deck *loaded);
