#include "core/system.h"

#include "core/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The number after a label at the start of a line of one of Linux's files; infinity if none. */
static double number_in_file(const char *path, const char *label)
{
    double number = INFINITY;
    FILE *file = fopen(path, "r");
    for (char line[256]; file && fgets(line, sizeof line, file);) {
        const char *after = line + strlen(label);
        if (strncmp(line, label, strlen(label)) == 0 &&
            !scan_real(after + strspn(after, " \t"), &number))
            number = INFINITY;
    }
    if (file) fclose(file);
    return number;
}

/* The least limit of this process's control group and those above it, where a scheduler or a
 * container has set one. A line of the list is "0::PATH", or "N:memory:PATH" in version 1. */
static double control_group_limit(void)
{
    double limit = INFINITY;
    FILE *groups = fopen("/proc/self/cgroup", "r");
    for (char line[400]; groups && fgets(line, sizeof line, groups);) {
        const bool is_old = strstr(line, ":memory:");
        char *path = strchr(line, '/');
        if (!path || (!is_old && strncmp(line, "0::", 3) != 0)) continue;
        for (char *end = path + strcspn(path, "\n"); end; end = strrchr(path, '/')) {
            *end = '\0';
            limit = fmin(
                limit,
                number_in_file(phrase_of(is_old ? "/sys/fs/cgroup/memory%s/memory.limit_in_bytes"
                                                : "/sys/fs/cgroup%s/memory.max",
                                         path)
                                   .text,
                               ""));
        }
    }
    if (groups) fclose(groups);
    return limit;
}

double memory_allowed(void)
{
    return fmin((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE),
                control_group_limit());
}

double cores_allowed(void)
{
    char line[64] = "";
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "r");
    if (!file) return INFINITY;
    double quota = 0, period = 0;
    const char *space = fgets(line, sizeof line, file) ? scan_real(line, &quota) : NULL;
    fclose(file);
    return space && scan_real(space + 1, &period) ? ceil(quota / period) : INFINITY;
}

/* getrusage() would also count the memory of whatever program started this one. */
int64_t peak_resident_bytes(void)
{
    const double kibibytes = number_in_file("/proc/self/status", "VmHWM:");
    return isfinite(kibibytes) ? 1024 * (int64_t)kibibytes : 0;
}
