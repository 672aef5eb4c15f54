#include "job_files.h"

#include <errno.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

path_text path_of(const char *format, ...)
{
    path_text made;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    return made;
}

path_text part_path(const checkpoint_files *of, int part)
{
    return path_of("%s/steps-%d.h5", of->folder.text, part);
}

static const char *last_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* Spells a path as it will resolve once its missing folders have been made: "new/../x" is "x". */
static void resolve_missing_folders(const char *given, char *path)
{
    size_t end = *given == '/';
    *path = '/';
    while (*given) {
        const size_t length = strcspn(given, "/");
        const bool is_last = !given[length];
        path[end] = '\0';
        if (!is_last && length == 2 && strncmp(given, "..", 2) == 0 && end &&
            access(path, F_OK) != 0) {
            for (end--; end && path[end - 1] != '/';) end--;
        } else if (is_last || length > 1 || (length == 1 && *given != '.')) {
            memcpy(path + end, given, length + !is_last);
            end += length + !is_last;
        }
        given += length + !is_last;
    }
    path[end] = '\0';
}

/* The nearest folder that exists must take new files. */
static void check_writable(const char *output)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", output);
    char *folder = dirname(path);
    while (access(folder, F_OK) != 0 && strlen(folder) > 1) folder = dirname(folder);
    struct stat found;
    if (stat(folder, &found) == 0 && !S_ISDIR(found.st_mode))
        fail(BAD_INPUT, "the output cannot be written: %s is not a folder", folder);
    else if (access(folder, W_OK) != 0 && errno != ENOENT)
        fail(BAD_INPUT, "the output cannot be written in %s: %s", folder, strerror(errno));
}

/* A link may lead to a file that is not there yet. */
static path_text follow_links(path_text path)
{
    enum { MOST_LINKS = 40, LONGEST_PATH = 4000 };
    for (int links = 0; links <= MOST_LINKS && strlen(path.text) <= LONGEST_PATH; links++) {
        char target[PATH_MAX] = "";
        if (readlink(path.text, target, sizeof target - 1) < 0) return path;
        const int folder = *target == '/' ? 0 : (int)(last_name(path.text) - path.text);
        resolve_missing_folders(path_of("%.*s%s", folder, path.text, target).text, path.text);
    }
    fail(BAD_INPUT, "the output is a symbolic link that leads in a circle, or too far");
    return path;
}

/* With its dot; empty if there is none. */
static const char *extension_of(const char *path)
{
    const char *name = last_name(path), *dot = strrchr(name, '.');
    return dot && dot > name ? dot : name + strlen(name);
}

static path_text without_extension(const char *path)
{
    return path_of("%.*s", (int)(extension_of(path) - path), path);
}

/* What follows another dot, as in heat_0.1, may be all that tells two outputs apart. */
static path_text stem_of(const char *path)
{
    static const char *const usual[] = {".h5", ".hdf5", ".hdf", ".he5"};
    for (int i = 0; i < COUNT_OF(usual); i++)
        if (strcasecmp(extension_of(path), usual[i]) == 0) return without_extension(path);
    return path_of("%s", path);
}

static checkpoint_files checkpoint_files_of(const char *stem)
{
    return (checkpoint_files){.partial = path_of("%s.partial.h5", stem),
                              .folder = path_of("%s.work", stem),
                              .state = path_of("%s.work/state.h5", stem),
                              .failure_mark = path_of("%s.work/failed", stem)};
}

static void protect_input(const job_files *files, const char *input)
{
    char folder[PATH_MAX] = "";
    if (realpath(input, folder) && same_file(dirname(folder), files->own.folder.text))
        fail(BAD_INPUT, "%s is an input of this job, but lies in its working folder", input);
    const char *const written[] = {files->output.text, files->own.partial.text, files->xdmf.text};
    for (int i = 0; i < COUNT_OF(written); i++)
        if (same_file(written[i], input))
            fail(BAD_INPUT, "writing %s would overwrite %s, which is an input of this job",
                 written[i], input);
}

static void check_output(const char *output)
{
    const char *name = last_name(output);
    struct stat existing;
    if (!name[strspn(name, ".")] || (stat(output, &existing) == 0 && !S_ISREG(existing.st_mode)))
        fail(BAD_INPUT, "the output %s is a folder or a device; name a file", output);
    if (strcmp(extension_of(output), ".work") == 0)
        fail(BAD_INPUT, "the output may not end in .work, which names a job's working folder");
    if (strncmp(output, "~/", 2) == 0)
        fail(BAD_INPUT, "only a shell expands '~'; write the output's path in full");
    check_writable(output);
}

static void name_and_check(job_files *made, const plan *job, const char *deck_path)
{
    resolve_missing_folders(job->output, made->given.text);
    made->output = follow_links(made->given);
    made->xdmf = path_of("%s.xdmf", stem_of(made->given.text).text);
    made->own = checkpoint_files_of(stem_of(made->output.text).text);
    const checkpoint_files former = checkpoint_files_of(without_extension(made->given.text).text);
    if (strcmp(former.folder.text, made->own.folder.text) != 0 &&
        !same_file(former.folder.text, made->own.folder.text))
        made->former = former;

    check_output(made->output.text);
    protect_input(made, deck_path);
    FOR_ALL(one, job->top.steps, job->top.step_count)
        for (int64_t i = 0; i < one->input_files.count; i++)
            protect_input(made, ((const char **)one->input_files.items)[i]);
    locate_at_job_key(job, OUTPUT_KEY);
}

/* Only rank 0 looks. An NFS client that finds a name missing remembers that, after it is made. */
bool name_job_files(job_files *made, const plan *job, const char *deck_path)
{
    *made = (job_files){0};
    if (all_ok() && comm_rank() == 0) name_and_check(made, job, deck_path);
    if (!all_ok()) return false;
    comm_broadcast(made, sizeof *made, 0);
    return true;
}
