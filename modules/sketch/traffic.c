/* Equal movements are counted together, and on a table that spans only the axes that matter. */
#include "sketch/traffic.h"

#include "core/real_bits.h"
#include "sketch/demand.h"

#include <math.h>
#include <string.h>

typedef struct {
    double words, messages;
} received;

/* What one rank that takes part receives, of a block of so many elements. */
static received received_by(int64_t kind, int64_t elements, int64_t position, int64_t size)
{
    const int64_t piece = share_of(elements, position, size).count,
                  children = bit_length(reach_of_member(position, size) - 1);
    const double whole = (double)elements;
    switch (kind) {
    case SCATTERED_FOLD:
        return (received){(double)(piece * (size - 1)), piece ? (double)size - 1 : 0};
    case GATHERED_PIECES:
        return (received){whole - (double)piece, (double)(least(elements, size) - (piece > 0))};
    case TREE_FOLD: return (received){whole * (double)children, elements ? (double)children : 0};
    default: return (received){whole, elements > 0};
    }
}

enum { PART_WORD, KIND_WORD, AXIS_WORD, SOURCES_WORD, RANKS_WORD, SHAPES_WORD };

/* For each set of axes, the sum of the movements that span just those. */
typedef struct {
    grid_table words[1 << MOST_AXES], messages[1 << MOST_AXES];
} tally;

static void tally_free(tally *of)
{
    for (int axes = 0; axes < COUNT_OF(of->words); axes++) {
        if (of->words[axes].entries) release(of->words[axes].entries - 1);
        if (of->messages[axes].entries) release(of->messages[axes].entries - 1);
    }
}

static void add_real(const grid_table *to, grid_point point, double more)
{
    int64_t *place = place_in_table(to, point);
    *place = (int64_t)bits_of_double(double_of_bits(*place) + more);
}

static void add_movements(sketch_plan *plan, const int64_t *key, double times, tally *to)
{
    rank_grid *grid = &plan->grid;
    const int axis = (int)key[AXIS_WORD];
    const grid_table sources = table_at(grid, (table_id)key[SOURCES_WORD]),
                     ranks = table_at(grid, (table_id)key[RANKS_WORD]),
                     shapes = table_at(grid, (table_id)key[SHAPES_WORD]);
    const unsigned axes = sources.axes | ranks.axes | shapes.axes | 1U << axis;
    if (!to->words[axes].entries) {
        to->words[axes] = draft_table(grid, axes);
        to->messages[axes] = draft_table(grid, axes);
    }
    double most = 0;
    FOR_POINTS(point, grid, axes) {
        if (!entry_at(&ranks, point) ||
            (key[KIND_WORD] == COPIED_BLOCK && entry_at(&sources, point) == point.at[axis]))
            continue;
        const received own =
            received_by(key[KIND_WORD], shape_count(shape_in(grid, entry_at(&shapes, point))),
                        point.at[axis], grid->sizes[axis]);
        add_real(&to->words[axes], point, times * own.words);
        add_real(&to->messages[axes], point, times * own.messages);
        most = fmax(most, own.words);
    }
    written_part *part = &plan->parts[key[PART_WORD]];
    part->words = fmax(part->words, most);
}

static double most_on_a_rank(rank_grid *grid, const grid_table *tables)
{
    grid_table used[1 << MOST_AXES];
    int count = 0;
    unsigned axes = 0;
    FOR_ALL(one, tables, COUNT_OF(used))
        if (one->entries) axes |= (used[count++] = *one).axes;
    double most = 0;
    FOR_POINTS(point, grid, axes) {
        double sum = 0;
        FOR_ALL(one, used, count) sum += double_of_bits(entry_at(one, point));
        most = fmax(most, sum);
    }
    return most;
}

static const char *manner_of(sketch_plan *plan, const event *of)
{
    if (of->kind == SPLIT_BLOCK)
        return axes_of_cuts(of->cuts) ? "split" : "whole copy on every rank";
    if (of->kind == SCATTERED_FOLD) return "reduce-scatter";
    if (of->kind == GATHERED_PIECES) return "reduce-scatter and gather";
    if (of->kind == TREE_FOLD) return "reduction by a tree";
    if (of->ends_reduction) return "reduction and broadcast by trees";
    const unsigned axes = axes_of(&plan->grid, of->sources);
    if (!(axes >> of->axis & 1)) return "broadcast";
    if (senders_for(plan, of, ON_ALL_RANKS) != ON_ALL_RANKS) return "broadcast within groups";
    return axes & (axes - 1) ? "tilt" : "point to point";
}

/* The second half of a reduction only names it anew. */
static void note_event(sketch_plan *plan, const event *of)
{
    written_part *part = part_of(plan, of->written);

    const bool is_needed = of->needed != ON_NO_RANK;
    if (is_needed) part->manner = manner_of(plan, of);
    part->axis = of->kind == SPLIT_BLOCK ? NO_AXIS : of->axis;
    if (of->kind == SPLIT_BLOCK)
        part->words = fmax(part->words, (double)most_elements(&plan->grid, shapes_of(plan, of)));
    if (of->ends_reduction) return;
    part->times += is_needed;
    part->dropped += !is_needed;
    part->early += of->starts_early;
}

void count_traffic(sketch_plan *plan)
{
    SCOPED(catalog) kinds = {0};
    FOR_ITEMS(const event, one, &plan->events) {
        if (failed() || (!is_movement(one->kind) && one->kind != SPLIT_BLOCK)) continue;
        note_event(plan, one);
        if (one->needed == ON_NO_RANK || one->kind == SPLIT_BLOCK) continue;
        const table_id ranks =
            one->kind == TREE_FOLD ? lines_through(plan, one->needed, one->axis) : one->needed;
        const int32_t number = NUMBER_OF(&kinds, one->written - plan->source->tree, one->kind,
                                         one->axis, one->sources, ranks, shapes_of(plan, one));
        if (!failed()) catalog_at(&kinds, number)->note++;
    }
    SCOPED(tally) all = {0};
    FOR_ITEMS(const catalog_entry, kind, &kinds.entries)
        add_movements(plan, kind->words, (double)(kind->note - NOT_NOTED), &all);
    plan->words = most_on_a_rank(&plan->grid, all.words);
    plan->messages = most_on_a_rank(&plan->grid, all.messages);
}

static void add_line(list *to, phrase line)
{
    append_text(to, line.text, strlen(line.text));
    append_text(to, "\n", 1);
}

static phrase part_text(const sketch_plan *plan, const written_part *of, int line)
{
    phrase text = phrase_of("line %d: %s", line, of->times ? of->manner : "a movement");
    if (of->axis != NO_AXIS) phrase_add(&text, " along %s", plan->axis_names[of->axis]);
    if (of->times) phrase_add(&text, "; %s", counted(of->times, "time").text);
    if (of->times)
        phrase_add(&text, of->words ? ", of up to %.0f words" : ", with no message", of->words);
    if (of->early && of->words) phrase_add(&text, "; %ld begun early", of->early);
    if (of->dropped) phrase_add(&text, "; %ld dropped, as never read", of->dropped);
    return text;
}

void describe_traffic(const sketch_plan *plan, list *lines)
{
    const syntax *tree = plan->source->tree;
    for (int k = 0; k < plan->source->node_count; k++) {
        if (!plan->parts[k].times && !plan->parts[k].dropped) continue;

        add_line(lines, part_text(plan, &plan->parts[k], line_of(plan, tree + k)));
    }
    add_line(lines,
             phrase_of("words a rank: %.0f; messages a rank: %.0f", plan->words, plan->messages));
    if (plan->precision != EXACT)
        add_line(
            lines,
            phrase_of("these are bounds: for so many ranks, each block was taken to be as "
                      "large as the largest%s",
                      plan->precision == WITH_ALL_NEEDED ? ", and to be read everywhere" : ""));
}
