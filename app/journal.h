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
    bool is_drafting;
} journal;

/* With its values if it saves them, or has failed. Only a finished step gets its signature. */
void journal_step(journal *to, planned_step *one, const step_times *times, bool has_finished);

/* Commits any draft, with the unsaved values that steps from `next` on still need. */
void journal_commit(journal *to, int next);

/* Makes the output, or with a failure of step `end` the partial file. False if it cannot. */
bool journal_finish(journal *to, int end, const failure *cause, bool is_worth_keeping);
