/* How each variable of a file is to be stored: within which bound, and in what chunks. */
#pragma once

#include "io/archive_source.h"

#define ABSOLUTE_ERROR_ATTRIBUTE "kerndeck_absolute_error"
#define POINTWISE_ERROR_ATTRIBUTE "kerndeck_pointwise_error"

/* After a shuffle, higher levels take twice as long for a few percent. */
enum { DEFLATE_LEVEL = 1 };

typedef struct {
    bound_kind kind; /* of the variables that `errors` does not name */
    double bound;
    const argument *errors;
    bool keeps_zeros;
    int64_t memory_limit;
} archive_request;

typedef struct {
    double thread_bytes;     /* what each working thread needs */
    int64_t chunks_a_thread; /* in one turn */
} archive_needs;

/* Warns only if `is_loud`. */
archive_needs plan_archive(archive_source *file, const archive_request *asked, bool is_loud);

static inline bool needs_survey(const archived_variable *of)
{
    return of->kind != NO_LOSS && (of->kind != ABSOLUTE_BOUND || of->meaning.is_packed);
}

/* Gives a variable its rule, once any survey has found its extremes. */
void settle_bound(archived_variable *of, bool keeps_zeros);

/* The rule for whoever rewrites a chunk later, as a copy or an append does. The two together keep
 * the bound. */
chunk_rule rule_for_rewriting(const archived_variable *of);
