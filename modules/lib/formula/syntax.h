/* A formula as it was written, and the names that it takes from outside. */
#pragma once

#include "core/pool.h"
#include "data/value.h"
#include "formula/number.h"
#include "formula/tokens.h"

enum { LONGEST_FORMULA = 1 << 16, DEEPEST_FORMULA = 64, MOST_OPERATIONS = 2000 };

/* With the children of each. */
typedef enum {
    NUMBER_SYNTAX,
    TEXT_SYNTAX,
    NONE_SYNTAX,
    OWN_NAME,   /* set by an earlier statement */
    OUTER_NAME, /* has a binding */
    MEMBER,     /* the object */
    CALL,       /* the arguments */
    KEYWORD,    /* its value */
    SUBSCRIPT,  /* the object, and the indices */
    SLICE,      /* start, stop and step */
    TUPLE,      /* the items */
    PREFIXED,   /* the operand */
    CHAIN,      /* operands of one precedence, taken from the left */
    COMPARISON, /* the same, where each is compared with the one before it */
    STATEMENT,  /* the expression; its word is the name that it sets, or NULL */
    LOOP,       /* the call of range, and the statements; its word is the counter's name */
} syntax_kind;

typedef struct syntax {
    syntax_kind kind;
    int offset;
    const char *word;
    number number;
    int index;          /* of an outer name's binding, or of an own name */
    const token *joint; /* the operator before it, in a chain */
    struct syntax *first, *next;
} syntax;

/* `name` or `name.member`. Whoever owns the formula says what it means: a value, or else an
 * attribute, which may be yet to come. With neither, it must be a constant of the language. */
typedef struct binding {
    const char *name, *member;
    int offset;
    bool is_accumulator; /* it is only added to or subtracted from, as in `force[i] += f` */
    bool is_local;       /* a pattern gives it its meaning */

    bool takes_member; /* else that is T, shape or size */
    value *value;      /* with a holder: the value that the attribute has its type from */
    const attributes *holder;
    const char *attribute;
    fact_type type;
} binding;

typedef struct formula {
    int64_t serial; /* no other formula has it */
    token_list tokens;
    syntax *tree, *statements;
    int node_count; /* in the tree */
    list own_names; /* of const char * */
    list bindings;
    pool indexed_names;
    int fault; /* the offset of a failure's cause */
} formula;

bool formula_parse(formula *made, const char *text);
void formula_free(formula *of);

/* The index of a name that the formula sets; -1 if it sets none such. */
int formula_own_name(const formula *of, const char *name);

/* Such as pi. Unless it is one, offers those names to a search. */
bool formula_constant(const char *name, number *found, suggestion *search);
