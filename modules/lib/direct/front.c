#include "direct/front.h"

#include <string.h>

/* Up to this order one tile is faster than a series of launches. */
static int32_t largest_small_front(void) { return device_is_host() ? 128 : 320; }

static void allocate_lists(front *of)
{
    of->panels =
        allocate_zeroed(1, of->panel_count * sizeof(panel) + 2L * of->summed * sizeof(int32_t));
    if (!of->panels) return;
    of->rows = (int32_t *)(of->panels + of->panel_count);
    of->columns = of->rows + of->summed;
}

int64_t panel_columns(const front *of, int64_t index)
{
    return of->is_small ? of->order : least(of->order - index * PANEL_WIDTH, PANEL_WIDTH);
}

int64_t panel_candidates(const front *of, int64_t index)
{
    return least(greatest(of->summed - index * PANEL_WIDTH, 0), panel_columns(of, index));
}

static int32_t *copy_left_columns(const front *of, int32_t *to)
{
    for (int64_t index = 0; index < of->panel_count; index++)
        for (int64_t j = of->panels[index].done; j < panel_candidates(of, index); j++)
            *to++ = of->columns[index * PANEL_WIDTH + j];
    return to;
}

void append_left_columns(const front *of, list *columns)
{
    int32_t *room = list_extend(columns, of->summed - of->eliminated, sizeof *room);
    if (room) copy_left_columns(of, room);
}

void open_front(const assembly_tree *tree, front *all, int32_t node, range ranks)
{
    const tree_node *own = &tree->nodes[node];
    front *made = &all[node];
    *made = (front){.is_symmetric = tree->is_symmetric, node, .ranks = ranks};
    for (int32_t child = own->first_child; child != NO_FRONT;
         child = tree->nodes[child].next_sibling)
        made->delayed += all[child].summed - all[child].eliminated;
    made->summed = made->delayed + own->pivots;
    made->order = made->summed + own->border;
    made->is_small = ranks.count == 1 && made->order <= largest_small_front();
    made->panel_count = made->is_small ? 1 : (int32_t)divide_up(made->order, PANEL_WIDTH);
    allocate_lists(made);
    if (!made->panels) return;
    int32_t at = 0;
    for (int32_t child = own->first_child; at < made->delayed;
         child = tree->nodes[child].next_sibling) {
        const front *from = &all[child];
        copy_left_columns(from, made->columns + at);
        for (int32_t i = from->eliminated; i < from->summed; i++) made->rows[at++] = from->rows[i];
    }
    for (int32_t k = 0; k < own->pivots; k++)
        made->rows[at + k] = made->columns[at + k] = own->first + k;
}

/* The product writes whole strips, which may start a little above the diagonal. */
static int64_t top_of(const front *of, int64_t index)
{
    return of->is_symmetric ? greatest(index * PANEL_WIDTH - STRIP_ROWS, 0) : 0;
}

/* Vectors and strips run on past the last row. A stride of many lines would crowd a few cache sets.
 */
static int64_t stride_of(const front *of, int64_t index)
{
    const int64_t stride = round_up(
        of->order - top_of(of, index) + (of->is_small ? VECTOR_WORDS : STRIP_ROWS) - 1, LINE_WORDS);
    return stride % 64 ? stride : stride + LINE_WORDS;
}

int64_t panel_words(const front *of, int64_t index)
{
    return panel_columns(of, index) * stride_of(of, index);
}

/* A chain of narrow fronts would otherwise all be one rank's. */
int panel_owner(const front *of, int64_t index)
{
    return (int)(of->ranks.first +
                 (of->ranks.count > 1 ? (index + of->node) % of->ranks.count : 0));
}

panel_view view_of_panel(const front *of, int64_t index)
{
    return (panel_view){of->panels[index].first, stride_of(of, index), top_of(of, index),
                        index * PANEL_WIDTH};
}

double *front_element(const front *of, int64_t index, int64_t row, int64_t column)
{
    return of->panels[index].first + (column * stride_of(of, index) + row - top_of(of, index));
}

void close_front(front *of, arena *memory)
{
    for (int64_t index = 0; memory && of->panels && index < of->panel_count; index++)
        arena_give(memory, of->panels[index].first, panel_words(of, index));
    release(of->panels);
    of->panels = NULL;
}

static void swap(int32_t *names, int64_t i, int64_t j)
{
    const int32_t kept = names[i];
    names[i] = names[j];
    names[j] = kept;
}

void apply_notes(front *to, int64_t index, const pivot_note *notes)
{
    const int32_t done = notes->row;
    const int64_t candidates = panel_candidates(to, index);
    for (int32_t k = 0; k < done; k++) swap(to->rows + to->eliminated, k, notes[1 + k].row);
    for (int64_t k = 0; k < candidates - done; k++)
        swap(to->columns + index * PANEL_WIDTH, notes[1 + k].failure, candidates - 1 - k);
    to->panels[index].done = done;
    to->eliminated += done;
}

int64_t piece_words(const update_piece *of)
{
    return (of->columns.count - 1) * of->stride + of->rows - of->first_row;
}

/* `whole` is the child's update, with the host's places. */
static void list_child_parts(const front *child, const front *parent, update_piece whole,
                             const int32_t *places, list *parts)
{
    for (int64_t index = 0, next = 0; index < child->panel_count; index++) {
        const int64_t start = next, done = child->panels[index].done,
                      end = start + panel_columns(child, index) - done;
        while (next < end) {
            update_part one = {whole, panel_owner(child, index)};
            one.piece.columns = (range){next, end - next};
            one.to_panel = parent->is_small ? 0 : place_in_parent(&whole, next) / PANEL_WIDTH;
            if (!parent->is_small)
                one.piece.columns.count =
                    column_reaching(&one.piece, (one.to_panel + 1) * PANEL_WIDTH) - next;
            one.piece.places = places;
            one.piece.stride = stride_of(child, index);
            one.piece.first_row = child->is_symmetric ? next : 0;
            if (child->panels[index].first)
                one.piece.first = front_element(
                    child, index, child->eliminated + one.piece.first_row, done + next - start);
            LIST_APPEND(parts, update_part, one.piece, one.from_rank, one.to_panel);
            next += one.piece.columns.count;
        }
    }
}

void list_update_parts(const assembly_tree *tree, const int32_t *host_places, const int32_t *places,
                       const front *all, int32_t node, list *parts)
{
    int64_t delayed = 0;
    for (int32_t child = tree->nodes[node].first_child; child != NO_FRONT;
         child = tree->nodes[child].next_sibling) {
        const front *from = &all[child];
        const int64_t first = tree->nodes[child].first_border;
        const update_piece whole = {.places = host_places + first,
                                    .rows = from->order - from->eliminated,
                                    .delayed = {delayed, from->summed - from->eliminated},
                                    all[node].delayed};
        list_child_parts(from, &all[node], whole, places + first, parts);
        delayed += whole.delayed.count;
    }
}

enum { HEAD_WORDS = offsetof(front, panels) / sizeof(int32_t) };

void append_front(const front *of, list *words)
{
    int32_t *to = list_extend(words, HEAD_WORDS + of->panel_count + 2L * of->summed, sizeof *to);
    if (!to) return;
    memcpy(to, of, HEAD_WORDS * sizeof *to);
    for (int64_t index = 0; index < of->panel_count; index++)
        to[HEAD_WORDS + index] = (int32_t)of->panels[index].done;
    memcpy(to + HEAD_WORDS + of->panel_count, of->rows, 2L * of->summed * sizeof *to);
}

const int32_t *restore_front(const int32_t *words, front *all)
{
    front made = {0};
    memcpy(&made, words, HEAD_WORDS * sizeof *words);
    const int32_t *done = words + HEAD_WORDS, *names = done + made.panel_count;
    if (!all[made.node].panels) allocate_lists(&made);
    if (made.panels) {
        for (int64_t index = 0; index < made.panel_count; index++)
            made.panels[index].done = done[index];
        memcpy(made.rows, names, 2L * made.summed * sizeof *names);
        all[made.node] = made;
    }
    return names + 2L * made.summed;
}
