/* The host's account of a front. It has the pivots that its children have delayed, its own, and its
 * border. Its columns are cut into panels, which its ranks hold in turn. */
#pragma once

#include "direct/arena.h"
#include "direct/extend_add.h"

enum { PANEL_WIDTH = 192, STRIP_ROWS = 24 };

typedef struct {
    double *first; /* NULL if it is another rank's, or has been given back */
    int64_t done;  /* its first so many columns have been eliminated */
} panel;

typedef struct {
    int32_t order, summed, delayed; /* the first `summed` rows and columns may be pivots */
    int32_t eliminated;
    int32_t is_small; /* one panel, which one tile eliminates */
    int32_t is_symmetric, node, panel_count;
    range ranks;
    panel *panels;
    int32_t *rows, *columns; /* [summed]: which of the tree's they are */
} front;

/* Gives a front its sizes and its lists, once its children are done. */
void open_front(const assembly_tree *tree, front *all, int32_t node, range ranks);

/* Gives back its panels too. */
void close_front(front *of, arena *memory);

int64_t panel_columns(const front *of, int64_t index);
int64_t panel_words(const front *of, int64_t index);
int panel_owner(const front *of, int64_t index);
panel_view view_of_panel(const front *of, int64_t index);

/* For this rank's panels. The column counts within the panel. */
double *front_element(const front *of, int64_t index, int64_t row, int64_t column);

/* The fully summed columns of a panel. */
int64_t panel_candidates(const front *of, int64_t index);

/* Follows a panel's elimination in the lists. */
void apply_notes(front *to, int64_t index, const pivot_note *notes);

/* Appends the fully summed columns that are left, in the order of the panels. */
void append_left_columns(const front *of, list *columns);

/* A part of a child's update that lies in one of its panels, and goes to one of its parent's. */
typedef struct {
    update_piece piece; /* without `first`, unless it is this rank's */
    int from_rank;
    int64_t to_panel;
} update_part;

/* Appends the parts of all its children's updates. `places` is the tree's, on the device. */
void list_update_parts(const assembly_tree *tree, const int32_t *host_places, const int32_t *places,
                       const front *all, int32_t node, list *parts);

/* From its first element to its last. */
int64_t piece_words(const update_piece *of);

/* For ranks that took no part: what its parent must know of a finished front. The second returns
 * where the next starts. */
void append_front(const front *of, list *words);
const int32_t *restore_front(const int32_t *words, front *all);
