#include "core/system.h"

#include "core/text.h"

#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* A number after a label at the start of a line of one of Linux's files, passing over so many
 * words first; infinity if there is none. */
static double number_in_file(const char *path, const char *label, int skipped)
{
    double number = INFINITY;
    FILE *file = fopen(path, "r");
    for (char line[256]; file && fgets(line, sizeof line, file);) {
        if (strncmp(line, label, strlen(label)) != 0) continue;
        const char *word = line + strlen(label);
        for (int i = 0; i < skipped; i++) word += strcspn(word + 1, " ") + 1;
        if (!scan_real(word + strspn(word, " \t"), &number)) number = INFINITY;
    }
    if (file) fclose(file);
    return number;
}

/* Whether a comma-separated list, which ends at a colon, has this item. */
static bool lists(const char *items, const char *item)
{
    for (size_t length = 0;; items += length + 1) {
        length = strcspn(items, ",:");
        if (length == strlen(item) && strncmp(items, item, length) == 0) return true;
        if (items[length] != ',') return false;
    }
}

static double memory_limit_in(const char *folder)
{
    return fmin(number_in_file(phrase_of("%s/memory.max", folder).text, "", 0),
                number_in_file(phrase_of("%s/memory.limit_in_bytes", folder).text, "", 0));
}

/* With no quota, version 2 has "max" for the number, and version 1 has -1. */
static double cpu_limit_in(const char *folder)
{
    const phrase both = phrase_of("%s/cpu.max", folder);
    const double quota = fmin(number_in_file(both.text, "", 0),
                              number_in_file(phrase_of("%s/cpu.cfs_quota_us", folder).text, "", 0));
    const double period =
        fmin(number_in_file(both.text, "", 1),
             number_in_file(phrase_of("%s/cpu.cfs_period_us", folder).text, "", 0));
    return quota > 0 && isfinite(quota) ? ceil(quota / period) : INFINITY;
}

/* A line of the list is "0::PATH", or "N:CONTROLLERS:PATH" in version 1. Of equal limits the
 * outermost counts, since more processes share it. */
static group_limit least_limit(const char *root, const char *controller,
                               double (*limit_in)(const char *folder))
{
    group_limit found = {INFINITY};
    FILE *groups = fopen(phrase_of("%s/proc/self/cgroup", root).text, "r");
    for (char line[400]; groups && fgets(line, sizeof line, groups);) {
        const char *controllers = strchr(line, ':');
        char *path = strchr(line, '/');
        if (!path || !controllers) continue;
        const bool is_old = lists(controllers + 1, controller);
        if (!is_old && controllers[1] != ':') continue;
        for (char *end = path + strcspn(path, "\n"); end; end = strrchr(path, '/')) {
            *end = '\0';
            const phrase folder =
                phrase_of("%s/sys/fs/cgroup/%s%s", root, is_old ? controller : "", path);
            const double limit = limit_in(folder.text);
            struct stat group;
            if (isfinite(limit) && limit <= found.amount && stat(folder.text, &group) == 0)
                found = (group_limit){limit, group.st_ino};
        }
    }
    if (groups) fclose(groups);
    return found;
}

double memory_allowed(const char *root, int ranks)
{
    double bytes = fmin((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE),
                        least_limit(root, "memory", memory_limit_in).amount);
    struct rlimit each;
    if (getrlimit(RLIMIT_AS, &each) == 0) bytes = fmin(bytes, (double)each.rlim_cur * ranks);
    return bytes;
}

group_limit cores_allowed(const char *root) { return least_limit(root, "cpu", cpu_limit_in); }

/* glibc reserves 64 MiB of it for each thread that allocates. */
void spare_address_space(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1);
}

/* In pieces, since Linux may refuse one mapping as large as its memory, and grant it in several. */
bool address_space_has_room(double bytes)
{
    const size_t piece = (size_t)fmin(bytes, 0x1p30);
    if (!piece) return true;
    void *taken = mmap(NULL, piece, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (taken == MAP_FAILED) return false;
    const bool has_room = address_space_has_room(bytes - (double)piece);
    munmap(taken, piece);
    return has_room;
}

/* getrusage() would also count the memory of whatever program started this one. */
int64_t peak_resident_bytes(void)
{
    const double kibibytes = number_in_file("/proc/self/status", "VmHWM:", 0);
    return isfinite(kibibytes) ? 1024 * (int64_t)kibibytes : 0;
}
