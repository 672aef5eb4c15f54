/* Where finished steps are written. They go into a draft, which in an ordinary run becomes the
 * output. To survive the job, a draft is instead committed as a part, and the output is then put
 * together from the parts. Every call is collective. */
#pragma once

#include "io/output.h"
#include "report.h"
#include "workspace.h"

typedef struct {
    plan *job;
    workspace *files;
    attributes *provenance;
    output draft;
    bool has_draft;
} journal;

typedef enum {
    ENDED_COMPLETE,     /* it leaves the output */
    ENDED_STOPPED,      /* it has left its checkpoint already */
    ENDED_WITH_RESULTS, /* it failed, and leaves finished steps or diagnostics in the partial file
                         */
    ENDED_EMPTY_HANDED, /* it failed before it had either */
} job_ending;

/* With its values if it saves them, or has failed. Only a finished step gets its signature. */
void journal_step(journal *to, planned_step *one, const step_times *times, bool has_finished);

/* The same for a finished step within a loop. */
void journal_snapshot(journal *to, const char *path, planned_step *one, const step_times *times);

/* Commits any draft, with the unsaved values that steps from `next` on still need. */
void journal_commit(journal *to, int next);

/* Leaves what the ending says. `error` is the failure of step `end`, if there is one. Returns
 * whether the output or the partial file has been written. */
bool journal_finish(journal *to, job_ending ending, int end, const char *error);
