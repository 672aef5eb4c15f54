/* An operation is a table and two functions. Validation, overrides, `help`, `check` and the
 * parameters in the output all come from the table. */
#pragma once

#include "core/shape.h"
#include "data/attributes.h"
#include "data/context.h"
#include "ranks/comm.h"

enum { MOST_KEYS = 16, MOST_VALUES = 4, MOST_FACTS = 8 };

/* Bits, so that a key can accept several. */
typedef enum { NO_VALUE = 0, DENSE = 1, SPARSE = 2, HIERARCHY = 4 } value_kind;

typedef enum {
    KEY_INTEGER,
    KEY_REAL,
    KEY_BOOLEAN,
    KEY_CHOICE,
    KEY_TEXT,
    KEY_INPUT_FILE,
    KEY_BYTES,    /* an amount of memory, as an integer */
    KEY_DURATION, /* in seconds, as a real */
    KEY_SIZES,    /* one size an axis */
    KEY_REGION,   /* a [start, stop] pair an axis */
    KEY_VALUE,    /* a value of an earlier step */
} key_type;

typedef struct {
    const char *name;
    key_type type;
    const char *help;
    const char *fallback; /* the default, as a deck would spell it */
    bool optional;        /* may be left out although it has no fallback */

    /* Numbers, unless both bounds are 0; for sizes, the number of axes. */
    double least, greatest;
    bool above_least; /* the least itself is excluded */

    const char *const *choices; /* ends with NULL */
    int kinds;                  /* the kinds of value that it takes */
    const char *word;           /* a reserved word that may stand for the value */
    bool may_change;            /* a resumed job may give it another value */
} key;

typedef struct {
    bool set;        /* by the deck, an override, the fallback or the operation's plan */
    int64_t integer; /* also a boolean, and the position of a choice */
    double real;
    const char *text; /* text, a file, a choice, or the name of a value */
    int axes;
    int64_t sizes[MOST_AXES], starts[MOST_AXES];
    struct value *value; /* NULL for the reserved word */
} argument;

/* One use of an operation. */
typedef struct {
    argument arguments[MOST_KEYS];     /* in the order of the table's keys */
    struct value *values[MOST_VALUES]; /* in the order of the table's values */
    attributes facts;                  /* what it reports */
    phrase note;                       /* its plan, for `check` and the log */
    double workspace_bytes;   /* from its plan: about what a rank needs beside the values */
    double optional_bytes;    /* the part of that which it may do without */
    bool is_cut_short;        /* its result depends even on the keys that may change */
    const argument *at_fault; /* set with a failure, to place the message at a key */
    int ranks;                /* that it is planned for, which under `check` need not be running */
    context *context;
} step;

typedef struct {
    const char *name, *help;
    int kinds;
} table_entry;

typedef struct {
    const char *name, *help;
    bool is_source; /* needs no other step, and so is not saved unless the deck asks */

    /* Each list ends at its first entry without a name. */
    key keys[MOST_KEYS];
    table_entry values[MOST_VALUES], facts[MOST_FACTS];
    const char *phases[MOST_PHASES];

    /* Checks the arguments against each other and the shapes of the inputs, settles the defaults
     * that depend on them, and gives each value its shape. It touches no data and is not
     * collective. It runs once: before the first step, or else as soon as the shapes are known. */
    void (*plan)(step *self);

    /* Collective. Values that it has filled in are saved even if it fails. */
    void (*run)(step *self);
} operation;

/* Refuses an argument, with exit code 2. */
#define refuse(self, index, ...) \
    ((self)->at_fault = &(self)->arguments[index], fail(BAD_INPUT, __VA_ARGS__))
