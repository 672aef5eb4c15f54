/* The limits of control groups, read from a tree of files that the test lays out. */
#include "unit.h"

#include "core/system.h"
#include "core/text.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static phrase root;

static int make_root(void **state __attribute__((unused)))
{
    root = phrase_of("%s/kerndeck-XXXXXX", P_tmpdir);
    return !mkdtemp(root.text);
}

static int remove_one(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static int remove_root(void **state __attribute__((unused)))
{
    return nftw(root.text, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *text)
{
    phrase path = phrase_of("%s/%s", root.text, name);
    for (char *slash = path.text + strlen(root.text); (slash = strchr(slash + 1, '/'));)
        mkdir(phrase_of("%.*s", (int)(slash - path.text), path.text).text, 0700);
    FILE *file = fopen(path.text, "w");
    assert_non_null(file);
    if (!file) return;
    fputs(text, file);
    fclose(file);
}

TEST(the_tightest_quota_on_the_way_to_the_root_counts)
{
    put("proc/self/cgroup", "0::/slurm/job_7/step_0\n");
    put("sys/fs/cgroup/slurm/job_7/step_0/cpu.max", "max 100000\n");
    assert_true(isinf(cores_allowed(root.text).amount));
    put("sys/fs/cgroup/slurm/cpu.max", "800000 100000\n");
    put("sys/fs/cgroup/slurm/job_7/cpu.max", "125000 50000\n");
    put("sys/fs/cgroup/slurm/job_8/cpu.max", "100000 100000\n");
    assert_int_equal(cores_allowed(root.text).amount, 3);
    put("sys/fs/cgroup/slurm/job_7/memory.max", "4096\n");
    assert_int_equal(memory_allowed(root.text, 1), 4096);
}

TEST(version_1_keeps_a_tree_for_each_controller)
{
    put("proc/self/cgroup", "5:cpuset:/pinned\n4:cpu,cpuacct:/job\n3:memory:/other\n");
    put("sys/fs/cgroup/cpu/pinned/cpu.cfs_quota_us", "100000\n");
    put("sys/fs/cgroup/cpu/pinned/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "-1\n");
    assert_true(isinf(cores_allowed(root.text).amount));
    put("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "400000\n");
    assert_int_equal(cores_allowed(root.text).amount, 4);
    put("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "8192\n");
    assert_int_equal(memory_allowed(root.text, 1), 8192);
}

int test_system(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_tightest_quota_on_the_way_to_the_root_counts, make_root,
                                        remove_root),
        cmocka_unit_test_setup_teardown(version_1_keeps_a_tree_for_each_controller, make_root,
                                        remove_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
