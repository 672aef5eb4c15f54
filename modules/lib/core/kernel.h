/* The two shapes of a kernel, and the lane loops that many modules use.
 *
 * A kernel takes everything by value: scalars, device pointers, and structs of those. Give such a
 * struct no padding. Kernel arguments are ordered by first mention, so the GPU and CPU forms of a
 * macro mention their operands in the same order. */
#pragma once

#include "core/device.h"
#include "core/memory.h"

/* LLVM's device runtime has this many places for teams' results, and further teams wait for one. */
enum { MOST_REDUCING_TEAMS = 1024 };

/* For a function that holds lane loops: it must be part of its kernel for that to run as SPMD. */
#define TILE_FUNCTION static inline __attribute__((always_inline))

/* For the names in a file of kernels that is included once for each type. */
#define JOINED(a, b) a##_##b
#define JOIN(a, b) JOINED(a, b)

#define PRAGMA(...) _Pragma(#__VA_ARGS__)

/* clang-format off */

/* With no bound, AMD's kernels are compiled for teams of 1,024, get 128 registers, and spill. With
 * one, NVIDIA's take a quarter more registers, and so fewer teams run at once. */
#ifdef AMD_BUILD
#define TEAM_BOUND ompx_attribute(__attribute__((launch_bounds(TILE_LANES))))
#else
#define TEAM_BOUND
#endif

#if OFFLOAD_BUILD
#define OVER_TEAMS(...) teams distribute __VA_ARGS__ if(target: launch_.offload) \
    device(launch_.device) num_teams(launch_.teams) thread_limit(launch_.threads) TEAM_BOUND
/* A GPU has no use for simd, and its linker warns of each one. */
#define OVER_ELEMENTS(...) OVER_TEAMS(parallel for)
#else
/* With no device, a team is a thread, and LLVM's runtime starts threads twice as fast as teams. */
#define OVER_TEAMS(...) parallel for __VA_ARGS__ if(parallel: launch_.teams > 1) \
    num_threads(launch_.teams)
#define OVER_ELEMENTS OVER_TEAMS
#endif

#define EXPANDED_PRAGMA(...) PRAGMA(__VA_ARGS__)
#define LAUNCH(tiles, lanes, ...) \
    for (launch launch_ = launch_for(tiles, lanes); launch_.teams; launch_.teams = 0) \
        EXPANDED_PRAGMA(omp target __VA_ARGS__ defaultmap(firstprivate))

/* Flat: independent elements. */
#define FOR_EACH(i, count) \
    LAUNCH(divide_up(count, TILE_LANES), TILE_LANES, OVER_ELEMENTS(simd)) \
    for (int64_t i = 0; i < (count); i++)

/* Flat, with reduction clauses. Only for results that no order can change: least, greatest, and
 * sums of integers. Sums of reals go through sum.h. */
#define FOR_EACH_REDUCING(i, count, ...) \
    LAUNCH(least(divide_up(count, TILE_LANES), MOST_REDUCING_TEAMS), TILE_LANES, \
           OVER_ELEMENTS() __VA_ARGS__) \
    for (int64_t i = 0; i < (count); i++)

/* Tile and lanes. A tile is the work of a thread block on a GPU and of a core on a CPU. Arrays
 * declared in a tile are shared by its lanes, and each lane loop ends before the next begins. */
#define FOR_TILES(tile, count) FOR_NARROW_TILES(tile, count, TILE_LANES)

/* The same for tiles that seldom have more than so many lanes. A GPU gives them smaller teams, of
 * which it runs more at once. */
#define FOR_NARROW_TILES(tile, count, lanes) \
    LAUNCH(count, lanes, OVER_TEAMS()) \
    for (int64_t tile = 0; tile < (count); tile++)

/* The places of a word's set bits, from the lowest. */
#define FOR_BITS(bit, word) \
    for (uint64_t bit##_left = (word), bit = 0; \
         bit##_left && (bit = __builtin_ctzl(bit##_left), true); bit##_left &= bit##_left - 1)

#define MENTION(a, b) if ((void)(a), (void)(b), 0) {} else

/* FOR_STEPS_AND_LANES: every lane walks the same steps in order.
 * FOR_COLLIDING_LANES: lanes that may write the same place, by lane_or() and lane_add(), or that
 * each go their own way.
 * LOCKSTEP_LANES: so many neighbouring lanes read memory at one instant, and so should read
 * neighbouring places. Lanes that hold loops of their own run one after another on a core.
 *
 * A form of lane loop with one user is in a lanes.h beside it. Only those ask LANES_ARE_THREADS. */
#if defined(__NVPTX__) || defined(__AMDGCN__) || EMULATED_BUILD

#define LANES_ARE_THREADS 1
enum { LOCKSTEP_LANES = 16 };

#define PREFETCH(address) (void)(address)

#define FOR_LANES(lane, count) \
    PRAGMA(omp parallel for schedule(static, 1)) \
    for (int64_t lane = 0; lane < (count); lane++)

#define FOR_STEPS_AND_LANES(step, steps, lane, lanes) \
    MENTION(steps, lanes) \
    FOR_LANES(lane, lanes) \
    for (int64_t step = 0; step < (steps); step++)

#define FOR_COLLIDING_LANES FOR_LANES
#define AMONG_LANES(...) PRAGMA(omp atomic __VA_ARGS__)

#else

#define LANES_ARE_THREADS 0
enum { LOCKSTEP_LANES = 1 };

/* As far as the second-level cache. The first has too few lines in flight to fill the time that
 * memory takes, and would hold up the loads that are needed now. */
#define PREFETCH(address) __builtin_prefetch(address, 0, 2)

#define FOR_LANES(lane, count) \
    PRAGMA(omp simd) \
    for (int64_t lane = 0; lane < (count); lane++)

#define FOR_STEPS_AND_LANES(step, steps, lane, lanes) \
    MENTION(steps, lanes) \
    for (int64_t step = 0; step < (steps); step++) \
    FOR_LANES(lane, lanes)

#define FOR_COLLIDING_LANES(lane, count) \
    for (int64_t lane = 0, lane##_end = (count); lane < lane##_end; lane++)
#define AMONG_LANES(...)

#endif

static inline void lane_or(uint64_t *word, uint64_t bits)
{
    AMONG_LANES(update)
    *word |= bits;
}

/* Gives the count before, of any integer type. */
#define lane_add(count, more) __extension__({ \
    __typeof__(*(count)) *count_ = (count), before_; \
    AMONG_LANES(capture) \
    { before_ = *count_; *count_ += (more); } \
    before_; })

/* clang-format on */

/* For rows that are too short and far apart for a core to see coming. They need not exist. */
static inline void prefetch_bytes(const void *near, int64_t ahead, int64_t bytes)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its array
    for (int64_t i = 0; i < bytes; i += 64) PREFETCH((const void *)((uintptr_t)near + ahead + i));
}
