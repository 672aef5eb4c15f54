#include "show.h"

#include "checkpoint.h"
#include "io/h5_input.h"
#include "io/stored.h"
#include "json.h"
#include "ranks/log.h"
#include "report.h"
#include "signature.h"
#include "version.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *text_in(const attributes *all, const char *name)
{
    const char *text = find_attribute(all, name, ATTRIBUTE_TEXT);
    return text ? text : "unknown";
}

static int64_t integer_in(const attributes *all, const char *name)
{
    const int64_t *number = find_list(all, name, ATTRIBUTE_INTEGER, 1);
    return number ? *number : 0;
}

static void show_values(stored_file file, const char *path, const char *name)
{
    SCOPED(list) members = stored_members(file, name);
    FOR_ITEMS(const phrase, one, &members) {
        const phrase member = phrase_of("%s/%s", name, one->text);
        if (!stored_is_value(file, member.text)) continue;
        const int64_t texts = stored_text_count(file, member.text);
        if (texts) {
            log_line("    /%s: %s", member.text, counted(texts, "text").text);
            continue;
        }
        SCOPED(file_contents) found = {0};
        const input_file source = plain_file(path, member.text);
        open_hdf5(&source, &found);
        log_line("    /%s: %s", member.text,
                 failed() ? take_failure().message : value_text(&found.value).text);
    }
    SCOPED(list) passes = stored_passes(file, name);
    const int64_t *all = passes.items;
    if (passes.count)
        log_line("    /%s/%ld to /%s/%ld: %ld stored passes", name, *all, name,
                 all[passes.count - 1], passes.count);
}

enum { HEADING = -1 };

static phrase cell_text(const table *of, const table_column *column, int64_t row)
{
    if (row == HEADING) return phrase_of("%s", column->name);
    const table_cell cell = ((table_cell *)column->cells.items)[row];
    if (column->type == ATTRIBUTE_TEXT) return phrase_of("%.60s", table_text(of, cell));
    return column->type == ATTRIBUTE_REAL ? phrase_of("%.6g", cell.real)
                                          : phrase_of("%ld", cell.integer);
}

/* A long table is shown by its two ends. */
static int64_t row_after(const table *of, int64_t row)
{
    enum { MOST_ROWS = 200, END_ROWS = 20 };
    return of->rows > MOST_ROWS && row == END_ROWS - 1 ? of->rows - END_ROWS : row + 1;
}

static void show_table(const table *of)
{
    const table_column *columns = of->columns.items;
    SCOPED_MEMORY int *widths = allocate_zeroed(of->columns.count, sizeof *widths);
    for (int64_t row = HEADING; widths && row < of->rows; row = row_after(of, row))
        for (int64_t i = 0; i < of->columns.count; i++)
            widths[i] =
                (int)greatest(widths[i], (int64_t)strlen(cell_text(of, &columns[i], row).text));
    for (int64_t row = HEADING; widths && of->rows && row < of->rows; row = row_after(of, row)) {
        printf("    %8s", row == HEADING ? "pass" : phrase_of("%ld", row).text);
        for (int64_t i = 0; i < of->columns.count; i++)
            printf("  %*s", widths[i], cell_text(of, &columns[i], row).text);
        puts(row_after(of, row) > row + 1 ? "\n         ...  (show --json gives every row)" : "");
    }
}

/* Those that are told apart are left out. */
static attributes found_by(stored_file file, const char *name)
{
    static const char *const told[] = {"op", "seconds", "error", SIGNATURE, FIRST_PART};
    attributes found = stored_attributes(file, name);
    for (int i = 0; i < COUNT_OF(told); i++) remove_attribute(&found, told[i]);
    return found;
}

static double seconds_in(const attributes *facts)
{
    const double *stored = find_list(facts, "seconds", ATTRIBUTE_REAL, 1);
    return stored ? *stored : 0;
}

/* Returns the step's seconds. */
static double show_step(stored_file file, const char *path, const char *name)
{
    SCOPED(attributes) facts = stored_attributes(file, name);
    SCOPED(attributes) found = found_by(file, name);
    SCOPED(attributes) parameters = stored_attributes(file, phrase_of("%s/parameters", name).text);
    SCOPED(table) passes = stored_table(file, phrase_of("%s/table", name).text);
    log_line("\n%s: %s, %.3f s", name, text_in(&facts, "op"), seconds_in(&facts));
    if (has_attribute(&facts, "error")) log_line("    failed: %s", text_in(&facts, "error"));
    report_attributes("given ", &parameters);
    report_attributes("found ", &found);
    show_values(file, path, name);
    show_table(&passes);
    return seconds_in(&facts);
}

static void print_json_step(stored_file file, const char *name)
{
    SCOPED(attributes) facts = stored_attributes(file, name);
    SCOPED(attributes) found = found_by(file, name);
    SCOPED(attributes) parameters = stored_attributes(file, phrase_of("%s/parameters", name).text);
    print_json_text(name);
    fputs(": {\"op\": ", stdout);
    print_json_text(text_in(&facts, "op"));
    printf(", \"seconds\": %s, \"attributes\": ", exact_text(seconds_in(&facts)).text);
    print_json_attributes(&found);
    fputs(", \"parameters\": ", stdout);
    print_json_attributes(&parameters);
    if (has_attribute(&facts, "error")) {
        fputs(", \"error\": ", stdout);
        print_json_text(text_in(&facts, "error"));
    }
    const phrase table_path = phrase_of("%s/table", name);
    if (stored_has(file, table_path.text)) {
        SCOPED(table) passes = stored_table(file, table_path.text);
        fputs(", \"table\": ", stdout);
        print_json_table(&passes);
    }
    putchar('}');
}

static void print_json(stored_file file, const attributes *job, const attributes *variables,
                       const list *names)
{
    fputs("{\"status\": ", stdout);
    print_json_text(text_in(job, "status"));
    fputs(", \"variables\": ", stdout);
    print_json_attributes(variables);
    fputs(", \"steps\": {", stdout);
    int steps = 0;
    FOR_ITEMS(const phrase, name, names) {
        if (!stored_is_step(file, name->text)) continue;
        fputs(steps++ ? ",\n  " : "\n  ", stdout);
        print_json_step(file, name->text);
    }
    puts("\n}}");
}

void show_output(const char *path, bool as_json)
{
    if (access(path, R_OK) != 0)
        fail(BAD_INPUT, "%s: cannot be opened: %s", path, strerror(errno));
    else if (!is_hdf5(&(input_file){{{path}}}))
        fail(BAD_INPUT, "%s: is not HDF5, so it is no output of kerndeck", path);
    if (failed()) return;
    SCOPED(stored_file) file = stored_open(path);
    SCOPED(attributes) job = stored_attributes(file, "/");
    if (strcmp(text_in(&job, "format"), "kerndeck") != 0)
        fail(BAD_INPUT, "%s: is HDF5, but no output of kerndeck", path);
    if (integer_in(&job, "format_version") > OUTPUT_FORMAT_VERSION)
        fail(BAD_INPUT, "%s: has format version %ld, and this kerndeck reads up to %d", path,
             integer_in(&job, "format_version"), OUTPUT_FORMAT_VERSION);
    if (failed()) return;
    SCOPED(list) names = stored_members(file, "/");
    const char *group = job_keys[VARIABLES_KEY].name;
    SCOPED(attributes) variables =
        stored_is_step(file, group) ? (attributes){0} : stored_attributes(file, group);
    if (as_json) return print_json(file, &job, &variables, &names);
    log_line("%s: %s\nstarted %s by kerndeck %s on %s, %s each; device: %s\ncommand: %s", path,
             text_in(&job, "status"), text_in(&job, "started"), text_in(&job, "version"),
             counted(integer_in(&job, "ranks"), "rank").text,
             counted(integer_in(&job, "threads"), "thread").text, text_in(&job, "device"),
             text_in(&job, "command"));
    report_attributes("with ", &variables);
    double total = 0;
    FOR_ITEMS(const phrase, name, &names)
        if (stored_is_step(file, name->text)) total += show_step(file, path, name->text);
    log_line("\n%.3f s in all steps", total);
}
