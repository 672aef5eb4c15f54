/* Parses YAML text within limits, and says what is wrong with it in a user's words. */
#pragma once

#include "core/text.h"

#include <yaml.h>

enum { DEEPEST_NESTING = 16, MOST_ANCHORS = 1000 };

/* Where something was written: a deck's line, or (with line 0) an override. */
typedef struct {
    const char *source;
    int line, column;
} place;

/* Puts "deck.yaml:9:5" or "override 'u.fuse=7'" in front of the failure, if there is one. */
void locate_at(place at);

typedef struct {
    yaml_document_t document;
    const char *name, *text;
    bool is_override, is_loaded;
    bool is_unreadable; /* its bytes are not UTF-8 text */
} yaml_source;

/* The source needs its name, and the text must outlive it. Aliases share their anchor's node, so
 * nothing is expanded. */
bool yaml_source_load(yaml_source *source, const char *text, size_t length);
void yaml_source_free(yaml_source *source);

place place_of(const yaml_source *source, yaml_mark_t mark);

/* Of a byte of a scalar's value, however the scalar is quoted or folded. */
place place_in_scalar(const yaml_source *source, const yaml_node_t *scalar, int offset);
