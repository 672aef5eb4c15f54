/* Reads a text file, plain or compressed, a line at a time. Lines end with LF, CRLF or CR. */
#pragma once

#include "io/input_file.h"

enum { LONGEST_LINE = 1 << 20 };

typedef struct {
    stream bytes;
    char *window;        /* [LONGEST_LINE + 2], a piece of the file */
    int64_t offset;      /* of the window within the file */
    int64_t filled;      /* bytes in the window */
    int64_t whole;       /* of which these are whole lines */
    const char *line;    /* the start of the current line */
    const char *cursor;  /* within it, or at its end; the caller moves it */
    bool lacks_line_end; /* the file ends with the window, and within a line */
    bool may_be_cut;     /* a number was read that ran up to that end */
    int64_t stop;        /* lines that start here or later are someone else's */
} text_file;

bool text_file_open(text_file *text, const input_file *file);
void text_file_free(text_file *text);

/* Limits reading to the lines that start in [from, to). */
void text_file_select(text_file *text, int64_t from, int64_t to);

/* The same for this rank's even share of the bytes from an offset on. */
void text_file_share(text_file *text, int64_t from);

/* Moves the cursor to the first word of the next line that has one. False at the end. */
bool next_line(text_file *text);

static inline bool ends_line(char c) { return c == '\n' || c == '\r'; }
static inline bool is_blank(char c) { return c == ' ' || c == '\t'; }

static inline const char *skip_blanks(const char *at)
{
    while (is_blank(*at)) at++;
    return at;
}

/* The word at the cursor, cut short if it is long. */
phrase current_word(const text_file *text);

/* Each reads one word at the cursor, or refuses the line. */
bool read_whole_number(text_file *text, const char *what, int64_t *number);
bool read_real_number(text_file *text, double *number);

/* For each number of the matrix, or each line's last, with where it ends. */
static inline void note_number_end(text_file *text, const char *end)
{
    text->may_be_cut |= text->lacks_line_end && end == text->window + text->filled - 1;
}

/* Collective. A file that was cut within its last number is still well formed. */
void warn_if_cut(const input_file *file, const text_file *last);

/* Refuses the current line if it declares a matrix that cannot be. */
bool check_matrix_sizes(const text_file *text, int64_t m, int64_t n, int64_t entries,
                        bool is_symmetric);

/* Where the current line starts within the file. */
int64_t line_offset(const text_file *text);

/* The number of the line at an offset. It reads the file again, so keep it for messages. */
int64_t line_number(const text_file *text, int64_t offset);

/* Fails with exit code 2 and "path:line: ...". */
bool refuse_line(const text_file *text, int64_t offset, const char *format, ...) PRINTF_LIKE(3);
