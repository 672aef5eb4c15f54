/* An operation is a table and two functions. Validation, overrides, `help`, `check` and the
 * parameters in the output all come from the table. */
#pragma once

#include "core/pool.h"
#include "core/shape.h"
#include "data/attributes.h"
#include "data/context.h"
#include "ranks/comm.h"

/* A table with more does not compile. */
enum { MOST_KEYS = 48, MOST_VALUES = 16, MOST_FACTS = 32 };

/* Bits, so that a key can accept several. */
typedef enum { NO_VALUE = 0, DENSE = 1, SPARSE = 2, RECORD = 4 } value_kind;

typedef enum {
    KEY_INTEGER,
    KEY_REAL,
    KEY_BOOLEAN,
    KEY_CHOICE,
    KEY_TEXT,
    KEY_INPUT_FILE, /* or a list or pattern of them, as `names` */
    KEY_WRITTEN_FILE,
    KEY_BYTES,    /* an amount of memory, as an integer */
    KEY_DURATION, /* in seconds, as a real */
    KEY_SIZES,    /* one size an axis */
    KEY_REGION,   /* a [start, stop] pair an axis */
    KEY_VALUE,    /* a value of an earlier step, or of a formula */
    KEY_FORMULA,  /* parsed, with its names bound */
    KEY_WORDS,    /* a list of texts, as `names` */
    KEY_VALUES,   /* names, each with a value, which the step gets as further keys after its own */
    KEY_NAMES,    /* of values that the step makes */
    KEY_MAPPING,  /* names, each with a setting that the deck's reader takes up itself */
    KEY_NUMBERS,  /* a list of them, which may be empty, as `names` */
    KEY_FORMULAS, /* names, each with a formula, parsed as one statement each */
    KEY_NAMED_CHOICES, /* names, each with a choice, or with `choice: number` */
    KEY_STEPS,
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
    const char *record_type;    /* the type that a record must have */
    const char *word;           /* a reserved word that may stand for the value */
    bool may_change;            /* a resumed job may give it another value */
    bool streams;               /* its step can take an array box by box, from a source */
    bool names_values;          /* a KEY_VALUES whose names become those of the step's values */
    bool is_inner;              /* a loop reads it itself, where its own names are known */
} key;

#define SEED_KEY {"seed", KEY_INTEGER, "picks the random draws", "0"}

typedef struct {
    int choice;
    double number; /* NaN if it has none */
} named_choice;

typedef struct {
    bool set;        /* by the deck, an override, the fallback or the operation's plan */
    int64_t integer; /* also a boolean, and the position of a choice */
    double real;
    const char *text; /* text, a file, a choice, a formula, or the name of a value */
    int axes;
    int64_t sizes[MOST_AXES], starts[MOST_AXES];
    struct value *value; /* NULL for the reserved word */
    struct formula *formula;
    const char *const *names;
    int name_count;
    const named_choice *choices;
} argument;

/* So that a formula can be checked before the fact is there. FACT_OF_RESULT is the one element of
 * the step's result. */
typedef enum { FACT_INTEGER, FACT_REAL, FACT_TEXT, FACT_LIST, FACT_OF_RESULT } fact_type;

typedef struct {
    const char *name, *help;
    int kinds;
    const char *record_type;
    fact_type type;
    bool is_on_demand; /* a large value, which is made only if it is saved or read */
} table_entry;

/* One use of an operation. step.h makes, plans and runs it. */
typedef struct {
    const struct operation *op;
    const key *keys; /* [key_count]: the table's, and any that a KEY_VALUES adds */
    argument *given; /* [key_count]: as the deck gave them, in the order of the table's keys */
    argument
        *arguments; /* [key_count]: a fresh copy for each plan, which it and the run may settle */
    struct value *
        *values; /* [value_count]: the table's values, and then those that it names itself */
    table_entry *entries; /* [value_count]: their names and kinds */
    int key_count, value_count;
    pool own_names; /* of the values that it names itself */

    attributes facts;         /* what it reports */
    phrase note;              /* its plan, for `check` and the log */
    double workspace_bytes;   /* from its plan: about what a rank needs beside the values */
    double optional_bytes;    /* the part of that which it may do without */
    bool is_cut_short;        /* its result depends even on the keys that may change */
    bool can_stream;          /* from its plan: its first value could be a source of boxes */
    bool should_stream;       /* and then whoever runs it may ask for that, in a further plan */
    const argument *at_fault; /* set with a failure, to place the message at a key */
    int ranks;                /* that it is planned for, which under `check` need not be running */
    context *context;

    /* What a run has built that a later one could use. The operation must check that it still fits
     * its arguments, whose values have revisions for that. */
    void *kept;
    uint32_t unwanted; /* a bit for each value on demand that is neither saved nor read */
    bool runs_again;   /* else `kept` is freed after the run */
} step;

static inline bool is_wanted(const step *self, int value) { return !(self->unwanted >> value & 1); }

struct binding;

typedef struct operation {
    const char *name, *help;
    bool is_source;  /* needs no other step, and so is not saved unless the deck asks */
    bool is_unsaved; /* the same, for one whose values are too large to be wanted */

    /* Unless this is set, a result of its first dense input's shape gets that input's axes, and its
     * fill value in place of NaN. */
    bool labels_its_results;

    /* Each list ends where it is full, or at its first entry without a name. */
    key keys[MOST_KEYS];
    table_entry values[MOST_VALUES], facts[MOST_FACTS];
    const char
        *phases[MOST_PHASES]; /* those that are always reported; the run starts in the first */

    /* Optional. Adds a table_entry for each value that the given arguments name. */
    void (*name_values)(const step *self, list *entries);

    /* Optional. Whether it gives a name in one of its formulas a meaning of its own. It may look at
     * the keys that come before that one. */
    bool (*owns_name)(const step *self, int key, const struct binding *name);

    /* Checks the arguments against each other and the shapes of the inputs, settles the defaults
     * that depend on them, and gives each value its shape. It touches no data and is not
     * collective. It comes before the first step, or else as soon as the shapes are known. */
    void (*plan)(step *self);

    /* Optional. Appends the lines of its plan that only `check` prints. */
    void (*explain)(const step *self, list *lines);

    /* Collective. Values that it has filled in are saved even if it fails. */
    void (*run)(step *self);

    void (*free_kept)(void *kept);
} operation;

int operation_key_count(const operation *of);

/* Of a table's values or facts. */
int entry_count(const table_entry *entries, int most);

/* Refuses an argument, with exit code 2. */
#define refuse(self, index, ...) \
    ((self)->at_fault = &(self)->arguments[index], fail(BAD_INPUT, __VA_ARGS__))
