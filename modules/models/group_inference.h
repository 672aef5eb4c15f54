/* Logistic LDA's inference within groups, and the gradient that it leads to. With s = softmax(z), a
 * round is b = digamma(alpha + sum p + lambda q) and p = softmax(z + b), where q is the label. */
#pragma once

#include "network/float_rows.h"
#include "network/losses.h"

/* Some of a group's items, which follow each other in a batch. */
typedef struct {
    int32_t first, count, group, label;
} group_run;

/* All is on the device. */
typedef struct {
    int64_t items, run_count, topics;
    const group_run *runs;
    const int32_t *run_of_item;
    const int64_t *others; /* optional, [groups][topics]: sum p of the items beyond the batch, in
                              SHARE_UNITs */
} item_batch;

#define SHARE_UNIT 0x1p-30

typedef struct {
    double alpha, label_weight;
    output_room network; /* with s */
    buffer p;            /* as s */
    buffer sums;         /* double [runs][row_stride] */
    buffer factors, partial, pulls;
} inference;

void inference_free(inference *of);

/* From p = s. It shifts each row of the logits to a greatest of 0. */
void infer_topics(inference *of, item_batch batch, float *logits, int rounds);

/* Leaves sum p in `sums`. */
void sum_runs(inference *of, item_batch batch);

/* Of this rank's s, on the host. */
void sum_columns(inference *of, item_batch batch, double *totals);

/* The target is t = p + (s + 1e-6) pulls[k], which is on the host and as long as a row of s. The
 * logits become their gradient of the cross-entropy, over so many items. Returns this rank's sum of
 * that loss. */
double logit_gradient(inference *of, item_batch batch, float *logits, const float *pulls,
                      int64_t all_items);
