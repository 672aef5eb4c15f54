/* What each instruction and each fold does. */
#pragma once

#include "formula/lanes.h"
#include "formula/strips.h"

typedef struct {
    const instruction *instructions;
    const word *constants; /* [constant][STRIP] */
    const strided_array *arrays;
    int64_t length, array_count;
} machine_code;

/* A lane's own memory. A program leaves its result in `found`. */
typedef struct {
    _Alignas(VECTOR_BYTES) word slots[MOST_SLOTS][STRIP];
    word staged[READY_ARRAYS + 2][STRIP], found[STRIP];
    const word *arrays[READY_ARRAYS + 2];
} machine_memory;

#define EACH_REAL(formula)                                 \
    FOR_STRIP_ELEMENTS(i, STRIP) {                         \
        const double x = strip[i].real, y = other[i].real; \
        (void)y, strip[i].real = (formula);                \
    }                                                      \
    break
#define EACH_WHOLE(function)                                             \
    for (int i = 0; i < STRIP; i++)                                      \
        strip[i].integer = function(strip[i].integer, other[i].integer); \
    break

/* These are too long for a strip to stay in registers. */
ELEMENTARY void apply_function(opcode function, word *strip, const word *other)
{
    switch (function) {
    case EXP: EACH_REAL(own_exp(x));
    case EXPM1: EACH_REAL(own_expm1(x));
    case LOG: EACH_REAL(own_log(x));
    case LOG1P: EACH_REAL(own_log1p(x));
    case LOG10: EACH_REAL(own_log10(x));
    case SIN:
    case COS: EACH_REAL(turned_sine(x, function == COS));
    case TAN: EACH_REAL(own_tan(x));
    case TANH: EACH_REAL(own_tanh(x));
    case POWER: EACH_REAL(own_power(x, y));
    case HALF_POWER:
        if (other->real == -1.5) { /* the inverse square law's, which is the commonest */
            EACH_REAL(own_half_power(x, -1.5));
        }
        EACH_REAL(own_half_power(x, y));
    case ARCTAN2: EACH_REAL(own_arctan2(x, y));
    case MODULO: EACH_REAL(own_modulo(x, y));
    case FLOOR_DIVIDE: EACH_REAL(own_floor_divide(x, y));
    case SIGN: EACH_REAL(x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : x);
    case WHOLE_POWER: EACH_WHOLE(whole_power);
    case WHOLE_MODULO: EACH_WHOLE(whole_modulo);
    case WHOLE_FLOOR_DIVIDE: EACH_WHOLE(whole_floor_divide);
    default:
        FOR_STRIP_ELEMENTS(i, STRIP)
            strip[i].integer = fabs(strip[i].real) < 0x1p63 ? (int64_t)strip[i].real : INT64_MIN;
    }
}

/* Both branches have been computed, so their bits are chosen: 0 times NaN is not 0. */
#define WHERE(mask, a, b)                                        \
    __extension__({                                              \
        const wholes mask_ = (wholes)(mask);                     \
        (reals)(((wholes)(a) & mask_) | ((wholes)(b) & ~mask_)); \
    })
#define TRUTH(mask) (reals)((wholes)(mask) & 1)

/* False for one that would need the accumulator's registers. */
ELEMENTARY bool apply_in_registers(opcode op, reals *accumulator, reals *y, const reals *z)
{
    const wholes *n = (const wholes *)y;
    reals x = *accumulator;
    switch (op) {
    case LOAD: x = *y; break;
    case STORE: *y = x; break;
    case NEGATE: x = -x; break;
    case ABSOLUTE: x = __builtin_elementwise_abs(x); break;
    case SQUARE: x *= x; break;
    case SQUARE_ROOT: x = __builtin_elementwise_sqrt(x); break;
    case FLOOR: x = __builtin_elementwise_floor(x); break;
    case CEILING: x = __builtin_elementwise_ceil(x); break;
    case ROUND: x = __builtin_elementwise_rint(x); break;
    case TO_FLOAT32: x = __builtin_convertvector(__builtin_convertvector(x, singles), reals); break;
    case WHOLE_TO_REAL: x = __builtin_convertvector((wholes)x, reals); break;
    case TRUTH_TO_REAL: x = (reals)(-(wrapping)x & bits_of_double(1)); break;
    case ADD: x += *y; break;
    case SUBTRACT: x -= *y; break;
    case SUBTRACT_FROM: x = *y - x; break;
    case MULTIPLY: x *= *y; break;
    case DIVIDE: x /= *y; break;
    case DIVIDE_INTO: x = *y / x; break;
    case ADD_PRODUCT: x += *y * *z; break;
    case SUBTRACT_PRODUCT: x -= *y * *z; break;
    case MINIMUM: x = WHERE((x < *y) | (x != x), x, *y); break;
    case MAXIMUM: x = WHERE((x > *y) | (x != x), x, *y); break;
    case LESS: x = TRUTH(x < *y); break;
    case GREATER: x = TRUTH(x > *y); break;
    case AT_MOST: x = TRUTH(x <= *y); break;
    case AT_LEAST: x = TRUTH(x >= *y); break;
    case EQUAL: x = TRUTH(x == *y); break;
    case UNEQUAL: x = TRUTH(x != *y); break;
    case WHOLE_ADD: x = (reals)((wrapping)x + (wrapping)*n); break;
    case WHOLE_SUBTRACT: x = (reals)((wrapping)x - (wrapping)*n); break;
    case WHOLE_MULTIPLY: x = (reals)((wrapping)x * (wrapping)*n); break;
    case WHOLE_MINIMUM: x = (reals)__builtin_elementwise_min((wholes)x, *n); break;
    case WHOLE_MAXIMUM: x = (reals)__builtin_elementwise_max((wholes)x, *n); break;
    case WHOLE_LESS: x = TRUTH((wholes)x < *n); break;
    case WHOLE_GREATER: x = TRUTH((wholes)x > *n); break;
    case WHOLE_AT_MOST: x = TRUTH((wholes)x <= *n); break;
    case WHOLE_AT_LEAST: x = TRUTH((wholes)x >= *n); break;
    case WHOLE_EQUAL: x = TRUTH((wholes)x == *n); break;
    case WHOLE_UNEQUAL: x = TRUTH((wholes)x != *n); break;
    case BOTH: x = (reals)((wholes)x & *n); break;
    case EITHER: x = (reals)((wholes)x | *n); break;
    case CHOOSE: x = WHERE((wholes)x != 0, *y, *z); break;
    default: return false;
    }
    *accumulator = x;
    return true;
}

ELEMENTARY const word *strip_of(operand one, const machine_code *code, const machine_memory *memory)
{
    return one.place == IN_ARRAY  ? memory->arrays[one.index]
           : one.place == IN_SLOT ? memory->slots[one.index]
                                  : code->constants + (int64_t)one.index * STRIP;
}

/* Returns the instruction that it stopped at: the end, or one that needs the registers. */
ELEMENTARY const instruction *run_in_registers(const machine_code *code, const instruction *at,
                                               machine_memory *memory)
{
    reals x = *(reals *)memory->found;
    for (const instruction *end = code->instructions + code->length; at < end; at++) {
        reals *y = (reals *)strip_of(at->operands[0], code, memory),
              *z = (reals *)strip_of(at->operands[1], code, memory);
        if (!apply_in_registers(at->opcode, &x, y, z)) break;
    }
    *(reals *)memory->found = x;
    return at;
}

/* If it has moved along the first axis alone, an array with no stride there is still ready. */
ELEMENTARY void read_arrays(const machine_code *code, const strip_space *space,
                            const strip_place *place, bool has_moved_down, machine_memory *memory)
{
#pragma nounroll
    for (int64_t k = 0; k < least(code->array_count, READY_ARRAYS); k++) {
        const strided_array *from = &code->arrays[k];
        if (has_moved_down && !from->strides[0]) continue;
        if (has_moved_down && from->is_column)
            fill_strip(from, from->first + place->at[0] * from->strides[0], memory->staged[k]);
        else
            memory->arrays[k] = read_strip(from, space, place, memory->staged[k]);
    }
}

ELEMENTARY void run_program(const machine_code *code, const strip_space *space,
                            const strip_place *place, machine_memory *memory)
{
    for (const instruction *at = code->instructions;
         (at = run_in_registers(code, at, memory)) < code->instructions + code->length; at++) {
        const int from = at->fetched, to = at->operands[0].index;
        if (at->opcode == FETCH)
            memory->arrays[to] = read_strip(&code->arrays[from], space, place, memory->staged[to]);
        else
            apply_function(at->opcode, memory->found, strip_of(at->operands[0], code, memory));
    }
}

/* Results so far, with their positions if the fold finds a place. */
typedef struct {
    word *best, *places;
} fold_state;

ELEMENTARY word neutral_of(fold_kind kind)
{
    switch (kind) {
    case LEAST:
    case PLACE_OF_LEAST: return (word){.real = INFINITY};
    case GREATEST:
    case PLACE_OF_GREATEST: return (word){.real = -INFINITY};
    case WHOLE_LEAST:
    case PLACE_OF_WHOLE_LEAST: return (word){.integer = INT64_MAX};
    case WHOLE_GREATEST:
    case PLACE_OF_WHOLE_GREATEST: return (word){.integer = INT64_MIN};
    default: return (word){0};
    }
}

#define FOLD(type, field, formula)                            \
    FOR_STRIP_ELEMENTS(i, count) {                            \
        const type x = into.best[i].field, y = more[i].field; \
        into.best[i].field = (formula);                       \
    }                                                         \
    break
#define FOLD_PLACES(type, field, beats, ties)                                     \
    FOR_STRIP_ELEMENTS(i, count) {                                                \
        const type x = into.best[i].field, y = more[i].field;                     \
        const int64_t before = into.places[i].integer, place = places[i].integer; \
        const bool wins = (beats) | ((ties) & (place < before));                  \
        into.best[i].field = wins ? y : x;                                        \
        into.places[i].integer = wins ? place : before;                           \
    }                                                                             \
    break

/* For a strip whose places are later than all before, and so win no tie. */
ELEMENTARY void fold_later_places(fold_kind kind, fold_state into, const word *more,
                                  const word *places)
{
    const int64_t count = STRIP;
    switch (kind) {
    case PLACE_OF_LEAST: FOLD_PLACES(double, real, (x == x) & !(y >= x), false);
    default: FOLD_PLACES(double, real, (x == x) & !(y <= x), false);
    }
}

ELEMENTARY void fold_into(fold_kind kind, fold_state into, const word *more, const word *places,
                          int64_t count)
{
    switch (kind) {
    case SUM: FOLD(double, real, x + y);
    case LEAST: FOLD(double, real, ((y < x) | (y != y)) ? y : x);
    case GREATEST: FOLD(double, real, ((y > x) | (y != y)) ? y : x);
    case WHOLE_SUM: FOLD(int64_t, integer, (int64_t)((uint64_t)x + (uint64_t)y));
    case WHOLE_LEAST: FOLD(int64_t, integer, least(x, y));
    case WHOLE_GREATEST: FOLD(int64_t, integer, greatest(x, y));
    case PLACE_OF_LEAST: FOLD_PLACES(double, real, (x == x) & !(y >= x), (x == y) | (y != y));
    case PLACE_OF_GREATEST: FOLD_PLACES(double, real, (x == x) & !(y <= x), (x == y) | (y != y));
    case PLACE_OF_WHOLE_LEAST: FOLD_PLACES(int64_t, integer, y < x, x == y);
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): only these folds have places
    default: FOLD_PLACES(int64_t, integer, y > x, x == y);
    }
}
