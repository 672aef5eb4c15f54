/* The log of a job, and the plan that `check` prints. */
#pragma once

#include "plan.h"
#include "ranks/phase_times.h"

typedef struct {
    double seconds, saving; /* on the slowest rank */
    phase_times by_phase;
} step_times;

/* Collective. The version, the ranks and the device, with a warning if those are not as asked. */
void report_machine(device_choice asked);

void report_start(const plan *job, int index);
void report_plan(const plan *job);
void report_result(const planned_step *one, const step_times *times, bool has_failed);
void report_attributes(const char *start, const attributes *all);

/* Collective. The closing table, of the first `count` steps. */
void report_times(const plan *job, const step_times *times, int count, double total);

/* Collective. What each rank would take, for `devices`. */
void report_devices(bool with_bandwidth);
