/* The operations `compress` and `refactor`. */
#include "core/log.h"
#include "mgard/hierarchy.h"

#include <math.h>

enum { FIELD, RELATIVE_ERROR, ABSOLUTE_ERROR, NORM };
enum { PHASE_RANGE, PHASE_REDISTRIBUTE, PHASE_ENCODE };

static void plan(step *self)
{
    const dense *field = &self->arguments[FIELD].value->dense;
    if (!self->arguments[RELATIVE_ERROR].set && !self->arguments[ABSOLUTE_ERROR].set)
        refuse(self, RELATIVE_ERROR, "the key 'relative_error' or 'absolute_error' is missing");
    refuse_both_errors(self, RELATIVE_ERROR);
    self->values[0]->dense = dense_like(field);
    self->workspace_bytes =
        32.0 * (double)largest_block(field->shape) + gathered_bytes(field, self->ranks);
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

    timers_enter(&self->context->timers, PHASE_REDISTRIBUTE);
    SCOPED(layout) blocks = layout_of_blocks(&facts.cut);
    SCOPED(buffer) spare = {0};
    void *data = on_device(dense_data_in(field, &blocks, &spare), READ);

    timers_enter(&self->context->timers, PHASE_ENCODE);
    const encoding how = encoding_for(method, norm, facts.tolerance, field, found);
    SCOPED(block_codec) work = {0};
    SCOPED(list) entries = {0};
    SCOPED(bit_writer) payload = {0};
    for (block_walk walk = walk_blocks(&facts.cut, whole_box(facts.cut.counts), self->context);
         next_block(&walk);) {
        const block *which = &walk.block;
        const int64_t offset = payload.bytes.count;
        const int64_t head = encode_block(
            &work, &how, lattice_of_part(&blocks, data, field->type, which->nodes, which->axes),
            which, &payload);
        LIST_APPEND(&entries, block_entry, offset, head);
    }
    result->dense.labels = labels_of_nodes(&field->labels, all_nodes(field->shape));
    if (!all_ok()) return;
    const int64_t bytes = store_hierarchy(
        result, &facts, method == PROGRESSIVE ? "refactor" : "compress", &entries, &payload);
    set_integer(&self->facts, "bytes", bytes);
    set_real(&self->facts, "ratio",
             (dense_share_bytes(&result->dense, 1) +
              (double)coordinate_bytes(&field->labels, field->shape)) /
                 (double)bytes);
    result->is_complete = all_ok();
}

static void run_compress(step *self)
{
    store(self, CLOSED_LOOP, (error_norm)self->arguments[NORM].integer);
}
static void run_refactor(step *self) { store(self, PROGRESSIVE, NORM_MAX); }

#define STORING_OPERATION                                                           \
    .values = {{"result", "what retrieve takes", HIERARCHY}},                       \
    .facts = {{"bytes", "of the hierarchy's datasets"},                             \
              {"ratio", "the bytes of the field and its coordinates, over those"}}, \
    .phases = {[PHASE_RANGE] = "range",                                             \
               [PHASE_REDISTRIBUTE] = "redistribute",                               \
               [PHASE_ENCODE] = "encode"},                                          \
    .plan = plan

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
    .run = run_refactor,
    STORING_OPERATION,
};
