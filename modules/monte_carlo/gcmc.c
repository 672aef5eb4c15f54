/* The operation `gcmc`. */
#include "data/value.h"
#include "monte_carlo/averages.h"
#include "monte_carlo/moves.h"
#include "monte_carlo/saved_chains.h"
#include "ranks/log.h"
#include "sparse/operands.h"

#include <math.h>

enum {
    BOX,
    TEMPERATURE,
    LN_ACTIVITY,
    CUTOFF,
    TAIL,
    MOVES,
    EQUILIBRATE,
    CHAINS,
    SEARCH,
    START,
    SEED
};
enum { RESULT, HISTOGRAM, HISTORY };

static const char *const search_names[] = {"auto", "all-pairs", "cells", "microcells", NULL};

/* Before it has run, the fluid is taken to be no denser than a liquid, or 20 times the ideal gas.
 */
static void plan(step *self)
{
    argument *given = self->arguments;
    const double box = given[BOX].real;
    if (box < 2 * given[CUTOFF].real)
        refuse(self, BOX, "the box must be at least twice the cutoff of %g, but it is %g",
               given[CUTOFF].real, box);
    const shape start = given[START].value ? value_shape(given[START].value) : (shape){2, {0, 3}};
    if (!failed() && (start.axes != 2 || start.sizes[1] != 3 || start.sizes[0] >= MOST_PARTICLES))
        refuse(self, START, "start must be N x 3 positions, fewer than 2^28, but '%s' is %s",
               given[START].text, shape_text(start).text);
    if (!given[EQUILIBRATE].set) given[EQUILIBRATE] = (argument){true, given[MOVES].integer / 10};
    const int64_t samples = given[MOVES].integer / MOVES_A_SAMPLE;
    self->values[HISTORY]->dense = (dense){INT64, {1, {samples}}, .most_held = samples};
    if (!samples) self->values[HISTORY]->kind = NO_VALUE;
    const double likely = fmin(box * box * box * fmin(20 * exp(given[LN_ACTIVITY].real), 1),
                               (double)(given[MOVES].integer + given[EQUILIBRATE].integer) / 3);
    self->workspace_bytes = self->optional_bytes =
        (double)divide_up(given[CHAINS].integer, self->ranks) *
        (given[SEARCH].integer == MICROCELLS ? 256 : 96) * (likely + (double)start.sizes[0] + 128);
}

static fluid_model model_of(const step *self)
{
    const argument *given = self->arguments;
    const double box = given[BOX].real, cutoff = given[CUTOFF].real,
                 tail = 8 * M_PI / (3 * box * box * box) * (pow(cutoff, -9) / 3 - pow(cutoff, -3));
    return (fluid_model){box,
                         cutoff,
                         given[TEMPERATURE].real,
                         given[LN_ACTIVITY].real,
                         given[TAIL].integer ? tail : 0,
                         given[EQUILIBRATE].integer,
                         given[MOVES].integer,
                         given[CHAINS].integer,
                         given[SEED].integer,
                         given[SEARCH].integer};
}

static range everything(int rank, const void *count)
{
    (void)rank;
    return (range){0, *(const int64_t *)count};
}

/* Positions outside the box are wrapped into it. One missing row is an empty box, as in a result.
 */
static list starting_positions(step *self, double box)
{
    list made = {0};
    if (!self->arguments[START].value) return made;
    const int64_t count = shape_count(value_shape(self->arguments[START].value));
    SCOPED(buffer) spare = {0};
    SCOPED(buffer) room = {0};
    dense *given = &self->arguments[START].value->dense;
    if (count == 3 && given->has_fill &&
        find_extremes(dense_flat_reals(given, &room), FLOAT64, own_share(count).count, NAN)
                .others == count)
        return made;
    buffer_free(&room);
    const double *own = finite_operand(self, START, &spare);
    SCOPED_MEMORY double *all = allocate(count, sizeof *all);
    if (all_ok())
        copy_to_host(all, stretch_of_reals(own, count, everything, &count, &room),
                     count * sizeof *all);
    position *positions = list_extend(&made, count / 3, sizeof *positions);
    for (int64_t i = 0; i < count && !failed(); i++)
        positions[i / 3].at[i % 3] = (uint32_t)llround(fmod(all[i], box) / box * 0x1p32);
    return made;
}

static void start_chains(step *self, chain_set *chains)
{
    SCOPED(list) start = starting_positions(self, chains->model.box);
    chain_state *states = on_host(&chains->states, UPDATE);
    FOR_ALL(one, states, failed() ? 0 : chains->own.count) one->count = start.count;
    place_particles(chains, start.items, true);
    const int64_t overlapping = comm_max(start.count ? measure_energies(chains) : NO_PARTICLE);
    if (overlapping != NO_PARTICLE)
        refuse(self, START,
               "particle %ld of start overlaps another: they are about 0.375 or less apart, in the "
               "periodic box",
               overlapping);
}

static void pause_if_asked(chain_set *chains, context *run, int64_t done, int64_t all)
{
    const pause_request request = should_pause(run);
    if (request == GO_ON) return;
    SCOPED(record) saved = {0};
    set_integer(&saved.scalars, "moves", done);
    save_chains(chains, &saved);
    pause_with(run, request, &saved, phrase_of("%ld of %ld moves", done, all).text);
}

/* A round is one launch, of about a quarter of a second. Returns the seconds of all. */
static double take_rounds(chain_set *chains, context *run, int64_t done)
{
    const fluid_model *model = &chains->model;
    const int64_t all = model->equilibrate + model->moves;
    double total = 0;
    for (int64_t length = 1000, block = -1; all_ok() && done < all;) {
        const range kept =
            block < 0 ? (range){0, 0} : share_of(model->moves, block, block_count(model));
        const int64_t until = least(done + length, model->equilibrate + kept.first + kept.count);
        if (until <= done) {
            block++;
            continue;
        }
        timers_enter(&run->timers, block < 0 ? "equilibrate" : "sample");
        const double start = wall_seconds();
        make_moves(chains, until, greatest(block, 0));
        const double seconds = comm_max_real(wall_seconds() - start);
        length = (int64_t)fmin(1 + 0.25 * (double)(until - done) / seconds,
                               4 * (double)(until - done) + (double)length);
        total += seconds, done = until;
        report_progress(run, "%ld of %ld moves", done, all);
        if (all_ok() && done < all) pause_if_asked(chains, run, done, all);
    }
    return total;
}

static void report_averages(step *self, chain_set *chains)
{
    enum { MOST_DISAGREEMENT = 12 };
    const list own = {on_host(&chains->states, READ), chains->own.count};
    if (!all_ok()) return;
    SCOPED(list) all = comm_gather_lists(&own, sizeof(chain_state));
    if (failed()) return;
    const chain_state *states = all.items;
    const average count = average_of(&chains->model, states, 0),
                  energy = average_of(&chains->model, states, 1);
    set_real(&self->facts, "mean_n", count.mean);
    set_real(&self->facts, "error_n", count.error);
    set_real(&self->facts, "mean_energy", energy.mean);
    set_real(&self->facts, "error_energy", energy.error);
    set_real(&self->facts, "energy",
             states->energy + chains->model.tail * pow((double)states->count, 2));
    if (count.disagreement > MOST_DISAGREEMENT)
        warn("the chains' mean N differ %.1f times as much as their own errors allow; they may be "
             "in different phases, or need more moves",
             sqrt(count.disagreement));
}

/* The first chain's rank holds all of it. */
static void lay_on_first_rank(dense *array, element_type type, shape sizes, buffer elements)
{
    *array = (dense){type, sizes, .data = elements};
    layout_add(&array->layout, whole_box(sizes), 0);
}

/* No value may be empty, so one row of missing values stands for no particles. */
static void hand_over(step *self, chain_set *chains)
{
    const chain_state *states = on_host(&chains->states, READ);
    const position *positions = on_host(&chains->positions, READ);
    const int64_t own = comm_rank() || failed() ? 0 : states->count, count = comm_max(own);
    dense *result = &self->values[RESULT]->dense, *history = &self->values[HISTORY]->dense,
          *histogram = &self->values[HISTOGRAM]->dense;
    lay_on_first_rank(result, FLOAT64, (shape){2, {greatest(count, 1), 3}},
                      buffer_of(comm_rank() ? 0 : 3 * greatest(count, 1), sizeof(double)));
    result->has_fill = !count, result->fill = NAN;
    double *reals = on_host(&result->data, WRITE);
    FOR_ALL(one, reals, failed() || count ? 0 : result->data.count) *one = NAN;
    FOR_ALL(one, positions, failed() ? 0 : own)
        for (int axis = 0; axis < 3; axis++) *reals++ = one->at[axis] * 0x1p-32 * chains->model.box;
    lay_on_first_rank(history, INT64, history->shape, buffer_take(&chains->history));
    SCOPED(list) visits = whole_histogram(chains);
    *histogram = (dense){INT64, shape_of(1, &visits.count)};
    hand_over_whole(histogram, visits.items);
    complete_values(self);
}

static void run(step *self)
{
    SCOPED(chain_set) chains = chain_set_of(model_of(self));
    const fluid_model *model = &chains.model;
    record *saved = self->context->restored_state;
    const int64_t *done =
                      saved ? find_attribute(&saved->scalars, "moves", ATTRIBUTE_INTEGER) : NULL,
                  first = done ? *done : 0;
    if (!all_ok()) return;
    if (done)
        restore_chains(&chains, saved);
    else
        start_chains(self, &chains);
    set_integer(&self->facts, "resumed_from", first);
    const double seconds = take_rounds(&chains, self->context, first);
    if (!all_ok()) return;
    timers_enter(&self->context->timers, "results");
    log_line("    it ended with the search %s, on %s of %s", search_names[chains.search],
             counted(cell_count(&chains.grid), "cell").text,
             counted(chains.grid.slots, "slot").text);
    set_real(&self->facts, "moves_per_second",
             (double)model->chains * (double)(model->equilibrate + model->moves - first) / seconds);
    report_averages(self, &chains);
    if (all_ok()) hand_over(self, &chains);
}

const operation gcmc_operation = {
    .name = "gcmc",
    .help = "Sample a Lennard-Jones fluid in the grand canonical ensemble",
    .labels_its_results = true,
    .keys =
        {
            [BOX] = {"box", KEY_REAL, "the side of the periodic cube, in reduced units as all else",
                     .greatest = 1e4, .above_least = true},
            [TEMPERATURE] = {"temperature", KEY_REAL, "the critical one is about 1.3",
                             .greatest = 1e4, .above_least = true},
            [LN_ACTIVITY] = {"ln_activity", KEY_REAL, "the chemical potential over the temperature",
                             .least = -1e3, .greatest = 1e3},
            [CUTOFF] = {"cutoff", KEY_REAL, "pairs further apart have no energy", "3", .least = 1,
                        .greatest = 5e3},
            [TAIL] = {"tail", KEY_BOOLEAN, "whether to add the mean energy beyond the cutoff",
                      "true"},
            [MOVES] = {"moves", KEY_INTEGER, "that a chain keeps", .least = 1, .greatest = 1e12},
            [EQUILIBRATE] = {"equilibrate", KEY_INTEGER,
                             "the moves before those; a tenth as many by default", .optional = true,
                             .greatest = 1e12},
            [CHAINS] = {"chains", KEY_INTEGER,
                        "independent ones, which fill the cores and give the errors", "4",
                        .least = 1, .greatest = 1 << 20},
            [SEARCH] = {"search", KEY_CHOICE, "how neighbours are found, which changes no result",
                        "auto", .choices = search_names},
            [START] = {"start", KEY_VALUE, "N x 3 positions for every chain; by default none",
                       .optional = true, .kinds = DENSE},
            [SEED] = SEED_KEY,
        },
    .values = {[RESULT] = {"result",
                           "the first chain's last positions; one row of missing values for none",
                           DENSE},
               [HISTOGRAM] = {"histogram", "the kept moves of all chains at each N, from 0", DENSE},
               [HISTORY] = {"history", "the first chain's N at every 1,000th kept move", DENSE}},
    .facts = {{"mean_n", "over all chains' kept moves", .type = FACT_REAL},
              {"error_n", "its standard error", .type = FACT_REAL},
              {"mean_energy", "the same of the energy, with its tail", .type = FACT_REAL},
              {"error_energy", "its standard error", .type = FACT_REAL},
              {"energy", "of the result, as the chain carried it", .type = FACT_REAL},
              {"moves_per_second", "of all chains together", .type = FACT_REAL},
              {"resumed_from", "the moves that each chain had made in an earlier run"}},
    .phases = {"setup", "equilibrate", "sample", "results"},
    .plan = plan,
    .run = run,
};
