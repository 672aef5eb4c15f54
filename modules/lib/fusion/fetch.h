/* Brings each rank one box of a stored array. A rank that holds its box already reads it there. */
#pragma once

#include "formula/evaluator.h"
#include "fusion/holding.h"

typedef struct {
    array_window window; /* by the array's own indices, once it has arrived */
    int64_t words_received;

    box *boxes; /* [ranks]: the last that were wanted */
    holding *from;
    bool is_in_place, is_fresh;
    buffer room;
    redistribution moves;
} fetch;

void fetch_free(fetch *of);

/* Not collective. There is a box for each rank, which may be empty. With `streams`, an array on
 * the host goes to the device only a box at a time. */
void fetch_prepare(fetch *of, holding *from, element_type type, const box *wanted, bool streams);

/* After all_ok(). */
void fetch_finish(fetch *of);

/* A box that lies at an offset, by the array's own indices. */
array_window window_on_box(void *data, element_type type, int64_t offset, box stored);

/* The same window from the first point of a box of a space that sees the array. */
array_window window_through(array_window of, view how, box part);
