#include "models/topic_words.h"

#include "ranks/log.h"

#include <string.h>

enum { WORDS_A_TOPIC = 10, MOST_LOGGED = 100 };

/* Returns how many; of equal ones, the earlier comes first. */
static int find_likeliest(const double *row, int64_t words, int64_t *best)
{
    int count = 0;
    for (int64_t word = 0; word < words; word++) {
        if (count == WORDS_A_TOPIC && row[word] <= row[best[count - 1]]) continue;
        int place = count < WORDS_A_TOPIC ? count++ : count - 1;
        for (; place && row[best[place - 1]] < row[word]; place--) best[place] = best[place - 1];
        best[place] = word;
    }
    return count;
}

/* This rank's topics' texts, each with a 0 after it. */
static list own_texts(dense *phi, dense *letters)
{
    SCOPED(layout) everywhere = layout_of_copies(letters->shape);
    SCOPED(buffer) room = {0};
    const char *spelt = on_host(dense_data_in(letters, &everywhere, &room), READ);
    const double *rows = on_host(&phi->data, READ);
    const int64_t words = phi->shape.sizes[1], longest = letters->shape.sizes[1];
    list made = {0};
    for (int64_t first = 0; first < phi->data.count && !failed(); first += words) {
        int64_t best[WORDS_A_TOPIC];
        const int count = find_likeliest(rows + first, words, best);
        for (int k = 0; k < count; k++) {
            append_text(&made, spelt + best[k] * longest,
                        strnlen(spelt + best[k] * longest, longest));
            append_text(&made, k + 1 < count ? " " : "", 1);
        }
    }
    return made;
}

void name_topics(dense *phi, record *vocabulary, record *texts)
{
    SCOPED(list) own = own_texts(phi, record_array(vocabulary, TEXTS_LETTERS));
    SCOPED(list) all = comm_gather_lists(&own, 1);
    const int64_t topics = phi->shape.sizes[0];
    SCOPED_MEMORY const char **lines = (const char **)allocate(topics, sizeof(char *));
    const char *next = all.items;
    for (int64_t k = 0; k < topics && !failed(); next += strlen(next) + 1, k++) {
        lines[k] = next;
        if (k < MOST_LOGGED) log_line("    topic %ld: %s", k, next);
    }
    if (topics > MOST_LOGGED) log_line("    and %ld more, in top_words", topics - MOST_LOGGED);
    if (!failed()) record_add_texts(texts, lines, topics);
}
