#include "codec/bits.h"

#include "core/error.h"

#include <string.h>
#include <zlib.h>

void put_bits(bit_writer *to, uint64_t value, int count)
{
    while (count > 0) {
        if (!to->spare_bits) {
            LIST_APPEND(&to->bytes, uint8_t, 0);
            to->spare_bits = 8;
        }
        if (failed()) return;
        const int taken = (int)least(count, least(to->spare_bits, 8));
        ((uint8_t *)to->bytes.items)[to->bytes.count - 1] |= (value & ((1U << taken) - 1))
                                                             << (8 - to->spare_bits);
        to->spare_bits -= taken;
        value >>= taken;
        count -= taken;
    }
}

void put_number(bit_writer *to, uint64_t value, int order)
{
    const uint64_t high = (value >> order) + 1;
    const int others = bit_length(high >> 1);
    put_bits(to, 0, others);
    put_bits(to, 1, 1);
    put_bits(to, high, others);
    put_bits(to, value, order);
}

void put_signed(bit_writer *to, int64_t value, int order) { put_number(to, zigzag(value), order); }

void put_real(bit_writer *to, double value) { put_bits(to, bits_of_double(value), 64); }

void *put_room(bit_writer *to, int64_t bytes)
{
    to->spare_bits = 0;
    void *room = list_extend(&to->bytes, bytes, 1);
    return failed() ? NULL : room;
}

void put_bytes(bit_writer *to, const void *from, int64_t bytes)
{
    void *room = put_room(to, bytes);
    if (room && bytes) memcpy(room, from, bytes);
}

void put_checksum(bit_writer *to, int64_t first)
{
    to->spare_bits = 0;
    if (put_room(to, 0))
        put_bits(to, crc32_z(0, (uint8_t *)to->bytes.items + first, to->bytes.count - first), 32);
}

void bit_writer_free(bit_writer *of)
{
    list_free(&of->bytes);
    of->spare_bits = 0;
}

bool expect_intact(bool condition, const char *otherwise)
{
    return condition ? !failed() : fail(BAD_INPUT, "the compressed data is damaged: %s", otherwise);
}

bit_reader checked_reader(const void *bytes, int64_t size)
{
    bit_reader tail = {bytes, size, 8 * (size - 4)};
    const bool is_sound =
        !failed() && size >= 4 && get_bits(&tail, 32) == crc32_z(0, bytes, size - 4);
    return (bit_reader){bytes, expect_intact(is_sound, "a checksum does not match") ? size - 4 : 0};
}

uint64_t get_bits(bit_reader *from, int count)
{
    if (!expect_intact(from->bit + count <= 8 * from->size, "a stream ends too soon")) return 0;
    uint64_t value = 0;
    for (int done = 0, taken = 0; done < count; done += taken, from->bit += taken) {
        taken = (int)least(count - done, 8 - from->bit % 8);
        // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): at most 8 are taken
        value |= (uint64_t)(from->bytes[from->bit / 8] >> from->bit % 8 & ((1U << taken) - 1))
                 << done;
    }
    return value;
}

int64_t get_number(bit_reader *from, int order, int64_t most)
{
    int others = 0;
    while (others + order < 62 && !get_bits(from, 1)) others++;
    const uint64_t high = (1UL << others | get_bits(from, others)) - 1;
    const int64_t value = (int64_t)(high << order | get_bits(from, order));
    return expect_intact(value <= most, "a number is out of range") ? value : 0;
}

int64_t get_signed(bit_reader *from, int order, int64_t most)
{
    return unzigzag(get_number(from, order, 2 * most));
}

double get_real(bit_reader *from) { return double_of_bits(get_bits(from, 64)); }

const void *get_bytes(bit_reader *from, int64_t bytes)
{
    const int64_t first = divide_up(from->bit, 8);
    if (!expect_intact(bytes <= from->size - first, "a stream ends too soon")) return NULL;
    from->bit = 8 * (first + bytes);
    return from->bytes + first;
}
