/* The accumulator machine. A lane holds a strip of elements in its registers, and each instruction
 * combines that with up to two operands. Reals are float64 there, and truth is the integer 0 or 1.
 */
#pragma once

#include "core/device.h"
#include "formula/number.h"

/* A CPU's strip is eight vector registers. On a GPU, the lanes of a team make up the width. */
enum { STRIP = OFFLOAD_BUILD ? 4 : VECTOR_BYTES, MOST_SLOTS = 24 };

/* The strips of the first arrays are found before a program starts. Each use of any other follows a
 * FETCH, which gives it one of the two numbers after those. */
enum { READY_ARRAYS = OFFLOAD_BUILD ? 4 : 12 };

/* clang-format off */
typedef enum {
    /* With no operand */
    SAME, NEGATE, ABSOLUTE, SQUARE, SQUARE_ROOT, FLOOR, CEILING, ROUND, SIGN, TO_FLOAT32, TO_WHOLE,
    WHOLE_TO_REAL, TRUTH_TO_REAL,
    EXP, EXPM1, LOG, LOG1P, LOG10, SIN, COS, TAN, TANH,

    /* With one */
    LOAD, STORE,
    ADD, SUBTRACT, SUBTRACT_FROM, MULTIPLY, DIVIDE, DIVIDE_INTO, MINIMUM, MAXIMUM,
    LESS, GREATER, AT_MOST, AT_LEAST, EQUAL, UNEQUAL,
    WHOLE_ADD, WHOLE_SUBTRACT, WHOLE_MULTIPLY, WHOLE_MINIMUM, WHOLE_MAXIMUM,
    WHOLE_LESS, WHOLE_GREATER, WHOLE_AT_MOST, WHOLE_AT_LEAST, WHOLE_EQUAL, WHOLE_UNEQUAL, BOTH, EITHER,
    POWER, HALF_POWER, ARCTAN2, MODULO, FLOOR_DIVIDE, WHOLE_POWER, WHOLE_MODULO, WHOLE_FLOOR_DIVIDE, FETCH,

    /* With two */
    ADD_PRODUCT, SUBTRACT_PRODUCT, CHOOSE,
} opcode;

static inline int operand_count(opcode of) { return (of >= LOAD) + (of >= ADD_PRODUCT); }

typedef enum { IN_SLOT, IN_CONSTANTS, IN_ARRAY } operand_place;

typedef struct {
    int32_t place, index;
} operand;

typedef struct {
    int32_t opcode;
    operand operands[2];
    int32_t fetched; /* FETCH's array. It is no operand, since every operand is looked up. */
} instruction;

/* How the results of a sweep are combined along its reduced axes. NaN is the least and the
 * greatest. A place is the least position of the least or the greatest. */
/* clang-format off */
typedef enum {
    NO_FOLD, SUM, LEAST, GREATEST, WHOLE_SUM, WHOLE_LEAST, WHOLE_GREATEST,
    PLACE_OF_LEAST, PLACE_OF_GREATEST, PLACE_OF_WHOLE_LEAST, PLACE_OF_WHOLE_GREATEST,
} fold_kind;

static inline bool finds_place(fold_kind of) { return of >= PLACE_OF_LEAST; }
