/* A deck as it was written, with the command line's overrides applied: keys and their words, not
 * yet checked against any table. */
#pragma once

#include "core/list.h"
#include "yaml_source.h"

enum { LARGEST_DECK = 1 << 20, MOST_STEPS = 10000, MOST_SETTINGS = 64, MOST_WORDS = 8 };

typedef enum { NOTHING, NULL_WORD, WORD, WORD_LIST, PAIR_LIST, STRUCTURE } setting_form;

typedef struct {
    const char *key;
    place place;
    setting_form form;
    int count;                     /* of a list; it may exceed MOST_WORDS */
    const char *words[MOST_WORDS]; /* the word, or the start of the list or of its pairs */
    const char *typed;             /* an override's value, for keys that take text; or NULL */
} setting;

/* The top of a deck, or one step. */
typedef struct {
    place place;
    list settings;
} section;

typedef struct {
    char *text;
    section top;
    list steps; /* of section */

    /* What the settings point into: the deck, then each override. */
    struct parsed_text *sources;
    int source_count;
} deck;

/* Collective: rank 0 reads the file. Each override is KEY=VALUE or STEP.KEY=VALUE. */
bool deck_load(deck *loaded, const char *path, char *const *overrides, int override_count);
void deck_free(deck *loaded);

/* Ignores letter case. NULL if the key is absent. */
setting *find_setting(const section *within, const char *key);
