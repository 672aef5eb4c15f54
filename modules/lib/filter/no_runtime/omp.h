/* The plug-in is compiled without OpenMP's runtime, so its kernels run on the thread that calls it.
 * A second runtime in a user's process could clash with the first, and would not survive a fork. */
#pragma once

#include <stddef.h>

static inline int omp_in_parallel(void) { return 0; }
static inline int omp_get_thread_num(void) { return 0; }

/* Named only by code for a GPU, which is compiled away. */
int omp_get_initial_device(void);
void *omp_target_alloc(size_t bytes, int device);
void omp_target_free(void *memory, int device);
int omp_target_memcpy(void *to, const void *from, size_t bytes, size_t to_offset,
                      size_t from_offset, int to_device, int from_device);
