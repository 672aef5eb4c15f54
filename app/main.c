#include "core/device_faults.h"
#include "core/system.h"
#include "help.h"
#include "io/output.h"
#include "job.h"
#include "ranks/gpu_choice.h"
#include "ranks/log.h"
#include "report.h"
#include "show.h"
#include "step_command.h"
#include "stopping.h"
#include "version.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is(const char *word, const char *expected) { return strcmp(word, expected) == 0; }

static void obey(int count, char **words, double started)
{
    static const char *const verbs[] = {"run",     "check",   "show",      "help",  "devices",
                                        "archive", "restore", "--version", "--help"};
    const char *verb = count > 1 ? words[1] : "";
    const bool wants_help =
        is(verb, "help") || is(words[count - 1], "--help") || is(words[count - 1], "-h");
    if (is(verb, "help") && count == 3 && words[2][0] != '-') {
        print_operation_help(words[2]);
    } else if (wants_help && is_step_command(verb)) {
        print_operation_help(verb);
    } else if (wants_help) {
        print_help();
    } else if (is(verb, "run") || is(verb, "check")) {
        do_job(count, words, is(verb, "check"), started);
    } else if (is_step_command(verb)) {
        do_step_command(count, words, started);
    } else if (is(verb, "show")) {
        const int option = count != 4               ? 0
                           : is(words[2], "--json") ? 2
                           : is(words[3], "--json") ? 3
                                                    : 0;
        if (count != 3 + (option > 0) || is(words[option == 2 ? 3 : 2], "--json"))
            fail(BAD_INPUT, "show takes one file: kerndeck show [--json] FILE.h5");
        else if (comm_rank() == 0)
            show_output(words[option == 2 ? 3 : 2], option);
    } else if (is(verb, "devices")) {
        const bool with_bandwidth = count > 2 && is(words[2], "--bandwidth");
        if (count > 2 + with_bandwidth)
            fail(BAD_INPUT, "devices takes only --bandwidth, but was given '%s'",
                 words[2 + with_bandwidth]);
        else if (device_select(DEVICE_AUTO))
            report_devices(with_bandwidth);
    } else if (count > 2 && is(verb, "--version")) {
        fail(BAD_INPUT, "--version takes nothing after it, but was given '%s'", words[2]);
    } else if (is(verb, "--version")) {
        log_line("kerndeck %s (%s)", KERNDECK_VERSION, device_build());
    } else if (count == 1) {
        fail(BAD_INPUT, "usage: kerndeck run DECK (see kerndeck --help)");
    } else {
        suggestion search = {.word = verb};
        for (int i = 0; i < COUNT_OF(verbs); i++) suggestion_consider(&search, verbs[i]);
        fail(BAD_INPUT, "unknown command '%s' (%s)", verb, suggestion_text(&search).text);
    }
}

/* A library may start threads before main(), and each would inherit the signals unblocked. */
static void hold_signals_of_run(int count, char **words)
{
    if (count > 1 && (is(words[1], "run") || is_step_command(words[1]))) hold_stop_signals();
}

static void choose_gpu(int count, char **words)
{
    const char *verb = count > 1 ? words[1] : "";
    if (is(verb, "run") || is(verb, "check") || is(verb, "devices") || is_step_command(verb))
        hide_other_gpus();
    else
        hide_all_gpus();
}

typedef void startup(int count, char **words);
BEFORE_LIBRARIES static startup *const first = hold_signals_of_run;
BEFORE_OFFLOAD_RUNTIME static startup *const second = choose_gpu;

int main(int count, char **words)
{
    const double started = wall_seconds();
    spare_address_space();
    comm_start();
    /* A log that nobody reads, or a limit on file size, is a failed write and no reason to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    obey(count, words, started);
    all_ok();
    const failure outcome = take_failure();
    if (outcome.code != JOB_FINISHED && comm_rank() == 0) fprintf(stderr, "%s\n", outcome.message);
    if (output_was_abandoned()) {
        /* Ending MPI would have HDF5 close that file. */
        MPI_Barrier(MPI_COMM_WORLD);
        _Exit(outcome.code);
    }
    comm_finish();
    if (device_is_lost()) _Exit(outcome.code);
    return outcome.code;
}
