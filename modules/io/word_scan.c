/* A window of the text is first rewritten so that each byte tells what it is. Bit masks of 64 bytes
 * then give the words' ends, with no branch on a byte. */
#include "io/word_scan.h"

#include "io/text_file.h"

enum { WINDOW = 1 << 16, SLACK = 2 * 64 };

/* Letters stay, in lower case. */
enum { SPACE, LINE_END, OTHER_SIGN, FIRST_LETTER = 'a' };

typedef struct {
    scanned_text *made;
    stream bytes;
    uint8_t *window; /* [LONGEST_WORD + WINDOW + SLACK] */
    int64_t offset;  /* of the window, in the file */
    int64_t stop;    /* lines that start here or later are someone else's */
    int64_t document_start;
    bool has_content, is_done;
} scanner;

static void scanner_free(scanner *of)
{
    stream_free(&of->bytes);
    release(of->window);
}

static bool is_unicode_space(unsigned code)
{
    return code == 0xA0 || (code >= 0x2000 && code <= 0x200A) || code == 0x2028 || code == 0x2029 ||
           code == 0x202F || code == 0x205F;
}

/* U+00A0 to U+00BF, and U+2000 to U+206F. */
static void blank_wide_signs(uint8_t *at, int64_t count)
{
    for (int64_t i = 0; i + 1 < count; i++) {
        const bool is_short = at[i] == 0xC2 && (at[i + 1] & 0xE0) == 0xA0;
        const bool is_long = at[i] == 0xE2 && i + 2 < count && (at[i + 1] & 0xFE) == 0x80 &&
                             (at[i + 2] & 0xC0) == 0x80;
        if (!is_short && !is_long) continue;
        const unsigned code =
            is_short ? at[i + 1] : 0x2000 | (at[i + 1] & 1) << 6 | (at[i + 2] & 0x3F);
        if (code <= 0x206F) memset(at + i, is_unicode_space(code) ? ' ' : '.', is_short ? 2 : 3);
    }
}

static void classify(uint8_t *restrict bytes, int64_t count)
{
    enum { STRETCH = 256 };
    for (int64_t first = 0; first < count; first += STRETCH) {
        uint8_t *at = bytes + first, leads = 0;
        const int64_t length = least(count - first, STRETCH);
        for (int64_t i = 0; i < length; i++) leads |= (at[i] | 0x20) == 0xE2;
        if (leads) blank_wide_signs(at, least(count - first, STRETCH + 2));
        for (int64_t i = 0; i < length; i++) {
            const uint8_t c = at[i], lower = c | 0x20;
            at[i] = c >= 0x80                             ? c
                    : (uint8_t)(lower - 'a') < 26         ? lower
                    : ends_line((char)c)                  ? LINE_END
                    : c == ' ' || (uint8_t)(c - '\t') < 4 ? SPACE
                                                          : OTHER_SIGN;
        }
    }
}

typedef struct {
    uint64_t letters, line_ends, content;
} byte_masks;

typedef uint8_t sixty_four_bytes __attribute__((vector_size(64), aligned(1), may_alias));
typedef bool sixty_four_bits __attribute__((ext_vector_type(64)));

#define MASK_OF(comparison)                                                                 \
    __extension__({                                                                         \
        const sixty_four_bits bits_ = __builtin_convertvector(comparison, sixty_four_bits); \
        uint64_t mask_;                                                                     \
        memcpy(&mask_, &bits_, sizeof mask_);                                               \
        mask_;                                                                              \
    })

static inline byte_masks masks_at(const uint8_t *at)
{
    const sixty_four_bytes bytes = *(const sixty_four_bytes *)at;
    return (byte_masks){MASK_OF(bytes >= FIRST_LETTER), MASK_OF(bytes == LINE_END),
                        MASK_OF(bytes > LINE_END)};
}

/* A word's note is where it was last counted, which may be in this document. */
static inline bool count_word(scanner *s, const uint8_t *word, int64_t length)
{
    if (length > LONGEST_WORD)
        return fail(BAD_INPUT, "the word at byte %ld is longer than the limit of %d bytes",
                    s->offset + (word - s->window), LONGEST_WORD);
    dictionary_entry *entry = enter_padded_word(&s->made->words, (const char *)word, length);
    if (!entry) return false;
    word_count *all = s->made->counts.items;
    const int64_t next = s->made->counts.count;
    const bool is_new = entry->note < s->document_start;
    all[next] = (word_count){(int32_t)entry->number};
    all[entry->note = is_new ? next : entry->note].count++;
    s->made->counts.count += is_new;
    return true;
}

static void end_document(scanner *s)
{
    if (s->has_content) LIST_APPEND(&s->made->ends, int64_t, s->made->counts.count);
    s->document_start = s->made->counts.count;
    s->has_content = false;
}

/* The window has a space after these bytes. */
static void scan_window(scanner *s, int64_t count)
{
    list *counts = &s->made->counts;
    if (counts->capacity < counts->count + count / 2 + 2 &&
        !list_reserve(counts, counts->count + counts->count / 2 + count / 2 + 2,
                      sizeof(word_count)))
        return;
    uint64_t carry = 0;
    for (int64_t first = 0; first < count; first += 64) {
        byte_masks found = masks_at(s->window + first);
        const uint64_t starts = found.letters & ~(found.letters << 1 | carry);
        carry = found.letters >> 63;
        for (uint64_t events = starts | found.line_ends; events; events &= events - 1) {
            const int bit = __builtin_ctzl(events);
            if (starts >> bit & 1) {
                const uint8_t *word = s->window + first + bit;
                const uint64_t rest = ~found.letters >> bit;
                int64_t length = rest ? __builtin_ctzl(rest) : 64 - bit;
                while (!rest && word[length] >= FIRST_LETTER) length++;
                if (!count_word(s, word, length)) return;
                continue;
            }
            const uint64_t before = (1UL << bit) - 1;
            s->has_content |= (found.content & before) != 0;
            found.content &= ~before;
            end_document(s);
            s->is_done = s->offset + first + bit + 1 >= s->stop;
            if (s->is_done) return;
        }
        s->has_content |= found.content != 0;
    }
}

/* Where the first line that starts at or after an offset does; or the stop, if that comes first. */
static int64_t first_line_from(scanner *s, int64_t offset)
{
    if (offset == 0)
        return stream_read(&s->bytes, 0, s->window, 3) == 3 &&
                       memcmp(s->window, "\xEF\xBB\xBF", 3) == 0
                   ? 3
                   : 0;
    for (int64_t at = offset - 1, count = 0;
         at < s->stop && (count = stream_read(&s->bytes, at, s->window, WINDOW)); at += count)
        for (int64_t i = 0; i < count; i++)
            if (ends_line((char)s->window[i])) return at + i + 1;
    return s->stop;
}

/* Scans up to the last byte that is no letter, and moves the rest to the front, as it was read. */
static int64_t scan_whole_words(scanner *s, int64_t count, bool is_last, uint8_t *rest)
{

    if (memchr(s->window, 0, count))
        fail(BAD_INPUT, "it holds a zero byte, so it is no UTF-8 text; it may be UTF-16");
    const int64_t kept = least(count, LONGEST_WORD + 3);
    memcpy(rest, s->window + count - kept, kept);
    classify(s->window, count);
    int64_t whole = count;
    while (!is_last && whole > count - kept && s->window[whole - 1] >= FIRST_LETTER) whole--;
    memset(s->window + whole, SPACE, SLACK);
    if (!is_last && whole == count - kept)
        fail(BAD_INPUT, "the word at byte %ld is longer than the limit of %d bytes",
             s->offset + whole, LONGEST_WORD);
    if (!failed()) scan_window(s, whole);
    memcpy(s->window, rest + kept - (count - whole), count - whole);
    return whole;
}

scanned_text scan_words(const stream_place *place, range bytes, context *run)
{
    scanned_text made = {dictionary_of()};
    SCOPED(scanner) s = {&made, .window = allocate(LONGEST_WORD + 3 + WINDOW + SLACK, 1),
                         .stop = bytes.first + bytes.count};
    if (failed() || !bytes.count || !stream_open(&s.bytes, place)) return made;
    s.offset = first_line_from(&s, bytes.first);
    s.is_done = bytes.first && s.offset >= s.stop;
    uint8_t rest[LONGEST_WORD + 3];
    for (int64_t held = 0; !s.is_done && !failed();) {
        const int64_t more = stream_read(&s.bytes, s.offset + held, s.window + held, WINDOW);
        const int64_t whole = scan_whole_words(&s, held + more, more < WINDOW, rest);
        held += more - whole;
        s.offset += whole;
        s.is_done |= more < WINDOW;
        if (run)
            report_progress(run, "has read %s", bytes_text((double)(s.offset - bytes.first)).text);
    }
    end_document(&s);
    return made;
}

void scanned_text_free(scanned_text *of)
{
    dictionary_free(&of->words);
    list_free(&of->counts);
    list_free(&of->ends);
}
