/* `kerndeck help`, from the tables that validate a deck. */
#pragma once

void print_help(void);
void print_operation_help(const char *name);
