/* The three variants. */
#pragma once

#include "ifcg/solver.h"

/* Runs up to `fuse` iterations. */
void run_window(solver *s);
