#include "monte_carlo/averages.h"

#include <math.h>

static double mean_of_chain(const fluid_model *model, const chain_state *state, int quantity)
{
    double sum = 0;
    for (int64_t block = 0; block < block_count(model); block++)
        sum += state->sums[block][quantity];
    return sum / (double)model->moves;
}

static double variance_from_blocks(const fluid_model *model, const chain_state *state, int quantity)
{
    const int64_t blocks = block_count(model);
    const double mean = mean_of_chain(model, state, quantity);
    double squares = 0;
    for (int64_t block = 0; block < blocks; block++)
        squares +=
            pow(state->sums[block][quantity] / (double)share_of(model->moves, block, blocks).count -
                    mean,
                2);
    return blocks > 1 ? squares / (double)(blocks * (blocks - 1)) : NAN;
}

average average_of(const fluid_model *model, const chain_state *states, int quantity)
{
    const double chains = (double)model->chains;
    double mean = 0, within = 0, between = 0;
    FOR_ALL(one, states, model->chains) {
        mean += mean_of_chain(model, one, quantity) / chains;
        within += variance_from_blocks(model, one, quantity) / chains;
    }
    if (model->chains == 1) return (average){mean, sqrt(within)};
    FOR_ALL(one, states, model->chains)
        between += pow(mean_of_chain(model, one, quantity) - mean, 2) / (chains - 1);
    return (average){mean, sqrt(between / chains), within > 0 ? between / within : 0};
}
