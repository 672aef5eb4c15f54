/* The evaluator's machine, on a linked program. */
#pragma once

#include "formula/linking.h"
#include "formula/machine.h"

typedef struct {
    word *bases[IN_ARRAY + 1];
} linked_memory;

ELEMENTARY word *linked_strip(const linked_memory *memory, linked_operand one)
{
    return memory->bases[one.place] + one.offset;
}

/* Of a strip that goes to an array, only the first `count` elements are stored. */
ELEMENTARY void run_linked(const linked_instruction *at, const linked_instruction *end,
                           const linked_memory *memory, int64_t count)
{
    _Alignas(VECTOR_BYTES) word aside[STRIP];
    *(reals *)aside = (reals){0};
    for (;; at++) {
        reals x = *(reals *)aside;
        for (; at < end; at++) {
            reals *y = (reals *)linked_strip(memory, at->operands[0]);
            if (at->loaded.place != NOWHERE) x = *(reals *)linked_strip(memory, at->loaded);
            /* The commonest come first, since a core finds the rest by bisection. */
            if (at->opcode == ADD)
                x += *y;
            else if (at->opcode == MULTIPLY)
                x *= *y;
            else if (at->opcode == SUBTRACT)
                x -= *y;
            else if (at->opcode == SQUARE)
                x *= x;
            else if (at->opcode == STORE && (count == STRIP || at->operands[0].place != IN_ARRAY))
                *y = x;
            else if (at->opcode == STORE ||
                     !apply_in_registers(at->opcode, &x, y,
                                         (reals *)linked_strip(memory, at->operands[1])))
                break;
            if (at->stored != NOWHERE) *(reals *)(memory->bases[IN_SLOT] + at->stored) = x;
        }
        if (at == end) return;
        *(reals *)aside = x;
        word *other = linked_strip(memory, at->operands[0]);
        if (at->opcode == STORE)
            for (int64_t i = 0; i < count; i++) other[i] = aside[i];
        else
            apply_function(at->opcode, aside, other);
        if (at->stored != NOWHERE)
            *(reals *)(memory->bases[IN_SLOT] + at->stored) = *(reals *)aside;
    }
}
