/* What mpirun, srun and their kin tell a process through its environment, before MPI has started.
 */
#pragma once

#include <stdbool.h>

/* Its rank among those of its node; -1 if no launcher says. */
int launcher_node_rank(void);

/* Whether any launcher has started it. */
bool is_launched(void);

/* How many processes were started together; 1 if no launcher says. */
int launcher_processes(void);
