/* The operation `retrieve`. */
#include "mgard/block_pool.h"
#include "mgard/coefficient_marks.h"
#include "mgard/hierarchy.h"

#include <math.h>

enum { SOURCE, RELATIVE_ERROR, ABSOLUTE_ERROR, NORM, COARSEN, REGION };

static double workspace_bytes(const value *source)
{
    return codec_bytes(method_of(&source->record), false, source->dense.shape);
}

/* The multiples of 2^coarsen and the last node, as far as they lie in the region. */
static node_choice nodes_asked(const step *self, box *region)
{
    const shape whole = self->arguments[SOURCE].value->dense.shape;
    const argument *given = &self->arguments[REGION];
    node_choice chosen = all_nodes(whole);
    chosen.step = 1L << self->arguments[COARSEN].integer;
    *region = whole_box(whole);
    for (int axis = 0; axis < whole.axes; axis++) {
        if (given->set)
            region->start[axis] = given->starts[axis], region->sizes[axis] = given->sizes[axis];
        const int64_t end = region->start[axis] + region->sizes[axis];
        const int64_t first = divide_up(region->start[axis], chosen.step);
        chosen.first[axis] = first * chosen.step;
        chosen.counts.sizes[axis] =
            divide_up(end + (end == whole.sizes[axis] ? chosen.step - 1 : 0), chosen.step) - first;
    }
    return chosen;
}

/* Which of the chosen nodes lie in a box of the field, in the result's indices. */
static box chosen_within(const node_choice *chosen, box nodes)
{
    box part = whole_box(chosen->counts);
    for (int axis = 0; axis < chosen->counts.axes; axis++) {
        const int64_t end = nodes.start[axis] + nodes.sizes[axis], count = part.sizes[axis];
        part.start[axis] = least(
            divide_up(greatest(nodes.start[axis] - chosen->first[axis], 0), chosen->step), count);
        if (end <= chosen->last[axis])
            part.sizes[axis] =
                least(divide_up(greatest(end - chosen->first[axis], 0), chosen->step), count);
        part.sizes[axis] -= part.start[axis];
    }
    return part;
}

static void plan(step *self)
{
    const argument *source = &self->arguments[SOURCE];
    const shape whole = source->value->dense.shape;
    refuse_both_errors(self, RELATIVE_ERROR);
    region_argument(self, REGION, whole, phrase_of("'%s'", source->text).text);
    if (failed()) return;
    box region;
    dense *result = &self->values[0]->dense;
    *result = dense_like(&source->value->dense);
    result->shape = nodes_asked(self, &region).counts;
    if (!shape_count(result->shape))
        refuse(self, REGION, "region is empty on the grid of coarsen: %ld",
               self->arguments[COARSEN].integer);
    plan_pool(self, &source->value->dense, workspace_bytes(source->value));
    if (self->ranks > 1)
        result->most_held = least(most_nodes_held(whole, self->ranks), shape_count(result->shape));
}

static layout layout_of_result(const block_cut *cut, box blocks, const node_choice *chosen)
{
    layout made = {0};
    for (int rank = 0; rank < comm_size(); rank++) {
        box boxes[MOST_RANGE_BOXES];
        const int count = boxes_of_rank(blocks, rank, boxes);
        for (int i = 0; i < count; i++)
            layout_add(&made, chosen_within(chosen, nodes_of(cut, boxes[i])), rank);
    }
    return made;
}

typedef struct {
    const argument *source;
    const hierarchy_facts *facts;
    node_choice chosen;
    selection wanted; /* but for its nodes */
    const dense *result;
    void *data;
    double bound;
} decoding_job;

static block_to_decode request_for(const decoding_job *job, const block *which, box part)
{
    const node_choice *chosen = &job->chosen;
    selection wanted = job->wanted;
    for (int axis = 0; axis < MOST_AXES; axis++) {
        wanted.first[axis] =
            least(chosen->first[axis] + part.start[axis] * chosen->step, chosen->last[axis]) -
            which->nodes.start[axis];
        wanted.counts[axis] = part.sizes[axis];
    }
    return (block_to_decode){
        head_of_block(&job->source->value->record, which->number), *which, wanted,
        lattice_of_part(&job->result->layout, job->data, job->result->type, part, which->axes)};
}

static bool meets_tolerance(decoding_job *job, double bound)
{
    const selection *wanted = &job->wanted;
#pragma omp critical(error_bound)
    job->bound = fmax(job->bound, bound);
    return wanted->tolerance < 0 || !(bound > wanted->tolerance) ||
           fail(STEP_FAILED, "a %s error of %.6g is finer than what is stored, which is %.6g%s",
                norm_names[wanted->norm], wanted->tolerance, bound,
                wanted->norm == job->facts->norm && job->facts->tolerance > bound
                    ? phrase_of(" to %.6g", job->facts->tolerance).text
                    : " or more");
}

static void decode(void *shared, void *work, const block *batch, int64_t count)
{
    decoding_job *job = shared;
    block_to_decode blocks[MOST_BATCH];
    int64_t asked = 0;
    FOR_ALL(which, batch, count) {
        const box part = chosen_within(&job->chosen, which->nodes);
        if (!box_count(part)) continue;
        blocks[asked++] = request_for(job, which, part);
        locate_failure("'%s', block %ld", job->source->text, which->number);
        if (failed()) return;
    }
    const byte_source payload = payload_of(&job->source->value->record);
    decode_blocks(work, &payload, blocks, asked);
    FOR_ALL(one, blocks, asked) {
        if (!one->has_failed && (failed() || meets_tolerance(job, one->bound))) continue;
        locate_failure("'%s', block %ld", job->source->text, one->which.number);
        return;
    }
}

static void run(step *self)
{
    argument *given = self->arguments;
    value *source = given[SOURCE].value;
    hierarchy_facts facts = {0};
    open_hierarchy(source, &facts);
    if (!all_ok()) return;
    if (!given[NORM].set)
        given[NORM] = (argument){true, facts.norm, .text = norm_names[facts.norm]};
    const selection wanted = {.coarsen = (int)given[COARSEN].integer,
                              (error_norm)given[NORM].integer,
                              asked_tolerance(&given[RELATIVE_ERROR], &facts)};

    /* In memory, a block is decoded by the rank that holds it. */
    box region;
    const node_choice chosen = nodes_asked(self, &region);
    const box blocks =
        source->record.file ? blocks_meeting(&facts.cut, region) : whole_box(facts.cut.counts);
    dense *result = &self->values[0]->dense;
    result->labels = labels_of_nodes(&source->dense.labels, chosen);
    if (!shapes_equal(result->shape, source->dense.shape)) unmark_part(result);
    result->layout = layout_of_result(&facts.cut, blocks, &chosen);
    result->data =
        buffer_of(layout_count(&result->layout, comm_rank()), element_size(result->type));
    decoding_job job = {&given[SOURCE], &facts, chosen,
                        wanted,         result, on_device(&result->data, WRITE)};
    source->record.bytes_read = 0;
    work_through_blocks(&facts.cut, blocks, pool_for(&source->dense, workspace_bytes(source)),
                        (block_task){decode, block_codec_free, sizeof(block_codec)}, &job,
                        self->context);
    if (!all_ok()) return;
    set_integer(&self->facts, "bytes_read",
                comm_sum(source->record.bytes_read) +
                    coordinate_bytes(&source->dense.labels, source->dense.shape));
    if (!wanted.coarsen) set_real(&self->facts, "error_bound", comm_max_real(job.bound));
    self->values[0]->is_complete = all_ok();
}

const operation retrieve_operation = {
    .name = "retrieve",
    .help = "Get a field, or a part of it, back from what compress or refactor stored",
    .keys =
        {
            [SOURCE] = {"source", KEY_VALUE, "the stored field", .kinds = RECORD,
                        .record_type = HIERARCHY},
            ERROR_KEYS(RELATIVE_ERROR, "the error allowed, if not the least stored"),
            [NORM] = {"norm", KEY_CHOICE, "of that error and of error_bound; by default, as stored",
                      .optional = true, .choices = norm_names},
            [COARSEN] = {"coarsen", KEY_INTEGER,
                         "k, for a quick look at every 2^k-th node and the last", "0",
                         .greatest = 56},
            [REGION] = {"region", KEY_REGION, "the part wanted, in indices of the full grid",
                        .optional = true},
        },
    .values = {{"result", "the field", DENSE}},
    .facts = {{"bytes_read", "of the hierarchy's datasets"},
              {"error_bound", "absolute, and never below the real error; absent with coarsen",
               .type = FACT_REAL}},
    .phases = {"decode"},
    .plan = plan,
    .run = run,
};
