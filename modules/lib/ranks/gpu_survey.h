/* The GPUs that the driver offers. A child process asks, so that the driver has not yet started in
 * this one and can still be told to show fewer. */
#pragma once

#include "core/text.h"

enum { MOST_GPUS = 64 };

typedef struct {
    int count, usable_count;
    int usable[MOST_GPUS]; /* the ordinals of those that can run this build */
    phrase obstacle;       /* why a GPU, or the driver, cannot be used */
} gpu_survey;

/* With `wants_free_one`, cards that another process holds in exclusive mode are not usable. */
gpu_survey survey_gpus(bool wants_free_one);

/* The environment variable that limits what this build's driver shows; NULL if it has no driver. */
const char *gpu_visibility_variable(void);
