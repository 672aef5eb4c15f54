#include "show.h"

#include "io/h5_input.h"
#include "io/stored.h"
#include "operations.h"
#include "ranks/log.h"
#include "report.h"
#include "signature.h"
#include "version.h"

#include <errno.h>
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

static void show_values(stored_file file, const char *path, const char *name, const operation *op)
{
    for (int i = 0; op && i < entry_count(op->values, MOST_VALUES); i++) {
        const phrase member = phrase_of("%s/%s", name, op->values[i].name);
        if (!stored_has(file, member.text)) continue;
        SCOPED(value) described = {0};
        describe_hdf5(&(input_file){path, member.text}, &described);
        log_line("    /%s: %s", member.text,
                 failed() ? take_failure().message : value_text(&described).text);
    }
}

/* Returns the step's seconds. */
static double show_step(stored_file file, const char *path, const char *name)
{
    SCOPED(attributes) facts = stored_attributes(file, name);
    SCOPED(attributes) parameters = stored_attributes(file, phrase_of("%s/parameters", name).text);
    const double *stored = find_list(&facts, "seconds", ATTRIBUTE_REAL, 1);
    if (!stored) return 0;
    const double seconds = *stored;
    log_line("\n%s: %s, %.3f s", name, text_in(&facts, "op"), seconds);
    if (find_attribute(&facts, "error", ATTRIBUTE_TEXT))
        log_line("    failed: %s", text_in(&facts, "error"));
    const operation *op = find_operation(text_in(&facts, "op"));
    take_failure();
    const char *const told[] = {"op", "seconds", "error", SIGNATURE};
    for (int i = 0; i < COUNT_OF(told); i++) remove_attribute(&facts, told[i]);
    report_attributes("given ", &parameters);
    report_attributes("found ", &facts);
    show_values(file, path, name, op);
    return seconds;
}

void show_output(const char *path)
{
    if (access(path, R_OK) != 0)
        fail(BAD_INPUT, "%s: cannot be opened: %s", path, strerror(errno));
    else if (!is_hdf5(&(input_file){path}))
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
    log_line("%s: %s\nstarted %s by kerndeck %s on %s, %s each; device: %s\ncommand: %s", path,
             text_in(&job, "status"), text_in(&job, "started"), text_in(&job, "version"),
             counted(integer_in(&job, "ranks"), "rank").text,
             counted(integer_in(&job, "threads"), "thread").text, text_in(&job, "device"),
             text_in(&job, "command"));
    SCOPED(list) names = stored_members(file, "/");
    double total = 0;
    for (int64_t i = 0; i < names.count; i++)
        total += show_step(file, path, ((phrase *)names.items)[i].text);
    log_line("\n%.3f s in all steps", total);
}
