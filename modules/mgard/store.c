/* The operations `compress` and `refactor`. */
#include "mgard/block_pool.h"
#include "mgard/hierarchy.h"
#include "ranks/log.h"

#include <math.h>

enum { FIELD, RELATIVE_ERROR, ABSOLUTE_ERROR, NORM };

static void plan(step *self, block_method method)
{
    const dense *field = &self->arguments[FIELD].value->dense;
    if (!self->arguments[RELATIVE_ERROR].set && !self->arguments[ABSOLUTE_ERROR].set)
        refuse(self, RELATIVE_ERROR, "the key 'relative_error' or 'absolute_error' is missing");
    refuse_both_errors(self, RELATIVE_ERROR);
    self->values[0]->dense = dense_like(field);
    self->workspace_bytes = gathered_bytes(field, self->ranks);
    set_method(&self->values[0]->record, method);
    plan_pool(self, field, codec_bytes(method, true, field->shape));
}

/* A fill that nobody declared shows as an end of the range that lies far from a sample of the rest,
 * and either repeats or is absurdly far. */
static void look_for_fill(const char *name, const void *data, const dense *field, extremes found)
{
    enum { SAMPLES = 1 << 14, FAR = 3, ABSURD = 1000000 };
    const int64_t count = field->data.count, stride = count / SAMPLES | 1, type = field->type;
    const double fill = fill_or_nan(field);
    double low = INFINITY, high = -INFINITY;
    FOR_EACH_REDUCING(i, count / stride, reduction(min : low) reduction(max : high)) {
        const double x = element_at(data, type, i * stride);
        if (x > found.least && x < found.greatest && x != fill)
            low = x < low ? x : low, high = x > high ? x : high;
    }
    low = -comm_max_real(-low);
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
    const layout *held;
    void *data;
    element_type type;
    range own;           /* this rank's blocks */
    bit_writer *streams; /* [own.count] */
    list entries;        /* block_entry [own.count] */
} encoding_job;

static void encoding_job_free(encoding_job *of)
{
    for (int64_t i = 0; of->streams && i < of->own.count; i++) bit_writer_free(&of->streams[i]);
    release(of->streams);
    list_free(&of->entries);
}

static void encode(void *shared, void *work, const block *which)
{
    const encoding_job *job = shared;
    const int64_t i = which->number - job->own.first;
    ((block_entry *)job->entries.items)[i].head_bytes =
        encode_block(work, &job->how,
                     lattice_of_part(job->held, job->data, job->type, which->nodes, which->axes),
                     which, &job->streams[i]);
}

static bit_writer join_streams(encoding_job *job)
{
    bit_writer payload = {0};
    for (int64_t i = 0; i < job->own.count && !failed(); i++) {
        ((block_entry *)job->entries.items)[i].offset = payload.bytes.count;
        put_bytes(&payload, job->streams[i].bytes.items, job->streams[i].bytes.count);
        bit_writer_free(&job->streams[i]);
    }
    return payload;
}

static void store(step *self, block_method method, error_norm norm)
{
    dense *field = &self->arguments[FIELD].value->dense;
    value *result = self->values[0];
    const void *own = on_device(&field->data, READ);
    const extremes found = find_extremes(own, field->type, field->data.count, fill_or_nan(field));
    look_for_fill(self->arguments[FIELD].text, own, field, found);
    hierarchy_facts facts = {cut_of(field->shape), norm};
    if (found.least <= found.greatest) facts.least = found.least, facts.greatest = found.greatest;
    facts.tolerance = asked_tolerance(&self->arguments[RELATIVE_ERROR], &facts);
    log_line("    values from %.6g to %.6g, and %ld missing or not finite; %s error at most %.6g",
             facts.least, facts.greatest, found.others, norm_names[norm], facts.tolerance);

    timers_enter(&self->context->timers, "redistribute");
    SCOPED(layout) blocks = layout_of_blocks(&facts.cut);
    SCOPED(buffer) spare = {0};
    void *data = on_device(dense_data_in(field, &blocks, &spare), READ);

    timers_enter(&self->context->timers, "encode");
    SCOPED(encoding_job) job = {
        encoding_for(method, norm, facts.tolerance, field->type, fill_or_nan(field), found),
        &blocks, data, field->type, own_share(shape_count(facts.cut.counts))};
    job.streams = allocate_zeroed(job.own.count, sizeof *job.streams);
    list_extend(&job.entries, job.own.count, sizeof(block_entry));
    work_through_blocks(&facts.cut, whole_box(facts.cut.counts),
                        pool_threads(field, codec_bytes(method, true, field->shape)),
                        (block_task){encode, block_codec_free, sizeof(block_codec)}, &job,
                        self->context);
    SCOPED(bit_writer) payload = join_streams(&job);
    result->dense.labels = labels_of_nodes(&field->labels, all_nodes(field->shape));
    if (!all_ok()) return;
    const int64_t bytes = store_hierarchy(result, &facts, method, &job.entries, &payload);
    set_integer(&self->facts, "bytes", bytes);
    set_real(&self->facts, "ratio",
             (dense_share_bytes(&result->dense, 1) +
              (double)coordinate_bytes(&field->labels, field->shape)) /
                 (double)bytes);
    result->is_complete = all_ok();
}

static void plan_compress(step *self) { plan(self, CLOSED_LOOP); }
static void plan_refactor(step *self) { plan(self, PROGRESSIVE); }

static void run_compress(step *self)
{
    store(self, CLOSED_LOOP, (error_norm)self->arguments[NORM].integer);
}
static void run_refactor(step *self) { store(self, PROGRESSIVE, NORM_MAX); }

#define STORING_OPERATION                                                         \
    .values = {{"result", "what retrieve takes", RECORD, HIERARCHY}},             \
    .facts = {{"bytes", "of the hierarchy's datasets"},                           \
              {"ratio", "the bytes of the field and its coordinates, over those", \
               .type = FACT_REAL}},                                               \
    .phases = {"range", "redistribute", "encode"}

const operation compress_operation = {
    .name = "compress",
    .help = "Store a field in few bytes, within one bound on its error",
    .keys =
        {
            [FIELD] = {"field", KEY_VALUE, "the field", .kinds = DENSE},
            ERROR_KEYS(RELATIVE_ERROR, "the bound"),
            [NORM] = {"norm", KEY_CHOICE, "bound every error, or their root mean square", "max",
                      .choices = norm_names},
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
            [FIELD] = {"field", KEY_VALUE, "the field", .kinds = DENSE},
            ERROR_KEYS(RELATIVE_ERROR, "the finest error kept"),
        },
    .plan = plan_refactor,
    .run = run_refactor,
    STORING_OPERATION,
};
