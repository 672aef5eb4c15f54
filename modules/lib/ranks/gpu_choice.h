/* LLVM's offload runtime opens every GPU that it sees, before main(). That takes memory on each
 * card, and in exclusive mode the whole card. So a rank first hides all but its own. */
#pragma once

#include "ranks/gpu_survey.h"

/* For BEFORE_OFFLOAD_RUNTIME. */
void hide_other_gpus(void);
void hide_all_gpus(void);

typedef struct {
    gpu_survey survey; /* empty if none was made */
    int ordinal;       /* of the one GPU that was left visible, or -1 */
} gpu_choice;

const gpu_choice *chosen_gpu(void);
