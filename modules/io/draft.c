#include "io/draft.h"

#include "ranks/comm.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void open_draft(draft *made, const char *path)
{
    if (comm_rank() == 0 && !failed()) {
        made->target = follow_links(without_missing_folders(path));
        path_text parent = made->target;
        const char *folder = dirname(parent.text);
        made->path = path_of("%s/.%.200s.XXXXXX", folder, last_name(made->target.text));
        const int descriptor = make_folders(folder) ? mkstemp(made->path.text) : -1;
        const mode_t mask = umask(0);
        umask(mask);
        if (descriptor >= 0) fchmod(descriptor, 0666 & ~mask);
        made->file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
        if (!made->file) fail(STEP_FAILED, "cannot write in %s: %s", folder, strerror(errno));
    }
    if (all_ok()) comm_broadcast(&made->path, sizeof made->path, 0);
}

int64_t close_draft(draft *of)
{
    struct stat facts = {0};
    if (of->file && (fflush(of->file) != 0 || ferror(of->file) || stat(of->path.text, &facts) != 0))
        fail(STEP_FAILED, "cannot write: %s", strerror(errno));
    if (all_ok()) flush_on_all_ranks(of->path.text);
    return comm_max(facts.st_size);
}

void publish_draft(draft *of)
{
    if (!of->file || failed() || !rename_durably(of->path.text, of->target.text)) return;
    *of->path.text = '\0';
}

void draft_free(draft *of)
{
    if (!of->file) return;
    fclose(of->file);
    unlink(of->path.text);
}
