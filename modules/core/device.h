/* Where this rank's kernels run: on one offload device, or on its share of the host's cores. */
#pragma once

#include "core/text.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { DEVICE_AUTO, DEVICE_CPU, DEVICE_GPU } device_choice;

/* Collective. Each rank takes one GPU, by its rank within its node, or else the host. */
bool device_select(device_choice choice);

/* Why this rank has no GPU. */
phrase device_obstacle(void);
bool device_build_has_gpu(void);

int device_count(void);  /* that the rank saw when it started */
int device_number(void); /* of the GPU in use, among those left visible */
int device_threads(void);
int device_node_ranks(void);
bool device_is_host(void);

/* The build's target, and what a kernel found when it asked where it ran. */
const char *device_build(void);
phrase device_description(void);

/* How many tiles it takes to keep the device busy. */
int device_width(void);

/* Of so many independent series of kernels, how many should run at once, each launched by a host
 * thread of its own. On a CPU, such a thread's kernels run on that thread alone. */
int device_launchers(int64_t series);

/* How many caches share a kernel's tiles, a run of them each. */
int device_caches(void);

/* For buffer.c, which owns all device memory. */
void *device_allocate(size_t bytes);
void device_release(void *memory);
void device_upload(void *to, const void *from, size_t bytes);
void device_download(void *to, const void *from, size_t bytes);

/* For kernel.h. No teams means no launch: there is no work, or the rank has failed. */
typedef struct {
    int teams, threads, device;
    bool offload;
} launch;

launch launch_for(int64_t tiles, int64_t lanes);
