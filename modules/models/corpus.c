#include "models/corpus.h"

#include "core/sort.h"
#include "sparse/operands.h"

#include <math.h>

/* A frequent word is cut, so that no team has much more than another. */
enum { LONGEST_PIECE = 8192 };

void corpus_free(corpus *of)
{
    partition_free(&of->documents);
    partition_free(&of->tokens);
    FREE_BUFFERS(&of->document_starts, &of->by_word, &of->pieces, &of->frequencies);
}

static void require_few(int64_t count, const char *what, const char *advice)
{
    if (count > INT32_MAX)
        fail(BAD_INPUT, "%s more than the limit of 2^31 - 1 tokens%s", what, advice);
}

static buffer lengths_of_rows(step *self, int key, sparse *counts)
{
    const sparse_view rows = sparse_on_host(counts);
    buffer made = buffer_of(rows.rows, sizeof(int64_t));
    int64_t *lengths = on_host(&made, WRITE);
    for (int64_t row = 0; row < rows.rows && !failed(); row++) {
        lengths[row] = 0;
        for (int64_t at = rows.starts[row]; at < rows.starts[row + 1] && !failed(); at++) {
            const double count = rows.values[at];
            if (count >= 0 && count <= INT32_MAX && count == floor(count))
                lengths[row] += (int64_t)count;
            else
                refuse(self, key,
                       "a corpus holds whole counts from 0 to 2^31 - 1, but document %ld has %g of "
                       "word %ld",
                       counts->by_rows.own.first + row, count,
                       counts->by_columns.own.first + rows.indices[at]);
        }
    }
    return made;
}

/* Each token's word, in the order of the documents. */
static buffer spell_out(sparse *counts, int64_t tokens)
{
    const sparse_view rows = sparse_on_host(counts);
    buffer made = buffer_of(tokens, sizeof(int32_t));
    int32_t *next = on_host(&made, WRITE);
    for (int64_t at = 0; !failed() && at < rows.starts[rows.rows]; at++)
        for (int64_t left = (int64_t)rows.values[at]; left; left--)
            *next++ = (int32_t)(counts->by_columns.own.first + rows.indices[at]);
    return made;
}

/* A document goes to the rank in whose even share of the tokens its middle lies. */
static void deal_documents(corpus *to, const int64_t *lengths, int64_t count,
                           const partition *tokens)
{
    SCOPED_MEMORY int64_t(*dealt)[2] = allocate_zeroed(comm_size(), sizeof *dealt);
    if (!all_ok()) return;
    const partition even = even_partition(tokens->total);
    for (int64_t k = 0, first = tokens->own.first; k < count; first += lengths[k++]) {
        const int rank =
            tokens->total ? partition_owner(&even, least(first + lengths[k] / 2, tokens->total - 1))
                          : comm_rank();
        dealt[rank][0]++, dealt[rank][1] += lengths[k];
    }
    comm_sum_elements(dealt, 2L * comm_size(), MPI_INT64_T);
    to->documents = partition_of_counts(dealt[comm_rank()][0]);
    to->tokens = partition_of_counts(dealt[comm_rank()][1]);
}

static void move_between(buffer *elements, const partition *from, const partition *to)
{
    if (comm_size() == 1) return;
    const shape line = shape_of(1, &from->total);
    SCOPED(layout) before = layout_of_ranges(line, from);
    SCOPED(layout) after = layout_of_ranges(line, to);
    buffer moved = buffer_of(to->own.count, elements->size);
    redistribute(&before, on_host(elements, READ), &after, on_host(&moved, WRITE), moved.size);
    buffer_free(elements);
    *elements = moved;
}

static void cut_pieces(corpus *of, const int64_t *counts, const int64_t *earlier)
{
    SCOPED(list) pieces = {0};
    for (int64_t word = 0, first = 0; word < of->words; first += counts[word++]) {
        const int64_t parts = divide_up(counts[word], LONGEST_PIECE);
        for (int64_t k = 0; k < parts; k++) {
            const range own = share_of(counts[word], k, parts);
            LIST_APPEND(&pieces, word_piece, (int32_t)word, (int32_t)(first + own.first),
                        (int32_t)own.count, (int32_t)(earlier[word] + own.first));
        }
    }
    const word_piece *all = pieces.items;
    SCOPED(buffer) keys = buffer_of(pieces.count, sizeof(int64_t));
    SCOPED(buffer) payloads = buffer_of(pieces.count, sizeof(int64_t));
    int64_t *shortfalls = on_host(&keys, WRITE), *order = on_host(&payloads, WRITE);
    for (int64_t k = 0; k < pieces.count && !failed(); k++)
        shortfalls[k] = LONGEST_PIECE - all[k].count, order[k] = k;
    sort_by_key(&keys, &payloads, bit_length(LONGEST_PIECE));
    order = on_host(&payloads, READ);
    of->pieces = buffer_of(pieces.count, sizeof(word_piece));
    word_piece *sorted = on_host(&of->pieces, WRITE);
    for (int64_t k = 0; k < pieces.count && !failed(); k++) sorted[k] = all[order[k]];
}

/* Within a word the tokens keep their order, so that the chain does not depend on the ranks. */
static void sort_by_word(corpus *of, const int32_t *words, const int64_t *lengths)
{
    const int64_t documents = of->documents.own.count, tokens = of->tokens.own.count;
    SCOPED_MEMORY int64_t *counts = allocate_zeroed(of->words, sizeof *counts);
    SCOPED_MEMORY int64_t *earlier = allocate(of->words, sizeof *earlier);
    of->frequencies = buffer_of(of->words, sizeof(int64_t));
    of->document_starts = buffer_of(documents + 1, sizeof(int64_t));
    of->by_word = buffer_of(tokens, sizeof(corpus_token));
    int64_t *frequencies = on_host(&of->frequencies, WRITE),
            *starts = on_host(&of->document_starts, WRITE);
    corpus_token *sorted = on_host(&of->by_word, WRITE);
    if (!all_ok()) return;
    FOR_ALL(word, words, tokens) counts[*word]++;
    for (int64_t word = 0; word < of->words; word++)
        frequencies[word] = earlier[word] = counts[word];
    comm_sum_elements(frequencies, of->words, MPI_INT64_T);
    comm_sums_before(earlier, of->words);
    FOR_ALL(frequency, frequencies, of->words) require_few(*frequency, "a word has", "");
    cut_pieces(of, counts, earlier);
    for (int64_t word = 0, first = 0; word < of->words; word++)
        counts[word] = (first += counts[word]) - counts[word];
    starts[0] = 0;
    for (int64_t document = 0; document < documents; document++) {
        starts[document + 1] = starts[document] + lengths[document];
        for (int64_t place = starts[document]; place < starts[document + 1]; place++)
            sorted[counts[words[place]]++] = (corpus_token){(int32_t)document, (int32_t)place};
    }
}

corpus corpus_of(step *self, int key)
{
    static const char more_ranks[] = "; use more ranks";
    SCOPED(sparse) spare = {0};
    sparse *counts = sparse_operand(self->arguments[key].value, &spare);
    corpus made = {counts->columns};
    SCOPED(buffer) lengths = lengths_of_rows(self, key, counts);
    int64_t own = 0;
    FOR_ALL(length, (const int64_t *)on_host(&lengths, READ), failed() ? 0 : lengths.count)
        own += *length;
    require_few(greatest(own, lengths.count), "a rank would hold", more_ranks);
    SCOPED(partition) tokens = partition_of_counts(own);
    if (!all_ok()) return made;
    SCOPED(buffer) words = spell_out(counts, own);
    deal_documents(&made, on_host(&lengths, READ), lengths.count, &tokens);
    require_few(greatest(made.tokens.own.count, made.documents.own.count), "a rank would hold",
                more_ranks);
    if (all_ok()) move_between(&lengths, &counts->by_rows, &made.documents);
    if (all_ok()) move_between(&words, &tokens, &made.tokens);
    if (all_ok()) sort_by_word(&made, on_host(&words, READ), on_host(&lengths, READ));
    return made;
}
