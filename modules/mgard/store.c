/* The operations `compress` and `refactor`. */
#include "mgard/field_blocks.h"
#include "mgard/hierarchy.h"
#include "ranks/log.h"

#include <math.h>

enum { FIELD, RELATIVE_ERROR, ABSOLUTE_ERROR, NORM, POINTWISE_ERROR, KEEP_ZEROS };

static void plan(step *self, block_method method)
{
    const dense *field = &self->arguments[FIELD].value->dense;
    if (method != LOGARITHMIC && !self->arguments[RELATIVE_ERROR].set &&
        !self->arguments[ABSOLUTE_ERROR].set)
        refuse(self, RELATIVE_ERROR, "the key 'relative_error' or 'absolute_error' is missing");
    refuse_both_errors(self, RELATIVE_ERROR);
    self->values[0]->dense = dense_like(field);
    self->workspace_bytes = held_bytes(field, self->ranks);
    set_method(&self->values[0]->record, method);
    plan_pool(self, field, codec_bytes(method, true, field->shape));
}

/* A fill that nobody declared shows as an end of the range that lies far from a sample of the rest,
 * and either repeats or is absurdly far. Of a streamed field, the sample is from its last blocks.
 */
static void look_for_fill(const char *name, const field_blocks *held, extremes found)
{
    const dense *field = held->field;
    const void *data = held->data;
    enum { SAMPLES = 1 << 14, FAR = 3, ABSURD = 1000000 };
    const int64_t count = held->count, stride = count / SAMPLES | 1, type = field->type;
    const double fill = fill_or_nan(field);
    double low = INFINITY, high = -INFINITY;
    FOR_EACH_REDUCING(i, count / stride, reduction(min : low) reduction(max : high)) {
        const double x = element_at(data, type, i * stride);
        if (x > found.least && x < found.greatest && x != fill)
            low = x < low ? x : low, high = x > high ? x : high;
    }
    low = comm_min_real(low);
    high = comm_max_real(high);
    for (int is_high = 0; is_high < 2; is_high++) {
        const double end = is_high ? found.greatest : found.least,
                     gap = is_high ? end - high : low - end;
        if (!end || !(high > low) || gap <= FAR * (high - low)) continue;
        int64_t repeats = 0;
        FOR_EACH_REDUCING(i, count, reduction(+ : repeats))
            repeats += element_at(data, type, i) == end;
        repeats = comm_sum(repeats);
        if (repeats > 1 || gap > ABSURD * (high - low))
            warn("'%s' has %s in %s, far from its other values (about %.3g to %.3g). If that marks "
                 "missing data, give it to `read` as fill_value; as it is, it widens the range",
                 name, (type == FLOAT32 ? phrase_of("%.9g", end) : exact_text(end)).text,
                 counted(repeats, "place").text, low, high);
    }
}

typedef struct {
    encoding how;
    field_blocks *blocks;
    range own;           /* this rank's blocks */
    bit_writer *streams; /* [own.count] */
    hierarchy_parts parts;
} encoding_job;

static void encoding_job_free(encoding_job *of)
{
    for (int64_t i = 0; of->streams && i < of->own.count; i++) bit_writer_free(&of->streams[i]);
    release(of->streams);
    hierarchy_parts_free(&of->parts);
}

static void fetch_turn(void *shared, range turn)
{
    fetch_blocks(((encoding_job *)shared)->blocks, turn);
}

static void encode(void *shared, void *work, const block *batch, int64_t count)
{
    const encoding_job *job = shared;
    const field_blocks *from = job->blocks;
    const int64_t first = batch->number - job->own.first;
    block_to_encode blocks[MOST_BATCH];
    for (int64_t i = 0; i < count; i++)
        blocks[i] = (block_to_encode){lattice_of_part(&from->held, from->data, from->field->type,
                                                      batch[i].nodes, batch[i].axes),
                                      batch[i], &job->streams[first + i]};
    encode_blocks(work, &job->how, blocks, count);
    block_entry *entries = job->parts.entries.items;
    for (int64_t i = 0; i < count; i++) entries[first + i].head_bytes = blocks[i].head_bytes;
}

static void join_streams(void *shared, range blocks)
{
    encoding_job *job = shared;
    for (int64_t i = blocks.first - job->own.first; blocks.count > 0 && !failed();
         i++, blocks.count--) {
        add_stream(&job->parts, i, &job->streams[i]);
        bit_writer_free(&job->streams[i]);
    }
}

static encoding encoding_asked(const step *self, block_method method, hierarchy_facts *facts,
                               extremes found)
{
    const argument *given = self->arguments;
    const dense *field = &given[FIELD].value->dense;
    const bool is_pointwise = method == LOGARITHMIC;
    if (found.least <= found.greatest) facts->least = found.least, facts->greatest = found.greatest;
    const double tolerance =
        is_pointwise ? given[POINTWISE_ERROR].real : asked_tolerance(&given[RELATIVE_ERROR], facts);
    facts->tolerance =
        tolerance * (is_pointwise ? fmax(fabs(facts->least), fabs(facts->greatest)) : 1);
    facts->pointwise_error = is_pointwise ? tolerance : NAN;
    facts->keeps_zeros = is_pointwise || (method == CLOSED_LOOP && given[KEEP_ZEROS].integer);
    log_line("    values from %.6g to %.6g, and %ld missing or not finite; %s error at most %.6g%s",
             facts->least, facts->greatest, found.others, norm_names[facts->norm], tolerance,
             is_pointwise ? " of each value" : "");
    encoding how =
        encoding_for(method, facts->norm, tolerance, field->type, fill_or_nan(field), found);
    if (facts->keeps_zeros) keep_zeros(&how);
    return how;
}

static void store(step *self, block_method method, error_norm norm)
{
    dense *field = &self->arguments[FIELD].value->dense;
    value *result = self->values[0];
    hierarchy_facts facts = {cut_of(field->shape), norm};
    SCOPED(field_blocks) blocks = {field, facts.cut};
    if (field->is_streamed) size_turns(&blocks);
    const extremes found = extremes_of_field(&blocks, self->context);
    if (!all_ok()) return;
    look_for_fill(self->arguments[FIELD].text, &blocks, found);
    SCOPED(encoding_job) job = {encoding_asked(self, method, &facts, found), &blocks,
                                own_share(shape_count(facts.cut.counts))};

    timers_enter(&self->context->timers, "redistribute");
    block_task task = {encode, block_codec_free, sizeof(block_codec),
                       .blocks_a_turn = blocks.blocks_a_turn};
    if (field->is_streamed) {
        task.before_turn = fetch_turn;
        task.after_turn = join_streams;
        job.parts.spilled = open_scratch_vector(self->context->scratch_folder);
    } else {
        gather_blocks(&blocks);
    }

    timers_enter(&self->context->timers, "encode");
    job.streams = allocate_zeroed(job.own.count, sizeof *job.streams);
    list_extend(&job.parts.entries, job.own.count, sizeof(block_entry));
    work_through_blocks(&facts.cut, whole_box(facts.cut.counts),
                        pool_for(field, codec_bytes(method, true, field->shape)), task, &job,
                        self->context);
    if (!field->is_streamed) join_streams(&job, job.own);
    result->dense.labels = labels_of_nodes(&field->labels, all_nodes(field->shape));
    if (!all_ok()) return;
    const int64_t bytes = store_hierarchy(result, &facts, method, &job.parts);
    const int64_t size =
        field->stored_size ? field->stored_size : (int64_t)element_size(field->type);
    set_integer(&self->facts, "bytes", bytes);
    set_real(&self->facts, "ratio",
             (double)(shape_count(field->shape) * size +
                      coordinate_bytes(&field->labels, field->shape)) /
                 (double)bytes);
    result->is_complete = all_ok();
}

static block_method method_of_compress(const step *self)
{
    return self->arguments[POINTWISE_ERROR].set ? LOGARITHMIC : CLOSED_LOOP;
}

static void plan_compress(step *self)
{
    const argument *given = self->arguments;
    if (given[POINTWISE_ERROR].set && (given[RELATIVE_ERROR].set || given[ABSOLUTE_ERROR].set))
        refuse(self, POINTWISE_ERROR,
               "give pointwise_error or another bound, not both; an override can drop one, as in "
               "relative_error=null");
    if (given[POINTWISE_ERROR].set && given[NORM].integer == NORM_RMS)
        refuse(self, NORM, "pointwise_error bounds every value, so it takes no norm");
    if (given[POINTWISE_ERROR].real >= 1)
        refuse(self, POINTWISE_ERROR, "pointwise_error must be below 1");
    plan(self, method_of_compress(self));
}

static void plan_refactor(step *self) { plan(self, PROGRESSIVE); }

static void run_compress(step *self)
{
    store(self, method_of_compress(self), (error_norm)self->arguments[NORM].integer);
}
static void run_refactor(step *self) { store(self, PROGRESSIVE, NORM_MAX); }

#define STORING_OPERATION                                                      \
    .values = {{"result", "what retrieve takes", RECORD, HIERARCHY}},          \
    .facts = {{"bytes", "of the hierarchy's datasets"},                        \
              {"ratio", "the field's bytes, as its file had them, over those", \
               .type = FACT_REAL}},                                            \
    .phases = {"range", "redistribute", "encode"}

const operation compress_operation = {
    .name = "compress",
    .help = "Store a field in few bytes, within one bound on its error",
    .keys =
        {
            [FIELD] = {"field", KEY_VALUE, "the field", .kinds = DENSE, .streams = true},
            ERROR_KEYS(RELATIVE_ERROR, "the bound"),
            [NORM] = {"norm", KEY_CHOICE, "bound every error, or their root mean square", "max",
                      .choices = norm_names},
            [POINTWISE_ERROR] = {"pointwise_error", KEY_REAL,
                                 "the bound, as a fraction of each value's own magnitude",
                                 .optional = true, .greatest = 1},
            [KEEP_ZEROS] = {"keep_zeros", KEY_BOOLEAN,
                            "zeros come back as zeros, and nothing else does", "false"},
        },
    .plan = plan_compress,
    .run = run_compress,
    STORING_OPERATION,
};

const operation refactor_operation = {
    .name = "refactor",
    .help = "Store a field once, to be retrieved in part at any error or on a coarser grid",
    .keys =
        {
            [FIELD] = {"field", KEY_VALUE, "the field", .kinds = DENSE, .streams = true},
            ERROR_KEYS(RELATIVE_ERROR, "the finest error kept"),
        },
    .plan = plan_refactor,
    .run = run_refactor,
    STORING_OPERATION,
};
