#include "io/paths.h"

#include "core/text.h"
#include "ranks/comm.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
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

const char *last_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

const char *extension_of(const char *path)
{
    const char *name = last_name(path), *dot = strrchr(name, '.');
    return dot && dot > name ? dot : name + strlen(name);
}

path_text without_missing_folders(const char *given)
{
    path_text made;
    char *path = made.text;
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
    return made;
}

path_text follow_links(path_text path)
{
    enum { MOST_LINKS = 40, LONGEST_PATH = 4000 };
    for (int links = 0; links <= MOST_LINKS && strlen(path.text) <= LONGEST_PATH; links++) {
        char target[PATH_MAX] = "";
        if (readlink(path.text, target, sizeof target - 1) < 0) return path;
        const int folder = *target == '/' ? 0 : (int)(last_name(path.text) - path.text);
        path = without_missing_folders(path_of("%.*s%s", folder, path.text, target).text);
    }
    fail(BAD_INPUT, "the output is a symbolic link that leads in a circle, or too far");
    return path;
}

bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    const bool has_first = stat(a, &first) == 0, has_second = stat(b, &second) == 0;
    if (has_first || has_second)
        return has_first && has_second && first.st_dev == second.st_dev &&
               first.st_ino == second.st_ino;
    path_text x = path_of("%s", a), y = path_of("%s", b);
    return *last_name(a) && strcmp(last_name(a), last_name(b)) == 0 &&
           (strcmp(a, b) == 0 || same_file(dirname(x.text), dirname(y.text)));
}

/* The nearest folder that exists must take new files. */
static void check_folder(const char *output)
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

void check_writable(const char *path)
{
    const char *name = last_name(path);
    struct stat existing;
    if (!name[strspn(name, ".")] || (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode)))
        fail(BAD_INPUT, "the output %s is a folder or a device; name a file", path);
    if (strncmp(path, "~/", 2) == 0)
        fail(BAD_INPUT, "only a shell expands '~'; write the output's path in full");
    check_folder(path);
}

bool make_folders(const char *path)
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

bool reserve_disk(const char *path, range bytes)
{
    const int64_t end = bytes.first + bytes.count;
    struct rlimit limit;
    int cause = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < (rlim_t)end ? EFBIG : 0;
    const int file = comm_rank() == 0 && !cause ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    if (file >= 0 && fallocate(file, FALLOC_FL_KEEP_SIZE, bytes.first, bytes.count) != 0)
        cause = errno;
    if (file >= 0) close(file);
    return (cause != ENOSPC && cause != EDQUOT && cause != EFBIG) ||
           fail(STEP_FAILED, "the disk is full or limited: cannot write %s: %s",
                bytes_text((double)end).text, strerror(cause));
}

static bool flush_to_disk(const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const bool flushed = file >= 0 && (fsync(file) == 0 || errno == EINVAL);
    if (file >= 0) close(file);
    return flushed;
}

/* Each node has its own cache of the file. */
bool flush_on_all_ranks(const char *path)
{
    if (!flush_to_disk(path)) fail(STEP_FAILED, "cannot write %s: %s", path, strerror(errno));
    return all_ok();
}

bool rename_durably(const char *from, const char *to)
{
    if (rename(from, to) != 0)
        return fail(STEP_FAILED, "cannot write %s: %s; the results are in %s", to, strerror(errno),
                    from);
    path_text parent = path_of("%s", to);
    flush_to_disk(dirname(parent.text));
    return true;
}
