/* A job writes only inside NAME.work/, which it holds locked. A file there gets its name by one
 * rename after it is closed and on disk, and is never written again, so a job that is killed at any
 * instant leaves whole files. Rank 0 does the file system's work. */
#pragma once

#include "job_files.h"

typedef struct {
    job_files names;
    path_text draft;   /* the steps that are being written */
    uint64_t next_tag; /* of a file that is being written */
    bool keeps_draft;  /* it is a whole file, even if it could not be renamed */
    bool ends_former;  /* the former checkpoint is this job's, and goes with its own */
    int lock_file;     /* 0 while it is not held */
} workspace;

/* Collective. Makes the folders and takes the lock. Unless the job resumes, a checkpoint goes. */
bool workspace_open(workspace *files, bool resumes);

/* Collective. Makes an empty file under a name that no rank has ever used. An NFS client remembers
 * what a name meant, and would write into the file that has since been renamed. */
path_text workspace_new_file(workspace *files);

/* Collective. Seals a closed file of the checkpoint, and gives it its name. */
bool workspace_commit(const char *from, const char *to);

/* Collective. The draft becomes the output, and the checkpoint goes; or else the partial file. */
bool workspace_publish(workspace *files, bool is_complete);
void workspace_mark_failure(const workspace *files);

/* The files that may hold finished steps are numbered from the oldest: the former checkpoint's, the
 * partial file, and from 0 on the parts. */
enum { PARTIAL_FILE = -1 };
int oldest_source(const workspace *files);
path_text source_path(const workspace *files, int source);

/* Collective. */
bool file_exists(const char *path);

/* Removes the folder, unless a checkpoint or a whole draft is left in it. */
void workspace_free(workspace *files);
