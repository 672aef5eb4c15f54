#include "io/text_file.h"

#include "core/shape.h"
#include "ranks/comm.h"
#include "ranks/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Keeps the unfinished last line, and reads on. A newline follows the file's last byte. */
static bool refill(text_file *text)
{
    const int64_t kept = text->filled - text->whole;
    memmove(text->window, text->window + text->whole, kept);
    text->offset += text->whole;
    const int64_t got =
        stream_read(&text->bytes, text->offset + kept, text->window + kept, LONGEST_LINE - kept);
    if (failed()) return text->whole = 0;

    text->filled = kept + got;
    const bool is_last = text->filled > 0 && text->filled < LONGEST_LINE;
    text->lacks_line_end = is_last && !ends_line(text->window[text->filled - 1]);
    if (is_last) text->window[text->filled++] = '\n';
    text->whole = text->filled;
    while (text->whole > 0 && !ends_line(text->window[text->whole - 1])) text->whole--;
    text->line = text->cursor = text->window;
    if (text->filled && !text->whole)
        return refuse_line(text, text->offset, "a line is longer than the limit of %s",
                           bytes_text(LONGEST_LINE).text);
    return text->whole > 0;
}

bool text_file_open(text_file *text, const input_file *file)
{
    *text = (text_file){.stop = INT64_MAX};
    text->window = allocate(LONGEST_LINE + 2, 1);
    if (!text->window || !stream_open(&text->bytes, &file->place)) return false;
    text_file_select(text, 0, INT64_MAX);
    return !failed();
}

void text_file_free(text_file *text)
{
    stream_free(&text->bytes);
    release(text->window);
    *text = (text_file){0};
}

void text_file_select(text_file *text, int64_t from, int64_t to)
{
    /* The byte before `from` belongs to the previous line, whose rest is then skipped. */
    text->offset = greatest(from - 1, 0);
    text->filled = text->whole = 0;
    text->stop = to;
    if (!refill(text) || from > 0) return;
    if (text->whole >= 3 && memcmp(text->window, "\xEF\xBB\xBF", 3) == 0) text->line += 3;
    text->cursor = NULL;
}

void text_file_share(text_file *text, int64_t from)
{
    if (comm_size() == 1) {
        text_file_select(text, from, INT64_MAX);
        return;
    }
    const range own = own_share(greatest(stream_finish(&text->bytes) - from, 0));
    text_file_select(text, from + own.first, from + own.first + own.count);
}

bool next_line(text_file *text)
{
    if (!text->whole) return false;
    const char *at = text->line;
    if (text->cursor) {
        for (at = text->cursor; !ends_line(*at);) at++;
        at++;
    }
    for (;; at++) {
        if (at == text->window + text->whole) {
            if (!refill(text)) return text->whole = 0;
            at = text->window;
        }
        text->line = at;
        text->cursor = at = skip_blanks(at);
        if (line_offset(text) >= text->stop) return text->whole = 0;
        if (!ends_line(*at)) return true;
    }
}

phrase current_word(const text_file *text)
{
    enum { LONGEST_WORD = 40 };
    phrase word = {0};
    for (int i = 0; i < LONGEST_WORD; i++) {
        const char c = text->cursor[i];
        if (is_blank(c) || ends_line(c)) break;
        phrase_add(&word, (uint8_t)c < ' ' || (uint8_t)c > '~' ? "\\x%02x" : "%c", (uint8_t)c);
    }
    return word;
}

static bool take_word(text_file *text, const char *end, const char *what)
{
    if (end && (is_blank(*end) || ends_line(*end))) {
        note_number_end(text, end);
        text->cursor = skip_blanks(end);
        return true;
    }
    if (ends_line(*text->cursor))
        return refuse_line(text, line_offset(text), "the line ends before %s", what);
    const phrase word = current_word(text);
    return refuse_line(text, line_offset(text), "'%s' cannot be read as %s%s", word.text, what,
                       strchr(word.text, ',')
                           ? "; use a decimal point, and spaces in place of commas between numbers"
                           : "");
}

bool read_whole_number(text_file *text, const char *what, int64_t *number)
{
    return take_word(text, scan_integer(text->cursor, number), what);
}

bool read_real_number(text_file *text, double *number)
{
    return take_word(text, scan_real(text->cursor, number), "a float64 value");
}

void warn_if_cut(const input_file *file, const text_file *last)
{
    if (comm_max(last->may_be_cut))
        warn("%s: no line end follows its last number, so that may be cut short; if the file is "
             "whole, add one",
             file->place.file.path);
}

bool check_matrix_sizes(const text_file *text, int64_t m, int64_t n, int64_t entries,
                        bool is_symmetric)
{
    const int64_t at = line_offset(text);
    if (m < 1 || n < 1) return refuse_line(text, at, "a %ld x %ld matrix is empty", m, n);
    if (entries < 0) return refuse_line(text, at, "the number of entries is negative");
    if ((double)greatest(m, n) > MOST_ELEMENTS)
        return refuse_line(text, at, "no memory could hold a %ld x %ld matrix", m, n);
    return !is_symmetric || m == n ||
           refuse_line(text, at, "a symmetric matrix must be square, not %ld x %ld", m, n);
}

int64_t line_offset(const text_file *text) { return text->offset + (text->line - text->window); }

int64_t line_number(const text_file *text, int64_t offset)
{
    SCOPED(stream) bytes = {0};
    char piece[1 << 14], previous = 0;
    int64_t line = 1, got = stream_open(&bytes, &text->bytes.place);
    for (int64_t at = 0; got && at < offset; at += got) {
        got = stream_read(&bytes, at, piece, least(offset - at, sizeof piece));
        for (int64_t i = 0; i < got; previous = piece[i++])
            line += piece[i] == '\r' || (piece[i] == '\n' && previous != '\r');
    }
    return line;
}

bool refuse_line(const text_file *text, int64_t offset, const char *format, ...)
{
    if (failed()) return false;
    char cause[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const stream_place *place = &text->bytes.place;
    const phrase member = *place->member.text ? phrase_of("(%s)", place->member.text) : (phrase){0};
    return fail(BAD_INPUT, "%s%s:%ld: %s", place->file.path, member.text, line_number(text, offset),
                cause);
}
