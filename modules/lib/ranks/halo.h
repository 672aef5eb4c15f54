/* The elements of a vector that this rank's rows need from other ranks: its ghosts. */
#pragma once

#include "core/buffer.h"
#include "ranks/comm.h"

typedef struct {
    list receives, sends;      /* of halo_message */
    buffer sent_rows;          /* int32_t [outgoing.count] */
    buffer outgoing, incoming; /* double */
    MPI_Request *requests;     /* [receives.count + sends.count] */
} halo;

/* Collective. `ghosts` are rising global indices into a vector of length n. */
bool halo_build(halo *made, const int64_t *ghosts, int64_t count, int64_t n);
void halo_free(halo *of);

/* Starts to exchange x, or scale * x. Both are on the device. */
void halo_begin(halo *of, const double *x, const double *scale);

/* Lets MPI move the messages on. */
void halo_advance(halo *of);

/* Waits, and returns the ghosts on the device. */
const double *halo_end(halo *of);
