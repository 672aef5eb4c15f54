#include "workspace.h"

#include "core/log.h"
#include "io/xdmf.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

path_text part_path(const workspace *files, int part)
{
    path_text path;
    if (part == PARTIAL_FILE)
        snprintf(path.text, PATH_MAX, "%s", files->partial);
    else
        snprintf(path.text, PATH_MAX, "%.*s/steps-%d.h5", PATH_MAX - 32, files->folder, part);
    return path;
}

static void protect_input(const workspace *files, const char *input)
{
    char folder[PATH_MAX] = "";
    if (realpath(input, folder) && same_file(dirname(folder), files->folder))
        fail(BAD_INPUT, "%s is an input of this job, but lies in its working folder", input);
    const char *const written[] = {files->output, files->partial, files->xdmf};
    for (int i = 0; i < COUNT_OF(written); i++)
        if (same_file(written[i], input))
            fail(BAD_INPUT, "writing %s would overwrite %s, which is an input of this job",
                 written[i], input);
}

bool workspace_plan(workspace *files, const plan *job, const char *deck_path)
{
    *files = (workspace){0};
    resolve_missing_folders(job->output, files->output);
    const char *output = files->output;
    const char *slash = strrchr(output, '/'), *base = slash ? slash + 1 : output;
    const char *dot = strrchr(base, '.');
    const int stem = (int)(dot && dot > base ? dot - output : (int64_t)strlen(output));
    snprintf(files->partial, PATH_MAX, "%.*s.partial.h5", stem, output);
    snprintf(files->xdmf, PATH_MAX, "%.*s.xdmf", stem, output);
    snprintf(files->folder, PATH_MAX, "%.*s.work", stem, output);
    snprintf(files->lock, PATH_MAX, "%.*s.work/lock", stem, output);
    snprintf(files->draft, PATH_MAX, "%.*s.work/draft.h5", stem, output);
    snprintf(files->scratch, PATH_MAX, "%.*s.work/scratch.h5", stem, output);
    snprintf(files->state, PATH_MAX, "%.*s.work/state.h5", stem, output);
    snprintf(files->failure_mark, PATH_MAX, "%.*s.work/failed", stem, output);

    struct stat existing;
    if (!base[strspn(base, ".")] || (stat(output, &existing) == 0 && !S_ISREG(existing.st_mode)))
        fail(BAD_INPUT, "the output %s is a folder or a device; name a file", job->output);
    if (strcmp(output, files->folder) == 0)
        fail(BAD_INPUT, "the output may not end in .work, which names the job's working folder");
    if (strncmp(output, "~/", 2) == 0)
        fail(BAD_INPUT, "only a shell expands '~'; write the output's path in full");
    check_writable(output);
    protect_input(files, deck_path);
    for (const planned_step *one = job->steps; one < job->steps + job->step_count; one++)
        for (int i = 0; one->op->keys[i].name; i++)
            if (one->op->keys[i].type == KEY_INPUT_FILE && one->step.arguments[i].set)
                protect_input(files, one->step.arguments[i].text);
    locate_at_job_key(job, OUTPUT_KEY);
    return !failed();
}

static bool make_folders(const char *path)
{
    char partial[PATH_MAX];
    for (size_t end = 1; path[end - 1]; end++) {
        if (path[end] && path[end] != '/') continue;
        snprintf(partial, sizeof partial, "%.*s", (int)end, path);
        if (mkdir(partial, 0777) != 0 && errno != EEXIST)
            return fail(STEP_FAILED, "cannot make the folder %s: %s", partial, strerror(errno));
    }
    return true;
}

/* A job that ends removes its lock file, so a lock counts only while the file has its name. */
static void take_lock(workspace *files)
{
    while (!files->lock_file && make_folders(files->folder)) {
        const int file = open(files->lock, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (file < 0) {
            fail(STEP_FAILED, "cannot write in %s: %s", files->folder, strerror(errno));
            return;
        }
        if (lockf(file, F_TLOCK, 0) != 0) {
            if (errno == EACCES || errno == EAGAIN) {
                close(file);
                fail(STEP_FAILED, "another job is writing %s: it holds the lock in %s",
                     files->output, files->folder);
                return;
            }
            warn("%s cannot be locked (%s), so give no other job this output", files->folder,
                 strerror(errno));
        }
        struct stat held, named;
        if (fstat(file, &held) == 0 && stat(files->lock, &named) == 0 &&
            held.st_ino == named.st_ino)
            files->lock_file = file;
        else
            close(file);
    }
}

/* The newest goes first, so that what is left is always a checkpoint. */
static void remove_checkpoint(workspace *files)
{
    unlink(files->state);
    while (files->parts > 0) unlink(part_path(files, --files->parts).text);
    unlink(files->failure_mark);
}

bool workspace_open(workspace *files, bool resumes)
{
    if (comm_rank() == 0) take_lock(files);
    while (files->lock_file && access(part_path(files, files->parts).text, F_OK) == 0)
        files->parts++;
    if (files->lock_file && !resumes) {
        if (files->parts || access(files->state, F_OK) == 0)
            warn("without --resume, this job starts again and drops the checkpoint in %s",
                 files->folder);
        remove_checkpoint(files);
    }
    files->parts = (int)comm_max(files->parts);
    return all_ok();
}

static bool flush_to_disk(const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const bool flushed = file >= 0 && (fsync(file) == 0 || errno == EINVAL);
    if (file >= 0) close(file);
    return flushed;
}

bool workspace_commit(const char *from, const char *to)
{
    /* Each node has its own cache of the file. */
    if (!flush_to_disk(from)) fail(STEP_FAILED, "cannot write %s: %s", from, strerror(errno));
    if (!all_ok()) return false;
    if (comm_rank() == 0) {
        if (rename(from, to) != 0)
            fail(STEP_FAILED, "cannot write %s: %s; the results are in %s", to, strerror(errno),
                 from);
        char parent[PATH_MAX];
        snprintf(parent, sizeof parent, "%s", to);
        flush_to_disk(dirname(parent));
    }
    return all_ok();
}

bool workspace_publish(workspace *files, bool is_complete)
{
    files->keeps_draft = true;
    if (!workspace_commit(files->draft, is_complete ? files->output : files->partial)) return false;
    if (is_complete && comm_rank() == 0) {
        remove_checkpoint(files);
        unlink(files->partial);
        if (strcmp(files->xdmf, files->output) != 0) write_xdmf(files->output, files->xdmf);
    }
    return true;
}

void workspace_mark_failure(const workspace *files)
{
    const int mark =
        files->lock_file && access(files->state, F_OK) == 0 ? creat(files->failure_mark, 0666) : -1;
    if (mark >= 0) close(mark);
}

void workspace_free(workspace *files)
{
    if (!files->lock_file) return;
    if (!files->keeps_draft) unlink(files->draft);
    unlink(files->scratch);
    unlink(files->lock);
    close(files->lock_file);
    rmdir(files->folder);
    files->lock_file = 0;
}
