#include "codec/mask.h"

#include "core/error.h"

#include <string.h>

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

static inline bool code_bit(mask_coder *coder, bit_model *model, bool bit)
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

/* The nodes, after zeros enough for any neighbour. An axis of size 1 has the stride 0. */
typedef struct {
    uint8_t *memory, *nodes;
    uint16_t *contexts; /* [a row] */
    int64_t strides[LAST], behind[NEIGHBOURS];
} padded_mask;

static void padded_mask_free(padded_mask *of)
{
    release(of->memory);
    release(of->contexts);
}

static padded_mask mask_for(grid nodes)
{
    padded_mask made = {.contexts = allocate(nodes.sizes[LAST], sizeof *made.contexts)};
    int64_t margin = 2;
    for (int64_t axis = LAST - 1, stride = nodes.sizes[LAST]; axis >= 0;
         stride *= nodes.sizes[axis--])
        margin += 2 * (made.strides[axis] = nodes.sizes[axis] > 1 ? stride : 0);
    made.memory = allocate_zeroed(margin + grid_count(nodes), 1);
    made.nodes = made.memory ? made.memory + margin : NULL;
    const int64_t up = made.strides[2], back = made.strides[1];
    const int64_t behind[NEIGHBOURS] = {1,      2,    up,       up + 1,   up - 1,    2 * up,
                                        up - 2, back, back - 1, back + 1, back - up, back + up};
    for (int k = 0; k < NEIGHBOURS; k++)
        made.behind[k] = behind[k] < 1 || (k >= 7 && !back) ? 1 : behind[k];
    return made;
}

/* Each node has the context of earlier nodes in its slice and the last. Most of that is known
 * before the row, and a vector unit gathers it; a decoder's row is zeros until it is decoded. */
static void code_row(mask_coder *coder, bit_model *models, const padded_mask *mask, uint8_t *line,
                     int64_t n)
{
    uint16_t *restrict contexts = mask->contexts;
    unsigned of_last = 0, of_second_last = 0;
    int64_t sure = n; /* up to here, no other neighbour lies in the row */
    memset(contexts, 0, n * sizeof *contexts);
    for (int k = 0; k < NEIGHBOURS; k++) {
        const int64_t behind = mask->behind[k];
        of_last |= (behind == 1) << k;
        of_second_last |= (behind == 2) << k;
        if (behind <= 2) continue;
        sure = least(sure, behind);
        for (int64_t i = 0; i < n; i++) contexts[i] |= line[i - behind] << k;
    }
    mask_coder own = *coder;
    unsigned last = line[-1], second_last = line[-2];
    for (int64_t i = 0; i < n; i++) {
        unsigned context = contexts[i] | (-last & of_last) | (-second_last & of_second_last);
        for (int k = 0; i >= sure && k < NEIGHBOURS; k++) context |= line[i - mask->behind[k]] << k;
        second_last = last;
        line[i] = last = code_bit(&own, &models[context], line[i]);
    }
    *coder = own;
}

static void code_mask(mask_coder *coder, const padded_mask *mask, grid nodes)
{
    const int64_t n = nodes.sizes[LAST];
    bit_model of_rows[2][LAST] = {0}, of_nodes[1 << NEIGHBOURS] = {0};
    bool repeats = false;
    for (int64_t first = 0; first < grid_count(nodes) && !failed(); first += n) {
        repeats = code_repeat(coder, of_rows[repeats], mask->nodes + first, mask->strides, n);
        if (!repeats) code_row(coder, of_nodes, mask, mask->nodes + first, n);
    }
}

void put_mask(bit_writer *to, const uint8_t *mask, grid nodes)
{
    SCOPED(padded_mask) padded = mask_for(nodes);
    if (failed()) return;
    memcpy(padded.nodes, mask, grid_count(nodes));
    mask_coder coder = {to, .high = UINT32_MAX};
    code_mask(&coder, &padded, nodes);
    put_bits(to, __builtin_bswap32(coder.low), 32);
}

buffer get_mask(bit_reader *from, grid nodes)
{
    SCOPED(padded_mask) padded = mask_for(nodes);
    mask_coder coder = {NULL, from, 0, UINT32_MAX, __builtin_bswap32((uint32_t)get_bits(from, 32))};
    code_mask(&coder, &padded, nodes);
    uint8_t *mask = duplicate(padded.nodes, grid_count(nodes), 1);
    return buffer_adopt((void *)&mask, grid_count(nodes), 1);
}
