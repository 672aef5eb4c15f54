#include "codec/specials.h"

#include "codec/moves.h"

#include <string.h>
#include <zstd.h>

enum { NEIGHBOURS = 12, SLOWEST_RATE = 255 };

/* The chance of a one, in 2⁻¹⁶, as a running mean that forgets once it has seen enough. */
typedef struct {
    uint16_t chance, seen;
} bit_model;

/* A binary arithmetic coder, which writes if it has a writer and else reads. */
typedef struct {
    bit_writer *to;
    bit_reader *from;
    uint32_t low, high, code;
} mask_coder;

static bool code_bit(mask_coder *coder, bit_model *model, bool bit)
{
    const uint32_t chance = model->seen ? model->chance : 1 << 15;
    const uint32_t middle =
        coder->low + (uint32_t)((uint64_t)(coder->high - coder->low) * chance >> 16);
    if (!coder->to) bit = coder->code <= middle;
    *(bit ? &coder->high : &coder->low) = middle + !bit;
    model->seen += model->seen < SLOWEST_RATE;
    const uint32_t change = 2 * (bit ? UINT16_MAX - chance : chance - 1) / (2 * model->seen + 1U);
    model->chance = (uint16_t)(bit ? chance + change : chance - change);
    for (; (coder->low ^ coder->high) >> 24 == 0;
         coder->low <<= 8, coder->high = coder->high << 8 | 0xFF) {
        if (coder->to)
            put_bits(coder->to, coder->low >> 24, 8);
        else
            coder->code = coder->code << 8 | (uint32_t)get_bits(coder->from, 8);
    }
    return bit;
}

/* Whether a row repeats the one before it along some axis, the outermost first. */
static bool code_repeat(mask_coder *coder, bit_model models[LAST], uint8_t *line,
                        const int64_t strides[LAST], int64_t length)
{
    for (int axis = 0; axis < LAST; axis++) {
        if (!strides[axis] ||
            !code_bit(coder, &models[axis],
                      coder->to && memcmp(line, line - strides[axis], length) == 0))
            continue;
        memcpy(line, line - strides[axis], length);
        return true;
    }
    return false;
}

/* Any other row is coded node by node, in the context of earlier nodes in its slice and the last.
 */
static void code_mask(mask_coder *coder, uint8_t *mask, grid nodes, const int64_t strides[LAST])
{
    const int64_t n = nodes.sizes[LAST], up = strides[2], back = strides[1];
    int64_t behind[NEIGHBOURS] = {1,      2,    up,       up + 1,   up - 1,    2 * up,
                                  up - 2, back, back - 1, back + 1, back - up, back + up};
    for (int k = 0; k < NEIGHBOURS; k++)
        if (behind[k] < 1 || (k >= 7 && !back)) behind[k] = 1;
    bit_model of_rows[2][LAST] = {0}, of_nodes[1 << NEIGHBOURS] = {0};
    bool repeats = false;
    for (uint8_t *line = mask; line < mask + grid_count(nodes) && !failed(); line += n) {
        repeats = code_repeat(coder, of_rows[repeats], line, strides, n);
        for (int64_t i = 0; i < n && !repeats; i++) {
            unsigned context = 0;
            for (int k = 0; k < NEIGHBOURS; k++) context |= line[i - behind[k]] << k;
            line[i] = code_bit(coder, &of_nodes[context], line[i]);
        }
    }
}

/* A byte a node, after zeros enough for any neighbour. An axis of size 1 has the stride 0. */
typedef struct {
    uint8_t *memory, *nodes;
    int64_t strides[LAST];
} mask;

static void mask_free(mask *of) { release(of->memory); }

static mask mask_for(grid nodes)
{
    mask made = {0};
    int64_t margin = 2;
    for (int64_t axis = LAST - 1, stride = nodes.sizes[LAST]; axis >= 0;
         stride *= nodes.sizes[axis--])
        margin += 2 * (made.strides[axis] = nodes.sizes[axis] > 1 ? stride : 0);
    made.memory = allocate_zeroed(margin + grid_count(nodes), 1);
    made.nodes = made.memory ? made.memory + margin : NULL;
    return made;
}

void put_no_specials(bit_writer *to) { put_number(to, 0, 0); }

int64_t put_specials(bit_writer *to, lattice field, grid nodes, scale by)
{
    const int64_t total = grid_count(nodes);
    const size_t size = element_size(field.type);
    SCOPED(buffer) compact = buffer_of(total, size);
    copy_nodes(whole_lattice(on_device(&compact, WRITE), field.type, nodes), field, nodes);
    void *values = on_host(&compact, UPDATE);
    SCOPED(mask) marks = mask_for(nodes);
    if (failed()) return 0;
    int64_t count = 0;
    uint64_t ordinary = 0;
    for (int64_t i = 0; i < total; i++) {
        marks.nodes[i] = !is_ordinary(by, element_at(values, field.type, i));
        if (marks.nodes[i])
            copy_element(values, count++, values, i, size);
        else if (i == count)
            memcpy(&ordinary, (char *)values + i * size, size);
    }
    put_number(to, count, 0);
    if (count && count < total) {
        put_bits(to, ordinary, 8 * (int)size);
        mask_coder coder = {to, .high = UINT32_MAX};
        code_mask(&coder, marks.nodes, nodes, marks.strides);
        put_bits(to, __builtin_bswap32(coder.low), 32);
    }
    const size_t room = ZSTD_compressBound(count * size);
    SCOPED_MEMORY void *packed = allocate((int64_t)room, 1);
    if (!count || !packed) return 0;
    const size_t bytes = ZSTD_compress(packed, room, values, count * size, 1);
    if (ZSTD_isError(bytes)) return fail(STEP_FAILED, "zstd: %s", ZSTD_getErrorName(bytes));
    put_number(to, bytes, 0);
    put_bytes(to, packed, (int64_t)bytes);
    return count;
}

int64_t get_specials(bit_reader *from, element_type type, grid nodes, buffer *values)
{
    const int64_t total = grid_count(nodes), count = get_number(from, 0, total);
    const size_t size = element_size(type);
    if (!count) return 0;
    *values = buffer_of(total, size);
    void *all = on_host(values, WRITE);
    SCOPED(mask) marks = mask_for(nodes);
    uint64_t ordinary = 0;
    if (count < total && !failed()) {
        ordinary = get_bits(from, 8 * (int)size);
        mask_coder coder = {NULL, from, 0, UINT32_MAX,
                            __builtin_bswap32((uint32_t)get_bits(from, 32))};
        code_mask(&coder, marks.nodes, nodes, marks.strides);
    }
    const int64_t bytes = get_number(from, 0, from->size);
    const void *packed = get_bytes(from, bytes);
    if (failed() ||
        !expect_intact(ZSTD_decompress(all, count * size, packed, bytes) == count * size,
                       "its special values cannot be unpacked"))
        return 0;
    /* From the end, so that each value moves before its place is taken. */
    int64_t left = count < total ? count : 0;
    for (int64_t i = total - 1; i >= 0 && count < total && left >= 0; i--) {
        if (!marks.nodes[i])
            memcpy((char *)all + i * size, &ordinary, size);
        else if (--left >= 0)
            copy_element(all, i, all, left, size);
    }
    return expect_intact(left == 0, "its mask does not match its special values") ? count : 0;
}
