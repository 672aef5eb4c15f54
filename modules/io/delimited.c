#include "io/delimited.h"

#include "io/distinct.h"
#include "io/table_rows.h"
#include "ranks/log.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { NO_CATEGORY = -1 };

bool is_table(const input_file *file)
{
    if (file->table.is_demanded) return true;
    input_file quiet = *file;
    quiet.purpose = TO_CHECK;
    SCOPED(text_file) text = {0};
    SCOPED(table_layout) found = {0};
    return !text_file_open(&text, file) || !find_layout(&quiet, &text, &found) || found.is_evident;
}

static const char *text_in(const table_rows *of, int64_t row)
{
    return (const char *)of->texts.items + ((const cell_number *)of->cells.items)[row].whole;
}

static bool has_empty_text(const table_rows *of)
{
    for (int64_t row = 0; of->chosen.is_text && row < of->rows; row++)
        if (!*text_in(of, row)) return true;
    return false;
}

static dense described(const table_rows *of, int64_t rows, bool has_gaps)
{
    const int64_t columns = of->chosen.count;
    if (!rows) fail(BAD_INPUT, "it has no rows");
    return (dense){memchr(of->is_real, true, columns) ? FLOAT64 : INT64,
                   shape_of(columns > 1 ? 2 : 1, (int64_t[]){rows, columns}), has_gaps,
                   has_gaps ? NO_CATEGORY : 0};
}

void open_table(const input_file *file, file_contents *found)
{
    SCOPED(table_rows) table = {0};
    found->value.kind = DENSE;
    if (!open_table_rows(file, &table) || file->purpose != TO_PLAN || !parse_short_table(&table))
        return;
    found->value.dense = described(&table, table.rows, has_empty_text(&table));
    if (table.chosen.is_text) promise_categories(&found->value.dense.labels);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Pointers to the different texts among some that lie end to end, but for the empty one. */
static list sorted_texts(const list *texts)
{
    list found = {0};
    const char *all = texts->items;
    for (int64_t at = 0; at < texts->count; at += (int64_t)strlen(all + at) + 1)
        if (all[at]) LIST_APPEND(&found, const char *, all + at);
    keep_distinct(&found, sizeof(char *), compare_texts);
    return found;
}

static list end_to_end(const list *pointers)
{
    list texts = {0};
    FOR_ITEMS(const char *const, one, pointers) append_text(&texts, *one, strlen(*one) + 1);
    return texts;
}

/* Such as 12% or $5, which a user may expect to be numbers. */
static void warn_of_numbers_as_text(const input_file *file, const list *sorted)
{
    int64_t alike = 0;
    FOR_ITEMS(const char *const, one, sorted) {
        const char *at = *one;
        while (*at && !isalpha((uint8_t)*at)) at++;
        alike += !*at && strpbrk(*one, "0123456789");
    }
    if (2 * alike > sorted->count)
        warn("%s: cells such as '%.40s' are no numbers, so the column gives a code for each text",
             file->place.file.path, *(const char *const *)sorted->items);
}

/* Collective. Each text becomes its position among all that differ. */
static void encode_texts(const input_file *file, table_rows *of, attributes *about)
{
    SCOPED(list) own_sorted = sorted_texts(&of->texts);
    SCOPED(list) own = end_to_end(&own_sorted);
    SCOPED(list) all = comm_gather_lists(&own, 1);
    SCOPED(list) sorted = sorted_texts(&all);
    SCOPED(list) categories = end_to_end(&sorted);
    if (failed()) return;
    set_attribute(about, CATEGORIES, ATTRIBUTE_TEXTS, sorted.count, categories.items);
    if (!file->table.is_text) warn_of_numbers_as_text(file, &sorted);
    const char *const *first = (const char *const *)sorted.items;
    for (int64_t row = 0; row < of->rows; row++) {
        const char *text = text_in(of, row);
        const char *const *found =
            *text ? (const char *const *)bsearch((const void *)&text, (const void *)first,
                                                 sorted.count, sizeof *first, compare_texts)
                  : NULL;
        ((cell_number *)of->cells.items)[row].whole = found ? found - first : NO_CATEGORY;
    }
}

static void name_columns(const table_rows *of, attributes *about)
{
    const int64_t count = of->chosen.count;
    SCOPED_MEMORY const char **names = (const char **)allocate_zeroed(count, sizeof *names);
    if (!names || count == 1 || !of->layout.names.count) return;
    FOR_ITEMS(const column_name, name, &of->layout.names) {
        const int64_t place = of->chosen.places[name->column];
        if (place != NOT_CHOSEN && !names[place]) names[place] = name->text;
    }
    for (int64_t place = 0; place < count; place++) names[place] = names[place] ? names[place] : "";
    SCOPED(list) texts = end_to_end(&(list){(void *)names, count});
    if (!failed()) set_attribute(about, COLUMN_NAMES, ATTRIBUTE_TEXTS, count, texts.items);
}

void load_table(const input_file *file, value *const *results)
{
    SCOPED(table_rows) table = {0};
    if (!parse_shared_table(file, &table)) return;
    dense *array = &results[0]->dense;
    SCOPED(partition) rows = partition_of_counts(table.rows);
    *array = described(&table, rows.total, comm_max(has_empty_text(&table)));
    name_columns(&table, &array->labels.about);
    if (table.chosen.is_text) encode_texts(file, &table, &array->labels.about);
    if (!all_ok()) return;
    for (int64_t place = 0; array->type == FLOAT64 && place < table.chosen.count; place++)
        make_column_real(&table, place);
    array->layout = layout_of_rows(array->shape, &rows);
    array->data = buffer_from_list(&table.cells, sizeof(cell_number));
}
