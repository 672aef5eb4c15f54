/* A formula's text, cut into words. */
#pragma once

#include "core/list.h"

typedef enum {
    END_OF_TEXT,
    END_OF_STATEMENT,
    NAME_TOKEN,
    NUMBER_TOKEN,
    TEXT_TOKEN,
    SIGN_TOKEN
} token_kind;

typedef struct {
    token_kind kind;
    int offset;       /* in the text */
    const char *word; /* of a text, without its quotes */
} token;

typedef struct {
    list tokens; /* the last is END_OF_TEXT */
    char *words;
} token_list;

/* A failure leaves its offset in `fault`. */
bool tokenize(token_list *made, const char *text, int *fault);
void token_list_free(token_list *of);

/* Letters, digits and underscores, but no digit first. */
size_t name_length(const char *text);
