#include "core/device.h"

#include "core/cores.h"
#include "core/device_faults.h"
#include "core/gpu_choice.h"
#include "core/kernel.h"
#include "core/memory.h"

#include <omp.h>
#include <stdlib.h>
#include <strings.h>

/* Thread blocks that fill a large GPU, and the most that one launch asks for. A multiprocessor runs
 * 2,048 threads in at most 32 blocks, so smaller blocks than these would gain nothing. */
enum { GPU_WIDTH = 1024, MOST_GPU_TEAMS = 1 << 20, FEWEST_GPU_THREADS = 64 };

static struct {
    int threads, number, node_ranks;
    bool offload;
} chosen = {.threads = 1};

static int threads_of_caller(void) { return omp_in_parallel() ? 1 : chosen.threads; }

static bool is_offload_disabled(void)
{
    const char *policy = getenv("OMP_TARGET_OFFLOAD");
    return policy && strcasecmp(policy, "disabled") == 0;
}

/* LLVM's runtime counts its devices even when it is told not to use them. */
static int opened_count(void)
{
    return OFFLOAD_BUILD && !is_offload_disabled() ? omp_get_num_devices() : 0;
}

static bool kernels_leave_the_host(void)
{
    int64_t elsewhere = 0;
    FOR_EACH_REDUCING(i, 1, reduction(+ : elsewhere)) elsewhere += !omp_is_initial_device();
    return elsewhere;
}

bool device_select(device_choice choice)
{
    const core_share share = share_cores();
    chosen.threads = share.threads;
    chosen.node_ranks = share.node_ranks;
    omp_set_num_threads(share.threads);
    /* Without this, LLVM's runtime forms no more teams than the machine has cores. */
    kmp_set_defaults(phrase_of("KMP_TEAMS_THREAD_LIMIT=%d", share.threads).text);

    const int count = choice == DEVICE_CPU ? 0 : opened_count();
    chosen.number = count ? share.node_rank % count : 0;
    chosen.offload = count > 0;
    if (chosen.offload) catch_device_faults();
    chosen.offload = chosen.offload && kernels_leave_the_host();
    /* Starts the host's threads, so that no step's time includes that. */
    if (!chosen.offload)
        FOR_TILES(tile, chosen.threads) continue;
    if (choice == DEVICE_GPU && !chosen.offload)
        fail(BAD_INPUT, "device is gpu, but this %s build finds no GPU that it can use: %s",
             device_build(), device_obstacle().text);
    return all_ok();
}

int device_count(void) { return (int)greatest(opened_count(), chosen_gpu()->survey.count); }

phrase device_obstacle(void)
{
    if (!OFFLOAD_BUILD) return phrase_of("build with TARGET=sm_80, sm_90 or gfx90a");
    const gpu_survey *survey = &chosen_gpu()->survey;
    if (!survey->usable_count && *survey->obstacle.text) return survey->obstacle;
    if (is_offload_disabled()) return phrase_of("OMP_TARGET_OFFLOAD is disabled");
    return phrase_of("LLVM's runtime cannot open one; in exclusive mode, a GPU serves one rank");
}

bool device_build_has_gpu(void) { return OFFLOAD_BUILD; }
int device_number(void) { return chosen.number; }
int device_threads(void) { return chosen.threads; }
int device_node_ranks(void) { return chosen.node_ranks; }
bool device_is_host(void) { return !chosen.offload; }
const char *device_build(void) { return KERNDECK_TARGET; }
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

phrase device_description(void)
{
    if (!chosen.offload) return phrase_of("cpu");
    const bool is_narrowed = chosen_gpu()->ordinal >= 0 && opened_count() == 1;
    return phrase_of("gpu %d of %d (%s)", is_narrowed ? chosen_gpu()->ordinal : chosen.number,
                     device_count(), device_build());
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

void *device_allocate(size_t bytes)
{
    if (!OFFLOAD_BUILD || failed()) return NULL;
    void *memory = device_is_lost() ? NULL : omp_target_alloc(bytes ? bytes : 1, chosen.number);
    if (!memory)
        fail(STEP_FAILED, "%s %s: %s more was refused",
             device_is_lost() ? "a kernel has failed on" : "out of memory on",
             device_description().text, bytes_text((double)bytes).text);
    return memory;
}

static void free_on_device(void *memory)
{
    if (OFFLOAD_BUILD) omp_target_free(memory, chosen.number);
}

void device_release(void *memory)
{
    if (memory) call_offload_runtime(free_on_device, memory);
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
