/* The files of a job. It writes only inside NAME.work/, which it holds locked. A file there gets
 * its name by one rename after it is closed and on disk, and is never written again, so a job that
 * is killed at any instant leaves whole files. Rank 0 does the file system's work. */
#pragma once

#include "plan.h"

#include <limits.h>

typedef struct {
    char output[PATH_MAX], partial[PATH_MAX], xdmf[PATH_MAX], folder[PATH_MAX], lock[PATH_MAX];
    char draft[PATH_MAX], scratch[PATH_MAX]; /* being written: steps, and a state */
    char state[PATH_MAX];                    /* of the step that was running */
    char failure_mark[PATH_MAX];             /* there if the state's step has failed since */
    int parts;                               /* files of finished steps */
    bool keeps_draft; /* it is a whole file, even if it could not be renamed */
    int lock_file;    /* 0 while it is not held */
} workspace;

typedef struct {
    char text[PATH_MAX];
} path_text;

enum { PARTIAL_FILE = -1 };

path_text part_path(const workspace *files, int part);

/* Names the files, and checks that the job would overwrite none of its inputs. Writes nothing. */
bool workspace_plan(workspace *files, const plan *job, const char *deck_path);

/* Collective. Makes the folders and takes the lock. Unless the job resumes, a checkpoint goes. */
bool workspace_open(workspace *files, bool resumes);

/* Collective. Gives a closed file its name. */
bool workspace_commit(const char *from, const char *to);

/* Collective. The draft becomes the output, and the checkpoint goes; or else the partial file. */
bool workspace_publish(workspace *files, bool is_complete);
void workspace_mark_failure(const workspace *files);

/* Removes the folder, unless a checkpoint or a whole draft is left in it. */
void workspace_free(workspace *files);
