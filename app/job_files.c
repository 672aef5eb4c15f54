#include "job_files.h"

#include "io/mesh.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

path_text part_path(const checkpoint_files *of, int part)
{
    return path_of("%s/steps-%d.h5", of->folder.text, part);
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

static void check_one_written(const scope *top, const char *given)
{
    const job_files *files = top->files;
    const path_text path = follow_links(without_missing_folders(given));
    path_text folder = path;
    check_writable(path.text);
    if (same_file(path.text, files->output.text) || same_file(path.text, files->own.partial.text) ||
        same_file(dirname(folder.text), files->own.folder.text))
        fail(BAD_INPUT, "%s is the job's own output, or lies in its working folder", given);
    bool is_input = same_file(path.text, files->deck.text);
    FOR_ALL(one, top->steps, top->step_count)
        FOR_ITEMS(const char *const, input, &one->input_files)
            is_input |= same_file(path.text, *input);
    if (is_input) fail(BAD_INPUT, "writing %s would overwrite an input of this job", given);
}

void check_written_file(const scope *top, const char *path)
{
    const path_text heavy_data = companion_of(path);
    check_one_written(top, path);
    if (*heavy_data.text) check_one_written(top, heavy_data.text);
}

static void name_and_check(job_files *made, const plan *job, const char *deck_path)
{
    made->given = without_missing_folders(job->output);
    made->output = follow_links(made->given);
    made->xdmf = path_of("%s.xdmf", stem_of(made->given.text).text);
    made->own = checkpoint_files_of(stem_of(made->output.text).text);
    const checkpoint_files former = checkpoint_files_of(without_extension(made->given.text).text);
    if (strcmp(former.folder.text, made->own.folder.text) != 0 &&
        !same_file(former.folder.text, made->own.folder.text))
        made->former = former;

    if (strcmp(extension_of(made->output.text), ".work") == 0)
        fail(BAD_INPUT, "the output may not end in .work, which names a job's working folder");
    check_writable(made->output.text);
    made->deck = path_of("%s", deck_path);
    protect_input(made, deck_path);
    FOR_ALL(one, job->top.steps, job->top.step_count)
        for (int64_t i = 0; i < one->input_files.count; i++)
            protect_input(made, ((const char **)one->input_files.items)[i]);
    locate_at_job_key(job, OUTPUT_KEY);
    for (int i = 0; i < job->top.step_count && !failed(); i++) {
        const planned_step *one = &job->top.steps[i];
        FOR_ITEMS(const char *const, path, &one->written_files)
            check_written_file(&job->top, *path);
        locate_in_step(one);
    }
}

/* Only rank 0 looks. An NFS client that finds a name missing remembers that, after it is made. */
bool name_job_files(job_files *made, plan *job, const char *deck_path)
{
    *made = (job_files){0};
    job->top.files = made;
    if (all_ok() && comm_rank() == 0) name_and_check(made, job, deck_path);
    if (!all_ok()) return false;
    comm_broadcast(made, sizeof *made, 0);
    return true;
}
