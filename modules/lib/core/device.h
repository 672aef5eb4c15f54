/* Where this rank's kernels run: on one offload device, or on its share of the host's cores. */
#pragma once

#include "core/text.h"

#ifndef OFFLOAD_BUILD
#define OFFLOAD_BUILD 0
#endif
#ifndef EMULATED_BUILD
#define EMULATED_BUILD 0
#endif

/* The threads of a GPU team, and the usual number of lanes in a tile. */
enum { TILE_LANES = 256 };

typedef struct {
    bool offload;
    int number; /* of the GPU, as the offload runtime counts */
    int threads, node_ranks;
    phrase description;
} device_assignment;

/* Until this is called, kernels run on one thread of the host. */
void device_assign(const device_assignment *assignment);

int device_number(void); /* of the GPU in use, among those left visible */
int device_threads(void);
int device_node_ranks(void);
bool device_is_host(void);

/* The build's target, and such as "cpu" or "gpu 1 of 4 (sm_90)". */
const char *device_build(void);
phrase device_description(void);

/* How many tiles it takes to keep the device busy. */
int device_width(void);

/* Of so many independent series of kernels, how many should run at once, each launched by a host
 * thread of its own. On a CPU, such a thread's kernels run on that thread alone. */
int device_launchers(int64_t series);

/* How many caches share a kernel's tiles, a run of them each. */
int device_caches(void);

/* What this rank may yet take of its even share of the node's memory. */
double memory_left(void);

/* Whether the GPU would give this much more now. */
bool device_has_room(size_t bytes);

/* As memory_recycle(). */
void device_recycle(bool recycles);

/* A GPU stalls at each allocation. Between these two, buffers are pieces of one, as far as they
 * fit. They do not nest. It lasts until its last piece is freed, and till then stands in for a new
 * one. */
void device_reserve(size_t bytes);
void device_end_reserve(void);

/* For buffer.c, which owns all device memory. */
void *device_allocate(size_t bytes);
void device_release(void *memory, size_t bytes);
void device_upload(void *to, const void *from, size_t bytes);
void device_download(void *to, const void *from, size_t bytes);

/* For kernel.h. No teams means no launch: there is no work, or the rank has failed. */
typedef struct {
    int teams, threads, device;
    bool offload;
} launch;

launch launch_for(int64_t tiles, int64_t lanes);
