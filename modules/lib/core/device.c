#include "core/device.h"

#include "core/device_faults.h"
#include "core/holes.h"
#include "core/memory.h"
#include "core/spares.h"

#include <omp.h>

/* Thread blocks that fill a large GPU, and the most that one launch asks for. A multiprocessor runs
 * 2,048 threads in at most 32 blocks, so smaller blocks than these would gain nothing. */
enum { GPU_WIDTH = 1024, MOST_GPU_TEAMS = 1 << 20, FEWEST_GPU_THREADS = 64 };

static device_assignment chosen = {.threads = 1, .node_ranks = 1, .description = {"cpu"}};

static int threads_of_caller(void) { return omp_in_parallel() ? 1 : chosen.threads; }

void device_assign(const device_assignment *assignment) { chosen = *assignment; }
int device_number(void) { return chosen.number; }
int device_threads(void) { return chosen.threads; }
int device_node_ranks(void) { return chosen.node_ranks; }
bool device_is_host(void) { return !chosen.offload; }
const char *device_build(void) { return KERNDECK_TARGET; }
phrase device_description(void) { return chosen.description; }

double memory_left(void) { return memory_of_node() / chosen.node_ranks - (double)memory_held(); }

int device_width(void)
{
    return chosen.offload && !EMULATED_BUILD ? GPU_WIDTH : threads_of_caller();
}
int device_caches(void) { return chosen.offload ? 1 : threads_of_caller(); }

/* Even small kernels run about this much faster on many cores than on one. */
int device_launchers(int64_t series)
{
    enum { GAIN_OF_SHARING = 4, MOST_GPU_STREAMS = 16 };
    const int64_t possible = greatest(least(series, chosen.threads), 1);
    if (chosen.offload) return (int)least(possible, MOST_GPU_STREAMS);
    return possible >= least(chosen.threads, GAIN_OF_SHARING) ? (int)possible : 1;
}

launch launch_for(int64_t tiles, int64_t lanes)
{
    launch shape = {.device = chosen.number, .offload = chosen.offload, .threads = 1};
    if (failed() || tiles <= 0) return shape;
    if (!chosen.offload) {
        shape.teams = (int)least(tiles, threads_of_caller());
    } else if (EMULATED_BUILD) {
        /* Two threads a team, so that lanes race as they do on a GPU. */
        shape.threads = (int)least(threads_of_caller(), 2);
        shape.teams = (int)least(tiles, threads_of_caller() / shape.threads);
    } else {
        shape.threads = (int)least(round_up(greatest(lanes, 1), FEWEST_GPU_THREADS), TILE_LANES);
        shape.teams = (int)least(tiles, MOST_GPU_TEAMS);
    }
    return shape;
}

/* A cpu build cannot link the offload runtime; there, these calls are compiled away. */

static void free_on_device(void *memory)
{
    if (OFFLOAD_BUILD) omp_target_free(memory, chosen.number);
}

static void free_block(void *memory) { call_offload_runtime(free_on_device, memory); }

static _Atomic size_t bytes_held;
static _Thread_local spares unused = {free_block};

void device_recycle(bool recycles) { spares_keep(&unused, recycles); }

static void *new_block(size_t bytes)
{
    return !OFFLOAD_BUILD || device_is_lost() ? NULL
                                              : omp_target_alloc(bytes ? bytes : 1, chosen.number);
}

bool device_has_room(size_t bytes)
{
    void *memory = new_block(bytes);
    if (memory) free_block(memory);
    return memory != NULL;
}

static void *spare_or_new_block(size_t bytes)
{
    void *memory = spares_take(&unused, bytes, 0, bytes_held);
    if (!memory) memory = new_block(bytes);
    if (!memory && unused.count) {
        spares_clear(&unused);
        memory = new_block(bytes);
    }
    return memory;
}

static struct {
    char *memory;
    size_t bytes;
    list holes;
    int64_t pieces; /* that are lent */
    bool is_open;
} reserve;

/* As a GPU's own allocator aligns. */
static int64_t piece_bytes(size_t bytes) { return round_up(greatest((int64_t)bytes, 1), 256); }

static void free_reserve_if_done(void)
{
    if (reserve.is_open || reserve.pieces || !reserve.memory) return;
    spares_give(&unused, reserve.memory, reserve.bytes);
    list_free(&reserve.holes);
    reserve.memory = NULL, reserve.bytes = 0;
}

void device_reserve(size_t bytes)
{
    reserve.is_open = true;
    if (device_is_host() || reserve.memory || failed()) return;
    reserve.memory = spare_or_new_block(bytes);
    reserve.bytes = reserve.memory ? bytes : 0;
    add_hole(&reserve.holes, reserve.memory, (int64_t)bytes);
}

void device_end_reserve(void)
{
    reserve.is_open = false;
    free_reserve_if_done();
}

static void *take_from_reserve(size_t bytes)
{
    void *piece = NULL;
#pragma omp critical(device_reserve)
    if (reserve.is_open && bytes <= reserve.bytes) {
        piece = take_from_holes(&reserve.holes, piece_bytes(bytes));
        reserve.pieces += piece != NULL;
    }
    return piece;
}

/* False for memory that is no piece of it. */
static bool give_to_reserve(void *memory, size_t bytes)
{
    bool is_piece = false;
#pragma omp critical(device_reserve)
    if ((uintptr_t)memory - (uintptr_t)reserve.memory < reserve.bytes) {
        is_piece = true;
        add_hole(&reserve.holes, memory, piece_bytes(bytes));
        reserve.pieces--;
        free_reserve_if_done();
    }
    return is_piece;
}

void *device_allocate(size_t bytes)
{
    if (failed()) return NULL;
    void *memory = take_from_reserve(bytes);
    if (!memory) memory = spare_or_new_block(bytes);
    if (memory)
        bytes_held += bytes;
    else
        fail(STEP_FAILED, "%s %s: %s more was refused",
             device_is_lost() ? "a kernel has failed on" : "out of memory on",
             device_description().text, bytes_text((double)bytes).text);
    return memory;
}

void device_release(void *memory, size_t bytes)
{
    if (!memory) return;
    bytes_held -= bytes;
    if (!give_to_reserve(memory, bytes)) spares_give(&unused, memory, bytes);
}

static void copy(void *to, const void *from, size_t bytes, bool upload)
{
    if (!OFFLOAD_BUILD || !bytes) return;
    const int host = omp_get_initial_device(), device = chosen.number;
    if (device_is_lost() ||
        omp_target_memcpy(to, from, bytes, 0, 0, upload ? device : host, upload ? host : device))
        fail(STEP_FAILED, "a copy of %s between the host and %s failed",
             bytes_text((double)bytes).text, device_description().text);
}

void device_upload(void *to, const void *from, size_t bytes) { copy(to, from, bytes, true); }
void device_download(void *to, const void *from, size_t bytes) { copy(to, from, bytes, false); }
