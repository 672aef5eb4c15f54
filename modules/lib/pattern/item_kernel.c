#include "pattern/item_kernel.h"

#include "pattern/linked_machine.h"

/* Of the tap's array, whose first axis is the items'. */
static int64_t row_width(tap read)
{
    return read.array ? shape_count(read.array->shape) / read.array->shape.sizes[0] : 1;
}

static int64_t add_column(item_program *to, column_use use, int64_t width, int64_t *strips)
{
    LIST_APPEND(&to->columns, item_column, use, width, *strips);
    return (*strips += width) - width;
}

static int64_t strip_of_input(item_program *to, tap read, int64_t *strips)
{
    for (int64_t k = 0; k < to->inputs.count && !failed(); k++)
        if (input_meaning(to, k).array == read.array && input_meaning(to, k).place == read.place)
            return input_column(to, k)->first_strip + read.component;
    LIST_APPEND(&to->inputs, tap, read.array, read.place);
    return add_column(to, READ_ROWS, row_width(read), strips) + read.component;
}

void build_item_program(item_program *made, const list *roots, const int64_t *widths, int outputs,
                        int64_t most_items)
{
    *made = (item_program){0};
    program *code = &made->program;
    if (!failed()) compile_outputs(code, (node **)roots->items, (int)roots->count);
    const int64_t taps = code->sources.count, constants = code->code.constants.count;
    SCOPED_MEMORY linked_operand *places = allocate(taps + roots->count, sizeof *places);
    int64_t strips = code->slots;
    for (int64_t k = 0; k < taps && !failed(); k++) {
        const tap read = tap_at(code, k);
        places[k] = read.place == AS_SINGLE
                        ? (linked_operand){IN_CONSTANTS, constants + made->singles.count * STRIP}
                        : (linked_operand){IN_SLOT, strip_of_input(made, read, &strips)};
        if (read.place == AS_SINGLE) LIST_APPEND(&made->singles, node *, read.array);
    }
    for (int64_t k = 0; k < roots->count && !failed(); k++)
        places[taps + k] = (linked_operand){IN_SLOT, strips + k};
    FOR_ALL(width, widths, outputs) add_column(made, WRITE_ROWS, *width, &strips);
    made->room = lane_room_of(strips, greatest(divide_up(most_items, STRIP), 1));
    if (failed()) return;
    FOR_ALL(place, places, taps + roots->count)
        place->offset *= place->place == IN_SLOT ? made->room.strip_stride : 1;
    list linked = {0};
    link_program(&linked, code, places, made->room);
    made->instructions = buffer_from_list(&linked, sizeof(linked_instruction));
    buffer_grow(&code->code.constants, constants + made->singles.count * STRIP + 1);
}

void item_program_free(item_program *of)
{
    program_free(&of->program);
    list_free(&of->columns);
    list_free(&of->inputs);
    list_free(&of->singles);
    FREE_BUFFERS(&of->instructions, &of->scratch, &of->table);
}

void set_single(item_program *of, int64_t k, word to)
{
    buffer *constants = &of->program.code.constants;
    word *all = on_host(constants, UPDATE);
    for (int i = 0; all && i < STRIP; i++)
        all[constants->count - 1 - (of->singles.count - k) * STRIP + i] = to;
}

typedef struct {
    const linked_instruction *instructions;
    const item_column *columns;
    word *constants, *scratch;
    int64_t length, input_count, column_count, items, lanes;
    lane_room room;
} item_job;

/* The usual widths get loops of their own. */
#define WITH_CONSTANT_WIDTH(width, given, ...)   \
    if (!OFFLOAD_BUILD && (given) == 1) {        \
        const int64_t width = 1;                 \
        __VA_ARGS__;                             \
    } else if (!OFFLOAD_BUILD && (given) == 3) { \
        const int64_t width = 3;                 \
        __VA_ARGS__;                             \
    } else {                                     \
        const int64_t width = (given);           \
        __VA_ARGS__;                             \
    }

ELEMENTARY void gather_strips(const word *restrict rows, const int32_t *restrict index,
                              int64_t width, range items, word *restrict strips, int64_t stride)
{
    for (int64_t k = 0; k < items.count; k++) {
        const word *row = rows + (index ? index[items.first + k] : items.first + k) * width;
        for (int64_t c = 0; c < width; c++) strips[c * stride + k].integer = row[c].integer;
    }
}

ELEMENTARY void store_strips(word *restrict rows, int64_t width, range items,
                             const word *restrict strips, int64_t stride)
{
    for (int64_t k = 0; k < items.count; k++)
        for (int64_t c = 0; c < width; c++)
            rows[(items.first + k) * width + c].integer = strips[c * stride + k].integer;
}

ELEMENTARY void add_strips(word *restrict rows, const int32_t *restrict index, int64_t width,
                           int64_t count, const word *restrict strips, int64_t stride)
{
    for (int64_t k = 0; k < count; k++)
        for (int64_t c = 0; c < width; c++)
            rows[index[k] * width + c].real += strips[c * stride + k].real;
}

ELEMENTARY void put_output(const item_job *job, item_column to, range items, int64_t lane,
                           const word *strips)
{
    const int64_t stride = job->room.strip_stride;
    if (to.use == WRITE_ROWS) {
        WITH_CONSTANT_WIDTH(width, to.width, store_strips(to.rows, width, items, strips, stride))
    } else if (to.use == ADD_TO_ROWS) {
        WITH_CONSTANT_WIDTH(width, to.width,
                            add_strips(to.rows + lane * to.copy_stride, to.index + items.first,
                                       width, items.count, strips, stride))
    } else {
        for (int64_t c = 0; c < to.width; c++) {
            word *restrict totals = to.rows + (c * job->room.lanes + lane) * STRIP;
            FOR_STRIP_ELEMENTS(k, items.count) totals[k].real += strips[c * stride + k].real;
        }
    }
}

ELEMENTARY void run_lane(const item_job *job, int64_t lane)
{
    const int64_t strips = divide_up(job->items, STRIP), stride = job->room.strip_stride;
    const bool takes_turns = job->room.tile_lanes > 1;
    const range own =
        takes_turns ? (range){lane, strips - lane} : share_of(strips, lane, job->lanes);
    word *room = job->scratch + lane * job->room.lane_stride;
    const linked_memory memory = {{[IN_SLOT] = room, [IN_CONSTANTS] = job->constants}};
    for (int64_t strip = own.first; strip < own.first + own.count;
         strip += takes_turns ? job->lanes : 1) {
        const range items = {strip * STRIP, least(STRIP, job->items - strip * STRIP)};
        for (int64_t k = 0; k < job->input_count; k++) {
            const item_column from = job->columns[k];
            WITH_CONSTANT_WIDTH(width, from.width,
                                gather_strips(from.rows, from.index, width, items,
                                              room + from.first_strip * stride, stride))
        }
        run_linked(job->instructions, job->instructions + job->length, &memory, STRIP);
        for (int64_t k = job->input_count; k < job->column_count; k++)
            put_output(job, job->columns[k], items, lane,
                       room + job->columns[k].first_strip * stride);
    }
}

static void launch_lanes(item_job job)
{
    const int64_t lanes = job.lanes, each = job.room.tile_lanes;
    FOR_NARROW_TILES(tile, divide_up(lanes, each), each)
        FOR_COLLIDING_LANES(lane, least(lanes - tile * each, each))
            run_lane(&job, tile * each + lane);
}

void run_items(item_program *of, int64_t count)
{
    enum { LEAST_FOR_A_CORE = 2048 };
    if (!of->scratch.count) of->scratch = buffer_zeroed(of->room.words, sizeof(word));
    launch_lanes((item_job){
        on_device(&of->instructions, READ),
        table_on_device(&of->table, of->columns.items, of->columns.count, sizeof(item_column)),
        on_device(&of->program.code.constants, READ), on_device(&of->scratch, UPDATE),
        of->instructions.count, of->inputs.count, of->columns.count, count,
        least(of->room.lanes, divide_up(count, device_is_host() ? LEAST_FOR_A_CORE : STRIP)),
        of->room});
}
