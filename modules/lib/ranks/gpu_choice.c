#include "ranks/gpu_choice.h"

#include "ranks/launcher.h"

#include <stdlib.h>
#include <string.h>

static gpu_choice choice = {.ordinal = -1};

const gpu_choice *chosen_gpu(void) { return &choice; }

/* An ordinal counts within the list that the variable already holds, of numbers or UUIDs. */
static phrase name_of_gpu(const char *visible, int ordinal)
{
    if (!visible) return phrase_of("%d", ordinal);
    for (; ordinal > 0 && strchr(visible, ','); ordinal--) visible = strchr(visible, ',') + 1;
    return phrase_of("%.*s", (int)strcspn(visible, ","), visible);
}

void hide_other_gpus(void)
{
    const char *variable = gpu_visibility_variable();
    if (!variable) return;
    const int node_rank = is_launched() ? launcher_node_rank() : 0;
    choice.survey = survey_gpus(!is_launched());
    if (node_rank < 0 || choice.survey.count < 2 || !choice.survey.usable_count) return;
    choice.ordinal = choice.survey.usable[node_rank % choice.survey.usable_count];
    setenv(variable, name_of_gpu(getenv(variable), choice.ordinal).text, true);

    /* rocBLAS would look for these numbers within what is left. */
    static const char *const of_hip[] = {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES",
                                         "GPU_DEVICE_ORDINAL"};
    for (int i = 0; i < COUNT_OF(of_hip); i++)
        if (strcmp(of_hip[i], variable) != 0) unsetenv(of_hip[i]);
}

void hide_all_gpus(void)
{
    if (gpu_visibility_variable()) setenv(gpu_visibility_variable(), "", true);
}
