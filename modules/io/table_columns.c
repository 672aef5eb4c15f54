#include "io/table_columns.h"

#include <string.h>
#include <strings.h>

static int64_t column_named(const table_layout *in, const char *word,
                            int (*compare)(const char *, const char *))
{
    int64_t found = NOT_CHOSEN;
    FOR_ITEMS(const column_name, name, &in->names) {
        if (compare(name->text, word) != 0) continue;
        if (found != NOT_CHOSEN && found != name->column)
            fail(BAD_INPUT, "both column %ld and column %ld are called '%s'; give one's number",
                 found, name->column, word);
        found = name->column;
    }
    return found;
}

/* A number that is no column's may be a name. */
static int64_t column_of(const table_layout *in, const char *word)
{
    int64_t found = NOT_CHOSEN;
    const char *end = scan_integer(word, &found);
    if (end && !*end && found >= 0 && found < in->width) return found;
    found = column_named(in, word, strcmp);
    return found != NOT_CHOSEN ? found : column_named(in, word, strcasecmp);
}

static int64_t needed_column(const table_layout *in, const char *word)
{
    const int64_t found = column_of(in, word);
    if (found != NOT_CHOSEN) return found;
    suggestion search = {.word = word};
    FOR_ITEMS(const column_name, name, &in->names) suggestion_consider(&search, name->text);
    return fail(BAD_INPUT, "there is no column '%s' among its %ld, which count from 0 (%s)", word,
                in->width,
                in->names.count ? suggestion_text(&search).text
                                : "no header was found; 'header: true' takes the first line");
}

static void choose(const table_layout *from, const char *word, column_choice *to)
{
    const char *dots = column_of(from, word) == NOT_CHOSEN ? strstr(word, "..") : NULL;
    const int64_t first = needed_column(
                      from, dots ? phrase_of("%.*s", (int)(dots - word), word).text : word),
                  last = dots ? needed_column(from, dots + 2) : first;
    if (last < first) fail(BAD_INPUT, "the columns '%s' run backwards", word);
    for (int64_t k = first; k <= last && !failed(); k++) {
        if (to->places[k] != NOT_CHOSEN)
            fail(BAD_INPUT, "'columns' has column %s twice", column_text(from, k).text);
        to->places[k] = to->count++;
    }
}

bool choose_columns(const table_request *request, const table_layout *from, column_choice *made)
{
    *made = (column_choice){request->columns ? 0 : from->width,
                            allocate(from->width, sizeof *made->places)};
    for (int64_t k = 0; made->places && k < from->width; k++)
        made->places[k] = request->columns ? NOT_CHOSEN : k;
    for (int i = 0; i < request->column_count && !failed(); i++)
        choose(from, request->columns[i], made);
    for (int64_t k = 0; k < from->width && !failed(); k++) {
        if (made->places[k] == NOT_CHOSEN || !(from->holds_text[k] || request->is_text)) continue;
        made->is_text = true;
        if (request->is_edge_list)
            fail(BAD_INPUT, "column %s holds text, but an edge list's ids and weights are numbers",
                 column_text(from, k).text);
        else if (made->count > 1)
            fail(BAD_INPUT,
                 "column %s holds text, which can be read only alone; set 'columns' to it, or to "
                 "others",
                 column_text(from, k).text);
    }
    return !failed();
}

void column_choice_free(column_choice *of) { release(of->places); }
