/* The operation `predict`. */
#include "models/model.h"

#include <string.h>

extern const predictor lda_predictor, logistic_lda_predictor, gnn_predictor, mlp_predictor;

static const predictor *predictor_for(step *self)
{
    static const predictor *const all[] = {&lda_predictor, &logistic_lda_predictor, &gnn_predictor,
                                           &mlp_predictor};
    const record *model = &self->arguments[PREDICT_MODEL].value->record;
    const char *maker = find_attribute(&model->scalars, MODEL_MAKER, ATTRIBUTE_TEXT);
    FOR_ALL(one, all, maker ? COUNT_OF(all) : 0)
        if (strcmp((*one)->maker, maker) == 0) return *one;
    if (maker)
        refuse(self, PREDICT_MODEL, "this release has no operation '%.60s' that makes models",
               maker);
    else
        refuse(self, PREDICT_MODEL, "the model has no attribute '%s'", MODEL_MAKER);
    return NULL;
}

static void plan(step *self)
{
    const predictor *with = predictor_for(self);
    if (!with) return;
    if (self->arguments[PREDICT_GROUPS].set && !with->takes_groups)
        refuse(self, PREDICT_GROUPS, "a model of %s takes no groups", with->maker);
    else if (self->arguments[PREDICT_GRAPH].set && !with->takes_graph)
        refuse(self, PREDICT_GRAPH, "a model of %s takes no graph", with->maker);
    else
        with->plan(self, &self->arguments[PREDICT_MODEL].value->record);
}

static void run(step *self)
{
    const predictor *with = predictor_for(self);
    if (with) with->run(self, &self->arguments[PREDICT_MODEL].value->record);
    complete_values(self);
}

const operation predict_operation = {
    .name = "predict",
    .help = "Apply a model to new items",
    .labels_its_results = true,
    .keys =
        {
            [PREDICT_MODEL] = {"model", KEY_VALUE, "a step's model, or one that was read",
                               .kinds = RECORD, .record_type = MODEL_RECORD},
            [PREDICT_FEATURES] = {"features", KEY_VALUE, "items by numbers; for lda, a corpus",
                                  .kinds = DENSE | SPARSE},
            [PREDICT_GROUPS] = {"groups", KEY_VALUE,
                                "for logistic_lda, an int64 an item; by default each is alone",
                                .optional = true, .kinds = DENSE},
            [PREDICT_GRAPH] = {"graph", KEY_VALUE, "for gnn, the nodes' graph", .optional = true,
                               .kinds = DENSE | SPARSE},
        },
    .values = {{"result", "as the training step's; for lda, as its documents", DENSE}},
    .facts = {{"resumed_from", "for lda, the sweeps that an earlier run had taken"}},
    .phases = {"predict"},
    .plan = plan,
    .run = run,
};
