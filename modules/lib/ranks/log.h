/* Lines for the user. Rank 0 speaks for the job; on other ranks these do nothing. */
#pragma once

#include "core/error.h"

/* To standard output, flushed at once, since a batch job's log is a file. */
void log_line(const char *format, ...) PRINTF_LIKE(1);

/* To standard error. */
void warn(const char *format, ...) PRINTF_LIKE(1);

/* Drops all later lines, but no warnings. */
void log_silence(void);

/* Within a loop, lines are dropped, and only the first few warnings are given. Returns what held
 * before. */
bool log_hush(bool is_hushed);
