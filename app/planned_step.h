/* A deck's steps as they are checked and run, and the scopes that hold them. */
#pragma once

#include "data/step.h"
#include "data/table.h"
#include "formula/syntax.h"
#include "variables.h"

typedef struct planned_step planned_step;

/* The top of the deck, or the inside of a loop. */
typedef struct scope {
    planned_step *loop; /* NULL at the top */
    variable_set variables;
    planned_step *carried, *steps; /* a carried value is a step that never runs */
    int carried_count, step_count;
    int ranks;
    const struct job_files *files; /* at the top, once they are named */
} scope;

/* From where names are looked up: it sees the steps before `index`. */
typedef struct {
    scope *scope;
    int index;
} viewpoint;

/* One key, as it was last read. */
typedef struct {
    const key *spec;
    const setting *written;
    argument *to;
    viewpoint from;

    int64_t times_read;
    bool varies; /* from pass to pass */
    pool memory;
    setting resolved;
    const char *words;
    formula formula;
    planned_step *source; /* whose value it names */
    planned_step *helper; /* a step with no name, for a formula that stands for a value */
} reading;

typedef struct {
    key spec;
    argument start, next;
    reading start_reading, next_reading;
} carrying;

typedef struct {
    scope inside;
    carrying *carryings; /* [carried_count] */
    planned_step *until;
    bool has_snapshots; /* a step within it is saved */

    bool is_in_pass, is_running;
    int64_t pass, passes_checked;
    char pass_digits[24];
    int step; /* of the pass: the one that is running or next */
    table table;
} loop;

typedef enum { NO_STATE, OWN_STATE, FORMER_STATE } state_source;

/* What the job's files hold of a step. */
typedef struct {
    bool is_finished, is_cut_short;
    int part;       /* the file that holds it */
    int first_part; /* the first that may hold a loop's snapshots */
    state_source state;
    uint32_t other_limits; /* a checksum of its limits, or 0 if they are this job's */
    bool is_signed;
    uint32_t checksum; /* of the signature that it was first stored with */
} earlier_work;

typedef struct {
    int step, index; /* an index of FACTS_ONLY stands for the step's attributes */
} value_place;

enum { FACTS_ONLY = -1 };

typedef struct {
    int last_use;         /* a step of its scope */
    bool is_stored;       /* by an earlier run */
    bool is_needed_whole; /* by a user that cannot take a stream */
    bool is_needed;       /* by the steps that will run */
    int64_t revision;     /* from the last pass */
} value_use;

/* "name: words\n" */
typedef struct {
    char *text;
    bool is_limit;   /* its key may change */
    bool is_default; /* so a release that lacked the key did the same */
} signature_line;

struct planned_step {
    const char *name;
    const setting *written; /* NULL for a helper */
    viewpoint at;
    pool memory;
    bool save, is_planned;
    step step;
    reading *readings;     /* [key_count] */
    value_use *uses;       /* [value_count] */
    planned_step *subject; /* of an expectation: whose names it sees bare */
    planned_step *expectation;
    loop *loop;
    double value_bytes; /* a rank's share of all the values that are alive during it */

    /* In a loop: all that its last run depended on, and whether that has stayed the same. */
    list fingerprint;
    bool is_unchanged;

    /* To place a failure: the step within it that failed, or else the very place. */
    const planned_step *culprit;
    place fault;

    /* The rest is for steps at the top, and covers all that is within them. */
    list inputs;                                /* of value_place */
    list variables, input_files, written_files; /* of const char * */
    bool is_provisional;      /* its plan rests on formulas, and is made again before it runs */
    list signature;           /* of signature_line */
    uint32_t checksum_before; /* of the signature of the step before it */
    earlier_work earlier;
    bool is_skipped, is_written;
};

static inline bool is_in_loop(viewpoint at) { return at.scope->loop; }

/* The step at the top that a viewpoint lies within. */
planned_step *top_step(viewpoint at);

/* As a step's `unwanted`, once all steps have been read. */
uint32_t unwanted_values(const planned_step *of);

/* Frees each value of a scope that no step after this one uses. */
void free_spent_values(scope *of, int index);

/* Frees what a loop's steps have built for their next passes. */
void drop_what_is_kept(loop *of);

/* "pass 3 (pc: jacobi, tol: 1e-6)" */
phrase pass_text(const loop *of);

/* Puts the place and the step's name in front of the failure. */
void locate_in_step(const planned_step *one);

/* Frees what a reading has made, and keeps what it is of. */
void reading_clear(reading *of);
void scope_free(scope *of);
