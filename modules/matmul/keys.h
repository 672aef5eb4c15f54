/* The keys of `matmul`. */
#pragma once

enum {
    A,
    B,
    C,
    ALPHA,
    BETA,
    TRANSPOSE_A,
    TRANSPOSE_B,
    ALGORITHM,
    REPLICATION,
    KERNEL,
    MEMORY_LIMIT
};
