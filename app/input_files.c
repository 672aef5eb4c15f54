#include "input_files.h"

#include "ranks/log.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FILES = 100000 };

static void add_matches(const char *pattern, list *paths, pool *memory)
{
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) != 0)
        fail(BAD_INPUT, "%s: cannot be opened: no file has this name, or matches it as a pattern",
             pattern);
    if (paths->count + (int64_t)found.gl_pathc > MOST_FILES)
        fail(BAD_INPUT, "%s: matches more files than the limit of %d", pattern, MOST_FILES);
    bool is_in_order = true;
    for (size_t i = 0; i < found.gl_pathc && !failed(); i++) {
        const char *path = found.gl_pathv[i];
        LIST_APPEND(paths, const char *, pool_text(memory, path, strlen(path)));
        if (!i || !is_in_order || strverscmp(found.gl_pathv[i - 1], path) < 0) continue;
        warn("in order of name, %s comes before %s; pad the numbers with zeros, or list the files",
             found.gl_pathv[i - 1], path);
        is_in_order = false;
    }
    globfree(&found);
}

void expand_patterns(argument *files, pool *memory)
{
    SCOPED(list) paths = {0};
    FOR_ALL(name, files->names, files->name_count) {
        if (strpbrk(*name, "*?[") && access(*name, F_OK) != 0)
            add_matches(*name, &paths, memory);
        else
            LIST_APPEND(&paths, const char *, *name);
    }
    const char **all = (const char **)pool_allocate(memory, paths.count, sizeof(char *));
    if (failed()) return;
    files->names = memcpy((void *)all, paths.items, paths.count * sizeof(char *));
    files->name_count = (int)paths.count;
}
