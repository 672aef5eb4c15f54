/* Shares work among ranks of unequal speed, such as those of a node's CPU and its GPUs. */
#pragma once

#include "core/list.h"

/* Collective. Each rank's work a second, as doubles; none after a failure. A rank that had no work
 * counts as the slowest. */
list gather_speeds(double work, double seconds);

/* Cuts [0, total) into parts in proportion to their speeds, and leaves [parts + 1] starts. None is
 * empty unless there is too little. */
void cut_by_speed(int64_t total, const double *speeds, int64_t parts, int64_t *starts);

/* The time of the slowest part. */
double time_of_cut(const double *speeds, int64_t parts, const int64_t *starts);

/* Collective. Logs the new shares, of which this rank has `own`. */
void log_shares(int64_t own, const char *when);

/* A timing is not to be trusted for less, and moving the data costs something too. */
#define WORTHWHILE_BALANCE 0.92

/* Speeds are judged over so long at least. */
#define TRUSTED_SECONDS 0.1
