#!/usr/bin/env bash
# sbatch [sbatch options] scripts/job.slurm DECK [overrides]
#
# Runs a deck until it is finished, over as many allocations as that takes. Options to sbatch replace
# those below; for GPUs, add --gpus-per-task=1. KERNDECK is the executable, if it is not on the PATH.
#SBATCH --job-name=kerndeck
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append
set -uo pipefail

# srun does not take the cores of a task from sbatch. Each rank sees only the GPU nearest to them.
placement=(--cpus-per-task="${SLURM_CPUS_PER_TASK:-1}")
if [[ -n ${SLURM_GPUS_PER_TASK:-} ]]; then
    placement+=(--gpus-per-task="$SLURM_GPUS_PER_TASK" --gpu-bind=single:1)
fi

kerndeck=(srun "${placement[@]}" "${KERNDECK:-kerndeck}")

# Without MPI each task would be a job of its own, and one of them would do all the work.
if grep -m 1 'MPI has not joined' <<<"$("${kerndeck[@]}" devices 2>&1)" >&2; then exit 2; fi

"${kerndeck[@]}" run "$@" --resume
status=$?
if ((status == 75 && ${SLURM_RESTART_COUNT:-0} < ${MOST_REQUEUES:-20})); then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
