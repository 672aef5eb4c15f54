#include "monte_carlo/moves.h"

#include "core/random.h"
#include "formula/elementary.h"

typedef enum { NO_MOVE, DISPLACEMENT, INSERTION, DELETION, MEASUREMENT } move_kind;

/* A move takes a particle from an old site, or brings it to a new one, or both. */
enum { OLD_SITE, NEW_SITE };

typedef struct {
    int64_t energies[2];
    position sites[2];
    move_kind kind;
    int32_t particle;
    int32_t first_site, site_count;
    double chance; /* uniform in (0, 1] */
} move;

typedef struct {
    cell_geometry grid;
    fluid_model model;
    fluid fluids;
    chain_state *states;
    int64_t *visits, *history, *crowded;
    int64_t room, first_chain, until, block, is_measuring;
    double ln_zv;
} walk_job;

/* All chains grow together. One that went on meanwhile would later leave its core idle. */
ELEMENTARY bool must_wait_for_room(const walk_job *job, const chain_state *state)
{
    enum { MOVES_A_LOOK = 256 };
    return state->lacks_room ||
           (state->done % MOVES_A_LOOK == 0 && __atomic_load_n(job->crowded, __ATOMIC_RELAXED));
}

/* Three in ten are displacements. With no particle, those and deletions are moves that fail. */
ELEMENTARY void propose(const walk_job *job, int64_t chain, move *next)
{
    const chain_state *state = job->states + chain;
    const position *positions = job->fluids.positions + chain * job->room;
    if (job->is_measuring) {
        const bool is_left = state->done < state->count && !state->lacks_room;
        *next = (move){.sites = {positions[state->done]},
                       is_left ? MEASUREMENT : NO_MOVE,
                       (int32_t)state->done,
                       OLD_SITE,
                       1};
        return;
    }
    const uint64_t stream = random_bits(scramble(job->model.seed), job->first_chain + chain),
                   choice = random_bits(stream, 4 * state->done),
                   plane = random_bits(stream, 4 * state->done + 1),
                   height = random_bits(stream, 4 * state->done + 2),
                   chance = random_bits(stream, 4 * state->done + 3),
                   share = (choice & UINT32_MAX) * 10 >> 32;
    const move_kind kind = share < 3 ? DISPLACEMENT : height & 1 ? INSERTION : DELETION;
    const int32_t particle =
        kind == INSERTION ? NO_PARTICLE : (int32_t)((choice >> 32) * state->count >> 32);
    const position old = positions[greatest(particle, 0)];
    position site = {{(uint32_t)plane, plane >> 32, height >> 32}};
    const uint64_t reach = (uint64_t)(state->step / job->model.box * 0x1p31);
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        /* One bit is the sign, so that a step is as likely as its reverse. */
        const uint32_t size = (uint32_t)((site.at[axis] >> 1) * reach >> 30);
        if (kind == DISPLACEMENT) site.at[axis] = old.at[axis] + (site.at[axis] & 1 ? size : -size);
    }
    const bool goes_on = state->done < job->until && !must_wait_for_room(job, state);
    *next = (move){.sites = {old, site},
                   goes_on ? kind : NO_MOVE,
                   particle,
                   kind == INSERTION,
                   kind == INSERTION ? 1
                   : !state->count   ? 0
                                     : 1 + (kind == DISPLACEMENT),
                   (double)(int64_t)((chance >> 11) + 1) * 0x1p-53};
}

ELEMENTARY bool is_accepted(const walk_job *job, const move *tried, double count, double change)
{
    if (!tried->site_count || (double)tried->energies[NEW_SITE] * ENERGY_UNIT >= OVERLAP_ENERGY)
        return false;
    const double gain = (tried->kind == INSERTION) - (tried->kind == DELETION),
                 odds = gain > 0   ? count + 1
                        : gain < 0 ? 1 / count
                                   : 1;
    change += job->model.tail * gain * (2 * count + gain);
    return own_log(tried->chance * odds) < gain * job->ln_zv - change / job->model.temperature;
}

/* Toward accepting two displacements in five. */
ELEMENTARY void tune_step(const walk_job *job, chain_state *state, bool was_accepted)
{
    enum { TRIALS = 100 };
    state->accepted += was_accepted;
    if (++state->tried < TRIALS) return;
    state->step = limited(state->step * (5 * state->accepted > 2L * TRIALS ? 1.05 : 0.95),
                          job->model.box * 1e-7, job->model.box / 2);
    state->tried = state->accepted = 0;
}

ELEMENTARY void take_sample(const walk_job *job, int64_t chain)
{
    chain_state *state = job->states + chain;
    const double count = (double)state->count;
    const int64_t kept = state->done - job->model.equilibrate;
    state->sums[job->block][0] += count;
    state->sums[job->block][1] += state->energy + job->model.tail * count * count;
    job->visits[chain * (job->room + 1) + state->count]++;
    if (job->first_chain + chain == 0 && kept % MOVES_A_SAMPLE == 0)
        job->history[kept / MOVES_A_SAMPLE - 1] = state->count;
}

/* A move that finds no room is left undone, and made again once there is. */
ELEMENTARY void decide(const walk_job *job, int64_t chain, const move *tried)
{
    chain_state *state = job->states + chain;
    const cell_geometry *grid = &job->grid;
    const fluid own = fluid_of_chain(job->fluids, grid, job->room, chain);
    const double change =
        (double)(tried->energies[NEW_SITE] - tried->energies[OLD_SITE]) * ENERGY_UNIT;
    if (tried->kind == MEASUREMENT) {
        state->lacks_room = -change >= OVERLAP_ENERGY;
        state->energy -= change / 2;
        state->done += !state->lacks_room;
        return;
    }
    const bool accepts = is_accepted(job, tried, (double)state->count, change);
    if (accepts && tried->kind == DELETION) {
        remove_particle(grid, own, tried->particle, (int32_t)--state->count);
    } else if (accepts) {
        state->lacks_room =
            !has_room_at(grid, own, tried->sites[NEW_SITE]) || state->count == job->room;
        if (state->lacks_room) {
            __atomic_store_n(job->crowded, 1, __ATOMIC_RELAXED);
            return;
        }
        if (tried->kind == DISPLACEMENT) leave_cell(grid, own, tried->particle);
        enter_cell(grid, own, tried->kind == INSERTION ? (int32_t)state->count++ : tried->particle,
                   tried->sites[NEW_SITE]);
    }
    state->energy += accepts ? change : 0;
    if (++state->done > job->model.equilibrate)
        take_sample(job, chain);
    else if (tried->kind == DISPLACEMENT && tried->site_count)
        tune_step(job, state, accepts);
}

TILE_FUNCTION void make_move(const walk_job *job, int64_t chain, move *next)
{
    FOR_COLLIDING_LANES(lane, next->site_count * job->grid.parts) {
        const bool is_second = lane >= job->grid.parts;
        const int site = next->first_site + is_second;
        const int64_t energy = energy_with_part(
            &job->grid, fluid_of_chain(job->fluids, &job->grid, job->room, chain),
            next->sites[site], next->particle, job->grid.cube[lane - is_second * job->grid.parts]);
        if (energy) lane_add(&next->energies[site], energy);
    }
    FOR_COLLIDING_LANES(once, 1) {
        decide(job, chain, next);
        propose(job, chain, next);
    }
}

static void walk_chains(walk_job job, int64_t chains)
{
    FOR_HEAVY_TILES(chain, chains) {
        move next;
        FOR_COLLIDING_LANES(once, 1) propose(&job, chain, &next);
        while (next.kind != NO_MOVE) make_move(&job, chain, &next);
    }
}

/* Returns the states, on the host. */
static chain_state *walk(chain_set *of, int64_t until, int64_t block, bool is_measuring)
{
    walk_chains((walk_job){of->grid, of->model, fluids_of(of), on_device(&of->states, UPDATE),
                           on_device(&of->visits, UPDATE), on_device(&of->history, UPDATE),
                           on_device(&of->crowded, UPDATE), of->room, of->own.first, until, block,
                           is_measuring, of->model.ln_activity + 3 * log(of->model.box)},
                of->own.count);
    return on_host(&of->states, is_measuring ? UPDATE : READ);
}

void make_moves(chain_set *of, int64_t until, int64_t block)
{
    for (;;) {
        const chain_state *states = walk(of, until, block, false);
        bool lacks_room = false;
        FOR_ALL(one, states, failed() ? 0 : of->own.count) lacks_room |= one->lacks_room;
        if (!lacks_room) return;
        grow_chains(of);
    }
}

int64_t measure_energies(chain_set *of)
{
    chain_state *states = walk(of, 0, 0, true);
    FOR_ALL(one, states, failed() ? 0 : of->own.count) {
        if (one->lacks_room) return one->done;
        one->done = 0;
    }
    return NO_PARTICLE;
}
