/* The planners' model of time, in multiply-adds of a dense product. */
#pragma once

enum {
    INSTRUCTION_COST = 3, /* a plain one, for one element */
    CACHED_WORD_COST = 4, /* read, written or packed within a block */
    WORD_COST = 16,       /* to or from memory */
    NETWORK_WORD_COST = 100,
    SPARSE_DENSE_COST = 8, /* one multiply-add of such a product */
    SPARSE_SPARSE_COST = 100,
    BLOCK_COST = 20000,     /* to start a kernel */
    OPERATOR_COST = 200000, /* to start an operator on all ranks */
};
