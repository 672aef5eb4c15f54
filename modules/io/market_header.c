#include "io/market_header.h"

#include "core/shape.h"

#include <string.h>
#include <strings.h>

bool finish_market_line(text_file *text)
{
    return ends_line(*text->cursor) || *text->cursor == '%' ||
           refuse_line(text, line_offset(text),
                       "'%s' is one word more than the banner allows on this line",
                       current_word(text).text);
}

/* Takes the word at the cursor if it is the one given. */
static bool word_is(text_file *text, const char *word)
{
    if (strcasecmp(current_word(text).text, word) != 0) return false;
    text->cursor = skip_blanks(text->cursor + strlen(word));
    return true;
}

static bool refuse_banner(text_file *text, const char *expected)
{
    return refuse_line(text, line_offset(text), "the Matrix Market banner has '%s' in place of %s",
                       current_word(text).text, expected);
}

static bool read_banner(text_file *text, market_header *header)
{
    if (!next_line(text)) return fail(BAD_INPUT, "the file is empty");
    while (*text->cursor == '%') text->cursor = skip_blanks(text->cursor + 1);
    if (!word_is(text, "MatrixMarket"))
        return refuse_line(text, line_offset(text),
                           "a Matrix Market file starts with a banner such as "
                           "'%%%%MatrixMarket matrix coordinate real general'");
    header->is_vector = word_is(text, "vector");
    if (!header->is_vector && !word_is(text, "matrix"))
        return refuse_banner(text, "'matrix' or 'vector'");

    header->is_array = word_is(text, "array");
    if (!header->is_array && !word_is(text, "coordinate"))
        return refuse_banner(text, "'coordinate' or 'array'");

    if (word_is(text, "complex"))
        return refuse_line(text, line_offset(text), "complex matrices are not supported");
    header->is_pattern = !header->is_array && word_is(text, "pattern");
    header->lacks_field = !header->is_pattern && !word_is(text, "real") &&
                          !word_is(text, "double") && !word_is(text, "integer") &&
                          !word_is(text, "unsigned-integer");

    if (word_is(text, "symmetric") || word_is(text, "hermitian"))
        header->symmetry = SYMMETRIC;
    else if (word_is(text, "skew-symmetric"))
        header->symmetry = SKEW_SYMMETRIC;
    else if (!word_is(text, "general") && !(header->is_vector && ends_line(*text->cursor)))
        return refuse_banner(text, header->lacks_field
                                       ? "'real', 'integer' or 'pattern'"
                                       : "'general', 'symmetric' or 'skew-symmetric'");
    return true;
}

bool read_market_header(text_file *text, market_header *header)
{
    *header = (market_header){0};
    if (!read_banner(text, header)) return false;
    const int64_t banner = line_offset(text);
    if (!next_market_line(text))
        return refuse_line(text, banner, "the file ends before the line of sizes");
    const int64_t at = header->size_line = line_offset(text);
    header->columns = 1;
    if (!read_whole_number(text, "the number of rows", &header->rows) ||
        !(header->is_vector ||
          read_whole_number(text, "the number of columns", &header->columns)) ||
        !(header->is_array || read_whole_number(text, "the number of entries", &header->entries)) ||
        !finish_market_line(text))
        return false;

    const int64_t m = header->rows, n = header->columns;
    if (!check_matrix_sizes(text, m, n, header->entries, header->symmetry != GENERAL)) return false;
    if (header->is_array && (double)m * (double)n > MOST_ELEMENTS)
        return refuse_line(text, at, "no memory could hold a %ld x %ld array", m, n);
    if (header->is_array)
        header->entries = header->symmetry == GENERAL     ? m * n
                          : header->symmetry == SYMMETRIC ? n * (n + 1) / 2
                                                          : n * (n - 1) / 2;
    return true;
}
