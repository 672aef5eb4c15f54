/* What a deck says, as a tree of words, lists and mappings. */
#pragma once

#include "core/pool.h"
#include "yaml_source.h"

typedef enum { NOTHING, NULL_WORD, WORD, LIST, MAPPING } setting_form;

typedef struct setting {
    const char *key; /* NULL in a list */
    place place;     /* of its key, or else of itself */
    setting_form form;
    const char *word;
    const char *typed; /* an override's value, for keys that take text; or NULL */
    struct setting *items;
    int count;
    bool is_quoted;
    bool is_final; /* its variables have been put in */

    /* Where the word stands, unless variables have changed it. */
    const yaml_source *source;
    const yaml_node_t *node;
} setting;

/* NULL if the key is absent. The first ignores letter case, as all keys of tables do. */
setting *find_setting(const setting *mapping, const char *key);
setting *find_name(const setting *mapping, const char *name);

/* Whether a mapping's keys are names of the user's. */
bool holds_names(const setting *mapping);

/* The place of a key, or of the mapping if it was left out. */
place place_in(const setting *mapping, const char *key);

place place_in_word(const setting *of, int offset);

/* With its own word, so that it outlives a variable's next value. */
setting setting_copy(const setting *of, pool *memory);

/* As a deck would spell it on one line, and cut after about 64 kB. Empty if there is no memory. */
const char *setting_text(const setting *of, pool *memory);
