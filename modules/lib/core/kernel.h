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

/* A kernel that waits for memory needs many threads in flight, so NVIDIA's assembler is told to
 * give none more than 64 registers, unless it has this bound. With no bound, AMD's kernels are
 * compiled for teams of 1,024, get 128 registers, and spill. */
#define TEAM_BOUND ompx_attribute(__attribute__((launch_bounds(TILE_LANES))))
#ifdef AMD_BUILD
#define USUAL_BOUND TEAM_BOUND
#else
#define USUAL_BOUND
#endif
#if EMULATED_BUILD || !OFFLOAD_BUILD || defined(AMD_BUILD)
#define HEAVY_BOUND
#else
#define HEAVY_BOUND TEAM_BOUND
#endif

#if OFFLOAD_BUILD
#define OVER_TEAMS(...) teams distribute __VA_ARGS__ if(target: launch_.offload) \
    device(launch_.device) num_teams(launch_.teams) thread_limit(launch_.threads) USUAL_BOUND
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

/* These three are for kernels that cannot do with 64 registers a thread on a GPU. */
#define FOR_EACH_HEAVY(i, count) \
    LAUNCH(divide_up(count, TILE_LANES), TILE_LANES, OVER_ELEMENTS(simd) HEAVY_BOUND) \
    for (int64_t i = 0; i < (count); i++)

#define FOR_HEAVY_TILES(tile, count) FOR_HEAVY_NARROW_TILES(tile, count, TILE_LANES)

#define FOR_HEAVY_NARROW_TILES(tile, count, lanes) \
    LAUNCH(count, lanes, OVER_TEAMS() HEAVY_BOUND) \
    for (int64_t tile = 0; tile < (count); tile++)

/* A GPU holds a struct argument in registers from a kernel's start to its end, and the struct costs
 * each launch an upload. Scalars cost neither. So a kernel that runs in every iteration takes a
 * large struct word by word: SEND_WORDS(x) before the launch, and RECEIVED(type, x) within. */
typedef struct {
    uint64_t word[16];
} struct_words;

#define SEND_WORDS(x) \
    _Static_assert(sizeof(x) <= sizeof(struct_words), "it has too many words"); \
    struct_words x##_all = {0}; \
    __builtin_memcpy(&x##_all, &(x), sizeof(x)); \
    const uint64_t *x##_ = x##_all.word, \
        x##_0 = x##_[0], x##_1 = x##_[1], x##_2 = x##_[2], x##_3 = x##_[3], \
        x##_4 = x##_[4], x##_5 = x##_[5], x##_6 = x##_[6], x##_7 = x##_[7], \
        x##_8 = x##_[8], x##_9 = x##_[9], x##_10 = x##_[10], x##_11 = x##_[11], \
        x##_12 = x##_[12], x##_13 = x##_[13], x##_14 = x##_[14], x##_15 = x##_[15]

#define RECEIVED(type, x) __extension__({ \
    const struct_words words_ = {{x##_0, x##_1, x##_2, x##_3, x##_4, x##_5, x##_6, x##_7, \
                                  x##_8, x##_9, x##_10, x##_11, x##_12, x##_13, x##_14, x##_15}}; \
    type value_; \
    __builtin_memcpy(&value_, &words_, sizeof value_); \
    value_; })

/* A loop that stores only to a tile's arrays has all else that it reads loaded before it, into
 * registers. If it stores through this form of their pointer, which might lead anywhere, it reads
 * as it goes. The asm is not volatile: LLVM would take that for a call, and optimize the whole image
 * less. */
#ifdef __NVPTX__
#define UNTRACED(pointer) __extension__({ \
    __typeof__(&*(pointer)) pointer_ = (pointer); \
    __asm__("" : "+l"(pointer_)); \
    pointer_; })
#else
#define UNTRACED(pointer) (pointer)
#endif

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
 * ROLLED_UP, before a loop: a GPU does not unroll it, and so spares registers.
 *
 * A form of lane loop with one user is in a lanes.h beside it. Only those ask LANES_ARE_THREADS. */
#if defined(__NVPTX__) || defined(__AMDGCN__) || EMULATED_BUILD

#define LANES_ARE_THREADS 1
enum { LOCKSTEP_LANES = 16 };

#define PREFETCH(address) (void)(address)
#define PREFETCH_ONCE(address) (void)(address)
#define ROLLED_UP PRAGMA(nounroll)

/* Every kernel is SPMD, so a team is all of a block's threads. */
#if defined(__NVPTX__)
#define THREAD_IN_TEAM() ((int32_t)__nvvm_read_ptx_sreg_tid_x())
#define THREADS_OF_TEAM() ((int32_t)__nvvm_read_ptx_sreg_ntid_x())
#elif defined(__AMDGCN__)
#define THREAD_IN_TEAM() ((int32_t)__builtin_amdgcn_workitem_id_x())
#define THREADS_OF_TEAM() ((int32_t)__builtin_amdgcn_workgroup_size_x())
#else
#include <omp.h>
#define THREAD_IN_TEAM omp_get_thread_num
#define THREADS_OF_TEAM omp_get_num_threads
#endif

/* `parallel for` would be two loops with a 64-bit schedule, and take dozens of registers more. */
#define FOR_LANES(lane, count) \
    PRAGMA(omp parallel) \
    PRAGMA(nounroll) \
    for (int64_t lane = THREAD_IN_TEAM(), lane##_end = (count); lane < lane##_end; \
         lane += THREADS_OF_TEAM())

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

/* For a stream that should not push a table out of the last cache. */
#define PREFETCH_ONCE(address) __builtin_prefetch(address, 0, 0)
#define ROLLED_UP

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
