/* Every test is collective: the suite runs on any number of ranks. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "core/error.h"
#include "core/random.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Seeded numbers in [0, bound), the same on every rank. */
static inline int64_t draw(uint64_t *seed, int64_t bound)
{
    return (int64_t)(random_bits(++*seed, 0) % (uint64_t)bound);
}

static inline double draw_real(uint64_t *seed) { return signed_unit(random_bits(++*seed, 0), 53); }

int test_text(void);
int test_core(void);
int test_system(void);
int test_ranks(void);
int test_data(void);
int test_step(void);
int test_io(void);
int test_sparse(void);
int test_formula(void);
int test_krylov(void);
int test_matmul(void);
int test_symbolic(void);
int test_direct(void);
int test_mgard(void);
int test_planner(void);
int test_patterns(void);
int test_sketch(void);
int test_models(void);
int test_monte_carlo(void);
