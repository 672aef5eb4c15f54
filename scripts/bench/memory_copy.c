/* memory_copy BYTES: prints the median seconds that all threads take to copy so many bytes, between
 * arrays that they have touched. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REPEATS = 9 };

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int count, char **words)
{
    const size_t bytes = strtoul(words[count - 1], NULL, 10), share = bytes / omp_get_max_threads();
    char *from = malloc(bytes), *to = malloc(bytes);
    double seconds[REPEATS];
#pragma omp parallel
    memset(from + omp_get_thread_num() * share, 1, share);
    for (int i = 0; i < REPEATS; i++) {
        const double start = omp_get_wtime();
#pragma omp parallel
        memcpy(to + omp_get_thread_num() * share, from + omp_get_thread_num() * share, share);
        seconds[i] = omp_get_wtime() - start;
    }
    qsort(seconds, REPEATS, sizeof *seconds, compare);
    printf("%.6f\n", seconds[REPEATS / 2]);
    const int status = to[share / 2] != 1;
    free(from);
    free(to);
    return status;
}
