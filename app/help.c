#include "help.h"

#include "keys.h"
#include "operations.h"
#include "plan.h"
#include "ranks/log.h"
#include "step_reader.h"

static void print_keys(const char *title, const key *keys, int count)
{
    log_line("\n%s", title);
    for (const key *spec = keys; spec < keys + count; spec++) {
        const phrase need = spec->fallback   ? phrase_of("default %s", spec->fallback)
                            : spec->optional ? phrase_of("optional")
                                             : phrase_of("required");
        log_line("  %-20s %s\n  %-20s   %s; %s", spec->name, spec->help, "",
                 key_expectation(spec).text, need.text);
    }
}

static void print_entries(const char *title, const table_entry *entries, int most)
{
    if (entries->name) log_line("\n%s", title);
    for (const table_entry *entry = entries; entry < entries + entry_count(entries, most); entry++)
        log_line("  %-20s %s%s", entry->name, entry->help,
                 entry->kinds
                     ? phrase_of(" (%s)", kinds_text(entry->kinds, entry->record_type).text).text
                     : "");
}

void print_help(void)
{
    log_line(
        "kerndeck runs a deck of numerical steps as a batch job, alone or under mpirun or srun.\n"
        "\n"
        "  kerndeck run   DECK [KEY=VALUE | STEP.KEY=VALUE]... [--resume] [--quiet]\n"
        "  kerndeck check DECK [KEY=VALUE | STEP.KEY=VALUE]... [--ranks N]\n"
        "  kerndeck archive FILE TO relative_error=1e-3 [KEY=VALUE]...\n"
        "  kerndeck restore FILE TO [KEY=VALUE]...\n"
        "  kerndeck show  [--json] FILE.h5\n"
        "  kerndeck help  [OP]\n"
        "  kerndeck devices [--bandwidth]\n"
        "  kerndeck --version | --help\n"
        "\n"
        "`check` validates a deck and its input files' headers, and writes nothing.\n"
        "Exit codes: 0 finished, 1 a step failed, 2 the command line or an input is wrong,\n"
        "75 stopped by time_limit, SIGTERM or SIGUSR1, for --resume to go on.");
    print_keys("Keys of a deck, beside its list of `steps`:", job_keys, JOB_KEYS);
    print_keys("Keys of every step:", step_keys, STEP_KEYS);
    log_line("\nOperations (`kerndeck help OP` gives their keys):");
    for (const operation *const *op = operations; *op; op++)
        log_line("  %-20s %s", (*op)->name, (*op)->help);
}

void print_operation_help(const char *name)
{
    const operation *op = find_operation(name);
    if (!op) return;
    log_line("%s: %s.", op->name, op->help);
    print_keys("Keys:", op->keys, operation_key_count(op));
    print_entries(op->is_source || op->is_unsaved ? "Values (stored only with `save: true`):"
                                                  : "Values:",
                  op->values, MOST_VALUES);
    print_entries("Attributes:", op->facts, MOST_FACTS);
}
