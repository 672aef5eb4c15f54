/* Streams of bits, the least significant first. Reading past the end fails, and gives zeros. */
#pragma once

#include "core/list.h"
#include "core/real_bits.h"

typedef struct {
    list bytes;
    int spare_bits; /* unused in the last byte */
} bit_writer;

void put_bits(bit_writer *to, uint64_t value, int count);

/* Exponential Golomb: with n bits in (value >> order) + 1, n - 1 zeros, a one, that number's other
 * bits, and the value's low `order` bits. Signed values alternate: 0, -1, 1, -2, ... */
void put_number(bit_writer *to, uint64_t value, int order);
void put_signed(bit_writer *to, int64_t value, int order);
void put_real(bit_writer *to, double value);

/* These start at a whole byte. The room is NULL after a failure. */
void *put_room(bit_writer *to, int64_t bytes);
void put_bytes(bit_writer *to, const void *from, int64_t bytes);

/* Ends the bytes from `first` on with their CRC-32. */
void put_checksum(bit_writer *to, int64_t first);
void bit_writer_free(bit_writer *of);

typedef struct {
    const uint8_t *bytes;
    int64_t size, bit;
} bit_reader;

/* Checks and strips the CRC-32 at the end. */
bit_reader checked_reader(const void *bytes, int64_t size);

uint64_t get_bits(bit_reader *from, int count);
int64_t get_number(bit_reader *from, int order, int64_t most);
int64_t get_signed(bit_reader *from, int order, int64_t most);
double get_real(bit_reader *from);
const void *get_bytes(bit_reader *from, int64_t bytes);

/* Fails unless the condition holds, which it does in every stream that is not damaged. */
bool expect_intact(bool condition, const char *otherwise);

static inline uint64_t zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}
static inline int64_t unzigzag(uint64_t value)
{
    return (int64_t)(value >> 1) ^ -(int64_t)(value & 1);
}
