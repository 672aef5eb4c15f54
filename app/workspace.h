/* The files of a job. It writes only inside NAME.work/, which it holds locked, and a file leaves
 * that folder by one rename after it is closed and on disk. Rank 0 does the file system's work. */
#pragma once

#include "plan.h"

#include <limits.h>

typedef struct {
    char output[PATH_MAX], partial[PATH_MAX], folder[PATH_MAX], lock[PATH_MAX], draft[PATH_MAX];
    bool keeps_draft; /* it is a whole file, even if it could not be renamed */
    int lock_file;    /* 0 while it is not held */
} workspace;

/* Names the files, and checks that the job would overwrite none of its inputs. Writes nothing. */
bool workspace_plan(workspace *files, const plan *job, const char *deck_path);

/* Collective. Makes the folders and takes the lock. */
bool workspace_open(workspace *files);

/* Collective. The draft becomes the output, or else the partial file. */
bool workspace_commit(workspace *files, bool complete);

/* Removes the folder, unless a whole draft is left in it. */
void workspace_free(workspace *files);
