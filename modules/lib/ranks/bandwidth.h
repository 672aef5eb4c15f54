/* The device's memory bandwidth, which bounds every kernel but the dense product. */
#pragma once

/* Collective, so that the ranks of a node compete as they do in a job. The bytes that a kernel
 * reads and writes in a second as it copies 256 MiB, at the best of several tries. */
double measure_bandwidth(void);
