#pragma once

/* Prints the summary of an output. Not collective. */
void show_output(const char *path);
