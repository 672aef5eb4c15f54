/* What Linux allows this process, and what it has used. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For a pointer to a function that the loader calls with main()'s arguments: before the shared
 * libraries start, when the environment cannot yet be changed; or after them and before LLVM's
 * offload runtime, which has priority 101. */
#define BEFORE_LIBRARIES __attribute__((used, section(".preinit_array")))
#define BEFORE_OFFLOAD_RUNTIME __attribute__((used, section(".init_array.00100")))

/* In the next two, `root` is put before /proc and /sys, and is empty but in tests. */

/* For so many ranks: the machine's memory, or less where a scheduler, a container or ulimit -v has
 * set a limit. */
double memory_allowed(const char *root, int ranks);

typedef struct {
    double amount;  /* infinite if there is no limit */
    uint64_t group; /* the same for all processes that share it */
} group_limit;

/* A job may see every core of its node and be granted the time of only a few, by its control group
 * or one above that. */
group_limit cores_allowed(const char *root);

/* Before any thread starts: under ulimit -v, has all threads share one heap. */
void spare_address_space(void);

/* Whether this much more could be mapped now. */
bool address_space_has_room(double bytes);

/* The most memory that this process has had in use. */
int64_t peak_resident_bytes(void);
