#include "step_command.h"

#include "job_files.h"
#include "report.h"
#include "runner.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

bool is_step_command(const char *verb)
{
    return strcmp(verb, "archive") == 0 || strcmp(verb, "restore") == 0;
}

static bool sets_job_key(const char *word)
{
    for (int i = DEVICE_KEY; i <= MEMORY_KEY; i++)
        if (strncasecmp(word, phrase_of("%s=", job_keys[i].name).text,
                        strlen(job_keys[i].name) + 1) == 0)
            return true;
    return false;
}

static char *joined(pool *memory, const char *start, const char *rest)
{
    const size_t length = strlen(start) + strlen(rest) + 1;
    char *made = pool_allocate(memory, (int64_t)length, 1);
    if (made) snprintf(made, length, "%s%s", start, rest);
    return made;
}

/* In quotes, a path stays as it was typed. */
static const char *quoted(pool *memory, const char *path)
{
    char *made = pool_allocate(memory, 2 * (int64_t)strlen(path) + 3, 1), *end = made;
    if (!made) return "";
    *end++ = '\'';
    for (; *path; *end++ = *path++)
        if (*path == '\'') *end++ = *path;
    *end = '\'';
    return made;
}

static list overrides_of(int count, char **words, pool *memory)
{
    static const char *const path_keys[] = {"file", "to"};
    const char *verb = words[1];
    list made = {0};
    int paths = 0;
    for (int i = 2; i < count && !failed(); i++) {
        const char *word = words[i];
        if (strcmp(word, "--resume") == 0) continue;
        if (*word == '-')
            fail(BAD_INPUT, "unknown option '%s' for %s (see kerndeck --help)", word, verb);
        else if (paths < COUNT_OF(path_keys) && strcasestr(word, "_error="))
            break;
        else if (paths < COUNT_OF(path_keys))
            LIST_APPEND(&made, char *,
                        joined(memory, phrase_of("%s.%s=", verb, path_keys[paths++]).text,
                               quoted(memory, word)));
        else if (!strchr(word, '='))
            fail(BAD_INPUT, "'%s' is not KEY=VALUE; %s takes one file, and the name of its copy",
                 word, verb);
        else
            LIST_APPEND(
                &made, char *,
                joined(memory, sets_job_key(word) ? "" : phrase_of("%s.", verb).text, word));
    }
    if (paths < COUNT_OF(path_keys))
        fail(BAD_INPUT, "usage: kerndeck %s FILE TO [KEY=VALUE]... (see kerndeck help %s)", verb,
             verb);
    return made;
}

static void check_target(const planned_step *one)
{
    const char *source = *(const char **)one->input_files.items,
               *to = *(const char **)one->written_files.items;
    const path_text target = follow_links(without_missing_folders(to));
    check_writable(target.text);
    if (same_file(source, target.text))
        fail(BAD_INPUT, "writing %s would overwrite the file that is read", to);
}

static void obey(int count, char **words, double started)
{
    const char *verb = words[1];
    SCOPED(pool) memory = {0};
    SCOPED(list) overrides = overrides_of(count, words, &memory);
    SCOPED(deck) written = {0};
    SCOPED(plan) job = {0};
    const phrase text = phrase_of("{output: none, steps: [{name: %s, op: %s}]}", verb, verb);
    if (!deck_from_text(&written, text.text, (char **)overrides.items, (int)overrides.count))
        return;
    plan_job(&job, &written);
    if (!all_ok() || !device_select(job.device)) return;
    memory_set_node(job.node_memory, device_node_ranks());
    if (plan_steps(&job, comm_size()) && comm_rank() == 0) check_target(job.top.steps);
    if (!all_ok()) return;
    report_machine(job.device);
    run_without_output(&job, started);
}

/* The user has written no deck, so a place in it would tell them nothing. */
void do_step_command(int count, char **words, double started)
{
    obey(count, words, started);
    if (all_ok()) return;
    const failure cause = take_failure();
    const phrase step_name = phrase_of("step '%s': ", words[1]);
    const char *within = strstr(cause.message, step_name.text);
    fail(cause.code, "%s", within ? within + strlen(step_name.text) : cause.message);
}
