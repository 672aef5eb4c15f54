/* The job's ranks: how indices are shared among them, and the collectives that modules need. */
#pragma once

#include "core/error.h"
#include "core/list.h"

#include <mpi.h>

/* MPI counts are int, so no message is longer than this. */
enum { LARGEST_MESSAGE = 1 << 30 };

/* Tags keep apart the kinds of point-to-point traffic that can be in flight together. */
enum { TAG_DELIVERY = 1, TAG_REDISTRIBUTION, TAG_MODULE };

void comm_start(void);
void comm_finish(void);
int comm_rank(void);
int comm_size(void);

/* Collective. If any rank has failed, every rank takes the failure of the lowest such rank. */
bool all_ok(void);

/* This rank's share, and the rank whose share holds an index. */
range own_share(int64_t total);
int owner_of(int64_t index, int64_t total);

int64_t comm_sum(int64_t value);
int64_t comm_min(int64_t value);
int64_t comm_max(int64_t value);
double comm_sum_real(double value);
double comm_max_real(double value);

/* The least, mean and greatest over the ranks. */
void spread_over_ranks(double value, double spread[3]);

/* The sum over the ranks before this one. */
int64_t comm_sum_before(int64_t value);

/* Collective. Each rank has filled its own range of an array, and gets the other ranks' ranges. */
bool comm_share_parts(void *array, range own, size_t size);

/* Collective. Every item starts with an int64_t index in [0, total), and goes to that index's
 * owner. Returns the items that came here, by sender and then in the order sent; NULL on every
 * rank if any has failed. */
void *deliver_to_owners(const void *items, int64_t count, size_t size, int64_t total,
                        int64_t *delivered);

/* Sums over the ranks, in place, while other work goes on. */
typedef struct reduction {
    MPI_Request request;
    struct reduction *next; /* in the list of those in flight */
} reduction;

void reduction_begin(reduction *sum, double *values, int count);
void reduction_end(reduction *sum);

/* A reduction moves only inside MPI calls: call this between pieces of the work that hides it. */
void reductions_advance(void);
