/* Counts what each rank will receive, and describes the schedule. */
#pragma once

#include "sketch/trace.h"

void count_traffic(sketch_plan *plan);

/* Appends a line for each movement of the program, and the totals. */
void describe_traffic(const sketch_plan *plan, list *lines);

/* In a binomial tree of so many members, the children of one are at each power of two below this
 * after it, as far as there are members. */
static inline int64_t reach_of_member(int64_t member, int64_t members)
{
    return least(member ? member & -member : members, members - member);
}

static inline int64_t parent_of_member(int64_t member) { return member & (member - 1); }
