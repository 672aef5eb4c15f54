#include "monte_carlo/chains.h"

#include "ranks/comm.h"

#include <math.h>
#include <string.h>

chain_set chain_set_of(fluid_model model)
{
    const range own = own_share(model.chains);
    chain_set made = {
        model, own, .states = buffer_of(own.count, sizeof(chain_state)),
        .history = buffer_zeroed(own.first == 0 && own.count ? model.moves / MOVES_A_SAMPLE : 0,
                                 sizeof(int64_t)),
        .crowded = buffer_zeroed(1, sizeof(int64_t))};
    chain_state *states = on_host(&made.states, WRITE);
    FOR_ALL(one, states, failed() ? 0 : own.count)
        *one = (chain_state){.step = fmin(0.3, model.box / 2)};
    return made;
}

void chain_set_free(chain_set *of)
{
    FREE_BUFFERS(&of->states, &of->positions, &of->slot_of, &of->counts, &of->cells, &of->cube,
                 &of->visits, &of->history, &of->crowded);
    list_free(&of->histogram);
}

fluid fluids_of(chain_set *of)
{
    return (fluid){on_device(&of->positions, UPDATE), on_device(&of->slot_of, UPDATE),
                   on_device(&of->counts, UPDATE), on_device(&of->cells, UPDATE)};
}

/* Cells pay once the 27 around a site leave out most of the box. Microcells give a GPU's threads a
 * cell each, but leave a core's vectors empty. */
static search choose_search(const chain_set *of)
{
    const fluid_model *model = &of->model;
    if (model->search != AUTO_SEARCH) return (search)model->search;
    if (of->room <= (device_is_host() ? 512 : 1024) || model->box < 4 * model->cutoff)
        return ALL_PAIRS;
    return device_is_host() ? CELLS : MICROCELLS;
}

/* In a small box the cube would wrap onto itself, and is then the box. */
static void lay_out_cube(chain_set *of)
{
    cell_geometry *grid = &of->grid;
    const int64_t reach = (int64_t)ceil(of->model.cutoff * (double)grid->side / of->model.box),
                  span = least(2 * reach + 1, grid->side), cells = span * span * span;
    grid->reach = span / 2;
    grid->stride = device_is_host() ? 1 : greatest(TILE_LANES / cells, 1);
    grid->parts = cells * grid->stride;
    buffer_free(&of->cube);
    of->cube = buffer_of(grid->parts, sizeof(cube_part));
    cube_part *parts = on_host(&of->cube, WRITE);
    for (int64_t k = 0; k < grid->parts && !failed(); k++) {
        const int64_t cell = k / grid->stride;
        parts[k] =
            (cube_part){{cell / span / span, cell / span % span, cell % span}, k % grid->stride};
    }
    grid->cube = on_device(&of->cube, READ);
}

static int64_t whole_slots(int64_t count)
{
    return round_up(count, device_is_host() ? MOST_SLOTS_AT_ONCE : 2);
}

/* A thin gas gets wider cells, so that memory follows the particles and not the volume. */
static void choose_grid(chain_set *of)
{
    const fluid_model *model = &of->model;
    of->search = choose_search(of);
    const double width = of->search == CELLS        ? model->cutoff
                         : of->search == MICROCELLS ? 1
                                                    : model->box,
                 sigma = 0x1p32 / model->box, reach = fmin(model->cutoff * sigma, 0x1p31);
    of->grid =
        (cell_geometry){(int64_t)fmax(fmin(model->box / width, cbrt(8 * (double)of->room)), 1),
                        .sigma_squared = sigma * sigma, reach * reach};
    of->grid.slots = whole_slots(divide_up(of->room, cell_count(&of->grid)));
    lay_out_cube(of);
}

/* Returns whether all have fitted. */
static bool fill_cells(chain_set *of)
{
    const cell_geometry grid = of->grid;
    const int64_t chains = of->own.count, room = of->room;
    FREE_BUFFERS(&of->counts, &of->cells);
    of->counts = buffer_zeroed(chains * counts_stride(&grid), sizeof(int32_t));
    of->cells =
        buffer_zeroed(chains * cell_count(&grid) * WORDS_A_SLOT * grid.slots, sizeof(uint32_t));
    const fluid all = fluids_of(of);
    chain_state *states = on_device(&of->states, UPDATE);
    FOR_NARROW_TILES(chain, chains, 1)
        FOR_COLLIDING_LANES(once, 1) {
            const fluid own = fluid_of_chain(all, &grid, room, chain);
            int32_t number = 0;
            for (; number < states[chain].count && has_room_at(&grid, own, own.positions[number]);
                 number++)
                enter_cell(&grid, own, number, own.positions[number]);
            states[chain].lacks_room = number < states[chain].count;
        }
    states = on_host(&of->states, READ);
    FOR_ALL(one, states, failed() ? 0 : chains)
        if (one->lacks_room) return false;
    return true;
}

static void add_slots(cell_geometry *to) { to->slots = whole_slots(to->slots + to->slots / 4 + 1); }

void place_particles(chain_set *of, const position *given, bool are_shared)
{
    enum { LEAST_ROOM = 128 };
    const chain_state *states = on_host(&of->states, READ);
    int64_t most = 0;
    FOR_ALL(one, states, failed() ? 0 : of->own.count) most = greatest(most, one->count);
    if (most >= MOST_PARTICLES)
        fail(STEP_FAILED, "a chain has reached the limit of 2^28 particles");
    collect_visits(of);
    of->room = round_up(greatest(most + most / 4 + 1, LEAST_ROOM), 16);
    FREE_BUFFERS(&of->positions, &of->slot_of, &of->visits);
    of->positions = buffer_zeroed(of->own.count * of->room, sizeof(position));
    of->slot_of = buffer_zeroed(of->own.count * of->room, sizeof(int32_t));
    of->visits = buffer_zeroed(of->own.count * (of->room + 1), sizeof(int64_t));
    position *all = on_host(&of->positions, UPDATE);
    for (int64_t chain = 0; chain < of->own.count && !failed(); chain++) {
        if (!states[chain].count) continue;
        memcpy(all + chain * of->room, given, states[chain].count * sizeof *given);
        given += are_shared ? 0 : states[chain].count;
    }
    choose_grid(of);
    while (!fill_cells(of)) add_slots(&of->grid);
}

list own_positions(chain_set *of)
{
    const chain_state *states = on_host(&of->states, READ);
    const position *all = on_host(&of->positions, READ);
    list made = {0};
    for (int64_t chain = 0; chain < of->own.count && !failed(); chain++) {
        position *added = list_extend(&made, states[chain].count, sizeof *added);
        if (added) memcpy(added, all + chain * of->room, states[chain].count * sizeof *added);
    }
    return made;
}

void grow_chains(chain_set *of)
{
    const chain_state *states = on_host(&of->states, READ);
    buffer_free(&of->crowded);
    of->crowded = buffer_zeroed(1, sizeof(int64_t));
    bool is_full = false;
    FOR_ALL(one, states, failed() ? 0 : of->own.count) is_full |= one->count == of->room;
    if (is_full) {
        SCOPED(list) positions = own_positions(of);
        place_particles(of, positions.items, false);
        return;
    }
    do add_slots(&of->grid);
    while (!fill_cells(of));
}

void collect_visits(chain_set *of)
{
    const int64_t length = of->room + 1;
    if (!of->visits.count) return;
    int64_t *totals = list_at_least(&of->histogram, length, sizeof *totals),
            *visits = on_host(&of->visits, UPDATE);
    for (int64_t i = 0; i < of->visits.count && !failed(); i++) {
        totals[i % length] += visits[i];
        visits[i] = 0;
    }
}
