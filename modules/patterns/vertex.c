/* The operation `vertex`. */
#include "core/kernel.h"
#include "patterns/supersteps.h"
#include "sparse/operands.h"

#include <math.h>
#include <string.h>

enum {
    GRAPH,
    UNDIRECTED,
    PROGRAM,
    START,
    MESSAGE,
    UPDATE_KEY,
    COMBINE,
    SOURCE,
    DAMPING,
    TIMES,
    TOLERANCE
};
enum { MOST_SUPERSTEPS = 100000 };

static const char *const program_names[] = {"bfs", "sssp", "components", "pagerank", NULL};
static const char *const combiner_names[] = {"sum", "min", "max", NULL};

static const struct {
    const char *rules[VERTEX_RULES];
    fold_kind combine;
    bool is_undirected;
    double tolerance;
} programs[] = {
    {{"where(i == source, 0, inf)", "value + 1", "minimum(value, message)"}, LEAST},
    {{"where(i == source, 0, inf)", "value + w", "minimum(value, message)"}, LEAST},
    {{"i", "value", "minimum(value, message)"}, LEAST, true},
    {{"1 / n", "value / degree",
      "(1 - damping) / n + damping * (message + sum(where(degree == 0, value, 0)) / n)"},
     SUM,
     false,
     1e-10},
};

typedef struct {
    vertex_rules rules;
    formula built_in[VERTEX_RULES];
    bool is_undirected;
} vertex_program;

static void vertex_program_free(vertex_program *of)
{
    vertex_rules_free(&of->rules);
    FOR_ALL(one, of->built_in, VERTEX_RULES) formula_free(one);
}

static bool owns_name(const step *self, int key, const binding *name)
{
    (void)self;
    return is_vertex_name(key - START, name->name);
}

static void take_built_in(vertex_program *made, step *self)
{
    const int64_t chosen = self->arguments[PROGRAM].integer;
    for (int rule = 0; rule < VERTEX_RULES; rule++) {
        formula *source = made->rules.formulas[rule] = &made->built_in[rule];
        formula_parse(source, programs[chosen].rules[rule]);
        FOR_ITEMS(binding, name, &source->bindings)
            name->is_local = !formula_constant(name->name, &(number){0}, NULL);
        made->rules.keys[rule] = PROGRAM;
    }
    made->rules.combine = programs[chosen].combine;
    made->is_undirected |= programs[chosen].is_undirected;
    argument *tolerance = &self->arguments[TOLERANCE];
    if (!tolerance->set) *tolerance = (argument){true, .real = programs[chosen].tolerance};
}

static bool read_program(vertex_program *made, step *self)
{
    const argument *given = self->arguments;
    const int64_t vertices = square_operand(self, GRAPH).rows;
    *made = (vertex_program){{.vertices = vertices,
                              given[SOURCE].integer,
                              given[DAMPING].real,
                              SUM + given[COMBINE].integer},
                             .is_undirected = given[UNDIRECTED].integer};
    for (int key = START; key <= COMBINE; key++)
        if (given[key].set == given[PROGRAM].set)
            refuse(self, key,
                   "give a program, or else all of start, message, combine and update; %s is %s",
                   self->keys[key].name, given[key].set ? "one too many" : "missing");
    if (given[SOURCE].integer >= vertices)
        refuse(self, SOURCE, "source counts from 0, and must be below the %ld vertices", vertices);
    for (int rule = 0; rule < VERTEX_RULES; rule++) {
        made->rules.formulas[rule] = given[START + rule].formula;
        made->rules.keys[rule] = START + rule;
    }
    if (given[PROGRAM].set) take_built_in(made, self);
    self->arguments[TOLERANCE].set = true;
    for (int k = 0; k < VERTEX_STATES; k++)
        made->rules.states[k] =
            (value){DENSE, .dense = {k == DEGREE_STATE ? INT64 : FLOAT64, shape_of(1, &vertices)}};
    return !failed();
}

static void plan(step *self)
{
    SCOPED(vertex_program) program = {0};
    if (!read_program(&program, self)) return;
    compile_rules(&program.rules, self, INT32_MAX, false);
    self->values[0]->dense = dense_like(&program.rules.states[VALUE_STATE].dense);
    const double edges = self->arguments[GRAPH].value->sparse.planned_entries;
    const bool may_turn = program.is_undirected || program.rules.combine == SUM;
    self->workspace_bytes =
        (124 * (double)program.rules.vertices + (may_turn ? 72 : 4) * edges) / self->ranks;
    self->optional_bytes = may_turn ? 68 * edges / self->ranks : 0;
}

static void count_degrees(vertex_rules *rules, sparse *out)
{
    FOR_ALL(state, rules->states, VERTEX_STATES) dense_lay_flat(&state->dense);
    const int64_t *starts = on_device(&out->starts, READ);
    int64_t *degrees = (int64_t *)state_of(rules, DEGREE_STATE, WRITE);
    double *values = state_of(rules, VALUE_STATE, WRITE),
           *messages = state_of(rules, MESSAGE_STATE, WRITE);
    const int64_t own = out->by_rows.own.count;
    FOR_EACH(i, own) degrees[i] = starts[i + 1] - starts[i], values[i] = messages[i] = 0;
}

/* Returns the supersteps that an earlier run has taken. */
static int64_t set_out(superstepper *stepper, record *saved)
{
    vertex_rules *rules = stepper->rules;
    const dense *model = &rules->states[VALUE_STATE].dense;
    dense *values = saved ? record_array(saved, "value") : NULL,
          *flags = saved ? record_array(saved, "sends") : NULL;
    const int64_t *counts =
        saved ? find_list(&saved->scalars, "counts", ATTRIBUTE_INTEGER, 2) : NULL;
    if (saved && !(values && flags && counts && shapes_equal(values->shape, model->shape) &&
                   shapes_equal(flags->shape, model->shape)))
        fail(BAD_INPUT, "the saved state is not that of this vertex program");
    if (!all_ok()) return 0;
    SCOPED(buffer) room = {0};
    SCOPED(buffer) spare = {0};
    const double *first =
        saved ? dense_flat_reals(values, &room)
              : (const double *)pattern_words(&rules->pattern, rules->start, &model->layout, &room);
    double *to = state_of(rules, VALUE_STATE, WRITE);
    const int64_t own = model->data.count;
    FOR_EACH(i, own) to[i] = first[i];
    if (rules->combine != SUM)
        set_frontier(&stepper->frontier, saved ? dense_flat_reals(flags, &spare) : NULL);
    stepper->messages = counts ? counts[1] : 0;
    return counts ? counts[0] : 0;
}

static void pause_if_asked(superstepper *stepper, int64_t done)
{
    context *run = stepper->run;
    const pause_request request = should_pause(run);
    if (request == GO_ON) return;
    SCOPED(record) saved = {0};
    dense *present = &stepper->rules->states[VALUE_STATE].dense;
    set_attribute(&saved.scalars, "counts", ATTRIBUTE_INTEGER, 2,
                  (int64_t[]){done, stepper->messages});
    dense *values = record_add(&saved, "value", FLOAT64, present->shape),
          *flags = record_add(&saved, "sends", FLOAT64, present->shape);
    if (!failed()) {
        values->data = buffer_copy(&present->data);
        flags->data = buffer_zeroed(present->data.count, sizeof(double));
        if (stepper->rules->combine != SUM)
            flag_frontier(&stepper->frontier, on_device(&flags->data, UPDATE));
    }
    pause_with(run, request, &saved, counted(done, "superstep").text);
}

static void free_kept(void *kept)
{
    vertex_graph_free(kept);
    release(kept);
}

static bool mentions_weights(const formula *message)
{
    FOR_ITEMS(const binding, name, &message->bindings)
        if (strcmp(name->name, "w") == 0) return true;
    return false;
}

static void run(step *self)
{
    const argument *given = self->arguments;
    if (!self->kept) self->kept = allocate_zeroed(1, sizeof(vertex_graph));
    vertex_graph *graph = self->kept;
    SCOPED(vertex_program) program = {0};
    read_program(&program, self);
    if (all_ok())
        take_graph(graph, given[GRAPH].value, program.is_undirected,
                   mentions_weights(program.rules.formulas[MESSAGE_RULE]));
    if (!all_ok()) return;
    timers_enter(&self->context->timers, "supersteps");
    count_degrees(&program.rules, graph->out);
    if (all_ok() && !compile_rules(&program.rules, self, graph->out->indices.count, true))
        fail(STEP_FAILED, "an operand has not been made");
    if (!all_ok()) return;
    SCOPED(superstepper) stepper = {0};
    open_superstepper(&stepper, graph, &program.rules, self->context);
    const int64_t most = given[TIMES].set ? given[TIMES].integer : MOST_SUPERSTEPS,
                  first = set_out(&stepper, self->context->restored_state);
    int64_t done = first;
    double change = INFINITY;
    while (all_ok() && done < most && change > given[TOLERANCE].real) {
        if (done > first) pause_if_asked(&stepper, done);
        if (failed()) return;
        change = take_superstep(&stepper);
        report_progress(self->context, "superstep %ld, with a largest change of %.3g", ++done,
                        change);
    }
    if (failed()) return;
    dense *values = &program.rules.states[VALUE_STATE].dense;
    self->values[0]->dense = *values;
    *values = (dense){0};
    self->values[0]->is_complete = true;
    set_integer(&self->facts, "supersteps", done);
    set_integer(&self->facts, "messages", stepper.messages);
    set_integer(&self->facts, "resumed_from", first);
    if (!given[TIMES].set && change > given[TOLERANCE].real)
        fail(STEP_FAILED,
             "a value still changes by %.3g after %d supersteps; give times or a tolerance, or "
             "look for a cycle of negative weight",
             change, MOST_SUPERSTEPS);
}

const operation vertex_operation = {
    .name = "vertex",
    .help = "Run a program in which a graph's vertices send messages along its edges",
    .labels_its_results = true,
    .keys =
        {
            [GRAPH] = {"graph", KEY_VALUE, "a square matrix; entry (i, j) is an edge from i to j",
                       .kinds = SPARSE},
            [UNDIRECTED] = {"undirected", KEY_BOOLEAN, "add the mirror of each edge that has none",
                            "false"},
            [PROGRAM] = {"program", KEY_CHOICE, "in place of the next four keys", .optional = true,
                         .choices = program_names},
            [START] = {"start", KEY_FORMULA, "a vertex's first value, from n, i and degree",
                       .optional = true},
            [MESSAGE] = {"message", KEY_FORMULA,
                         "from the edge's w, and the sender's value, i and degree",
                         .optional = true},
            [UPDATE_KEY] = {"update", KEY_FORMULA,
                            "a vertex's next value, from its value and the combined message",
                            .optional = true},
            [COMBINE] = {"combine", KEY_CHOICE, "how a vertex's messages become one",
                         .optional = true, .choices = combiner_names},
            [SOURCE] = {"source", KEY_INTEGER, "where bfs and sssp start", "0",
                        .greatest = INFINITY},
            [DAMPING] = {"damping", KEY_REAL, "pagerank's", "0.85", .greatest = 1},
            [TIMES] = {"times", KEY_INTEGER, "end after so many supersteps", .optional = true,
                       .greatest = 1e15},
            [TOLERANCE] =
                {"tolerance", KEY_REAL,
                 "end when no value changes by more; 0 by default, and 1e-10 for pagerank",
                 .optional = true, .greatest = INFINITY},
        },
    .values = {{"result", "each vertex's value", DENSE}},
    .facts = {{"supersteps", "how many were taken"},
              {"messages", "how many were sent, less those known to be infinite"},
              {"resumed_from", "the supersteps that an earlier run had taken"}},
    .phases = {"setup", "supersteps"},
    .owns_name = owns_name,
    .plan = plan,
    .run = run,
    .free_kept = free_kept,
};
