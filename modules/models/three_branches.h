/* EZLDA's draw of a token's topic, in proportion to (D[d, k] + alpha) phi[v, k]. With k1 the word's
 * likeliest topic, that weight falls into three branches:
 *
 *     M = (D[d, k1] + alpha) phi[k1]      S = sum D[d, k] phi[k]      Q = alpha sum phi[k]
 *
 * where the sums leave out k1. If the draw lies in M even for an upper bound on S, then S is
 * skipped.
 */
#pragma once

#include "models/document_rows.h"
#include "models/lanes.h"

/* phi[v, k] is W[v, k] inverses[k] + bases[k], of which the words share the second part. */
typedef struct {
    const float *inverses, *bases;
    const double *base_ends; /* their running totals */
    const int32_t *leaders;  /* the three topics with the greatest bases, as far as there are any */
    int64_t topics;
    double alpha;
} shared_weights;

/* What a team works out once for a word. */
typedef struct {
    float
        *phi; /* [topics, and 0 up to a dense row's end], with 0 at k1; between words, the bases */
    double *ends;          /* [cells]: running totals of the word's own part of Q, without alpha */
    const int32_t *listed; /* each cell's topic; NULL if the row is dense */
    int32_t cells, best[3];
    float greatest[3];
    double own_part, q;
} word_weights;

ELEMENTARY void consider_topic(word_weights *of, int32_t topic)
{
    float weight = of->phi[topic];
    if (weight <= of->greatest[2] || topic == of->best[0] || topic == of->best[1]) return;
#pragma unroll
    for (int place = 0; place < 3; place++) {
        if (weight <= of->greatest[place]) continue;
        const float lesser = of->greatest[place];
        const int32_t displaced = of->best[place];
        of->greatest[place] = weight, of->best[place] = topic;
        weight = lesser, topic = displaced;
    }
}

/* From the word's row of W, or else of a fixed phi. A list of topics costs only its own length. */
ELEMENTARY word_weights weigh_word(const shared_weights *all, const int32_t *row, int32_t cells,
                                   const float *fixed, float *phi, double *ends)
{
    word_weights made = {phi,   ends,         cells < all->topics ? row : NULL,
                         cells, {-1, -1, -1}, {-1, -1, -1}};
    for (int32_t i = 0; i < cells; i++)
        if (made.listed)
            phi[row[i]] += all->inverses[row[i]];
        else
            phi[i] = fixed ? fixed[i] : (float)row[i] * all->inverses[i] + all->bases[i];
    for (int32_t i = 0; i < cells; i++) consider_topic(&made, made.listed ? row[i] : i);
    for (int i = 0; i < least(all->topics, 3); i++) consider_topic(&made, all->leaders[i]);
#pragma unroll
    for (int place = 1; place < 3; place++)
        made.greatest[place] = made.greatest[place] < 0 ? 0 : made.greatest[place];
    made.best[1] = (int32_t)greatest(made.best[1], 0); /* a lone topic has no second */
    phi[made.best[0]] = 0;
    double total = 0;
    for (int32_t i = 0; i < cells; i++)
        ends[i] = total += !made.listed             ? phi[i]
                           : row[i] == made.best[0] ? 0
                                                    : all->inverses[row[i]];
    made.own_part = total;
    made.q =
        all->alpha *
        (total + (made.listed ? all->base_ends[all->topics - 1] - all->bases[made.best[0]] : 0));
    return made;
}

/* The first that ends beyond x, or else the last. */
ELEMENTARY int32_t first_beyond(const double *ends, int32_t count, double x)
{
    int32_t low = 0;
    for (; count > 1; count -= count / 2) low += ends[low + count / 2 - 1] <= x ? count / 2 : 0;
    return low;
}

ELEMENTARY int32_t topic_in_q(const shared_weights *all, const word_weights *word, double x)
{
    if (!word->listed) return first_beyond(word->ends, word->cells, x);
    if (x < word->own_part) return word->listed[first_beyond(word->ends, word->cells, x)];
    x -= word->own_part;
    const float left_out = all->bases[word->best[0]];
    return first_beyond(all->base_ends, (int32_t)all->topics,
                        x < all->base_ends[word->best[0]] - left_out ? x : x + left_out);
}

/* A token on its way to a topic. */
typedef struct {
    cell_weights ends; /* of its row's columns, the last of which is S */
    row_cells row;
    double m, x; /* x is uniform in [0, 1), and then its place within a branch */
    int32_t length, topic;
} token_draw;

/* Leaves M, and returns a bound on S: c2 phi[k2], and all else at the third greatest phi. */
ELEMENTARY double weigh_first_branch(const shared_weights *all, const word_weights *word,
                                     token_draw *token)
{
    int32_t counts[2];
    count_in_row(token->row, word->best[0], word->best[1], counts);
    token->m = (counts[0] + all->alpha) * word->greatest[0];
    return (double)counts[1] * word->greatest[1] +
           (double)(token->length - counts[0] - counts[1]) * word->greatest[2];
}

ELEMENTARY double token_likelihood(const shared_weights *all, const word_weights *word,
                                   token_draw *token)
{
    weigh_first_branch(all, word, token);
    weigh_columns(token->row, word->phi, &token->ends);
    return (token->m + token->ends[CELLS_AT_ONCE - 1] + word->q) /
           (token->length + (double)all->topics * all->alpha);
}

/* Returns how many of a word's tokens were skipped. The same x serves after a failed test, since a
 * fresh one would favour k1. */
ELEMENTARY int32_t draw_topics(const shared_weights *all, const word_weights *word,
                               token_draw *tokens, int32_t count)
{
    enum { ROWS_AHEAD = 4 };
    uint8_t undecided[TOKENS_AT_ONCE], in_s[TOKENS_AT_ONCE], in_q[TOKENS_AT_ONCE];
    int32_t undecided_count = 0, s_count = 0, q_count = 0;
    double bound = 0;
    for (int32_t i = 0; i < count; i++) {
        token_draw *token = tokens + i;
        if (i + ROWS_AHEAD < count) fetch_row(token[ROWS_AHEAD].row);
        if (i && is_same_sparse_row(token->row, token[-1].row))
            token->m = token[-1].m;
        else
            bound = weigh_first_branch(all, word, token);
        token->topic = word->best[0];
        undecided[undecided_count] = (uint8_t)i;
        undecided_count += token->x * (token->m + bound + word->q) >= token->m;
    }
    for (int32_t i = 0; i < undecided_count; i++) {
        token_draw *token = tokens + undecided[i];
        if (i && is_same_sparse_row(token->row, tokens[undecided[i - 1]].row))
            token->ends = tokens[undecided[i - 1]].ends;
        else
            weigh_columns(token->row, word->phi, &token->ends);
        const double s = token->ends[CELLS_AT_ONCE - 1];
        token->x = token->x * (token->m + s + word->q) - token->m;
        in_s[s_count] = in_q[q_count] = undecided[i];
        s_count += (token->x >= 0) & (token->x < s);
        q_count += token->x >= s;
    }
    for (int32_t i = 0; i < s_count; i++) {
        token_draw *token = tokens + in_s[i];
        token->topic = (int32_t)least(
            topic_in_row(token->row, word->phi, &token->ends, (float)token->x), all->topics - 1);
    }
    for (int32_t i = 0; i < q_count; i++) {
        token_draw *token = tokens + in_q[i];
        token->topic =
            topic_in_q(all, word, (token->x - token->ends[CELLS_AT_ONCE - 1]) / all->alpha);
    }
    return count - undecided_count;
}
