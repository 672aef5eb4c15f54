#include "setting.h"

#include <string.h>
#include <strings.h>

static setting *find_by(const setting *mapping, const char *key,
                        int (*compare)(const char *, const char *))
{
    for (int i = 0; mapping && mapping->form == MAPPING && i < mapping->count; i++)
        if (compare(mapping->items[i].key, key) == 0) return &mapping->items[i];
    return NULL;
}

setting *find_setting(const setting *mapping, const char *key)
{
    return find_by(mapping, key, strcasecmp);
}
setting *find_name(const setting *mapping, const char *name)
{
    return find_by(mapping, name, strcmp);
}

bool holds_names(const setting *mapping)
{
    static const char *const keys[] = {"variables", "over", "start", "next", "values", "errors"};
    for (int i = 0; mapping->key && i < COUNT_OF(keys); i++)
        if (strcasecmp(mapping->key, keys[i]) == 0) return true;
    return false;
}

place place_in(const setting *mapping, const char *key)
{
    const setting *given = key ? find_setting(mapping, key) : NULL;
    return (given ? given : mapping)->place;
}

place place_in_word(const setting *of, int offset)
{
    return of->node && of->form == WORD && of->place.line
               ? place_in_scalar(of->source, of->node, offset)
               : of->place;
}

setting setting_copy(const setting *of, pool *memory)
{
    setting made = *of;
    if (of->word) made.word = pool_text(memory, of->word, strlen(of->word));
    return failed() ? (setting){of->key, of->place} : made;
}

static void spell(const setting *of, list *text)
{
    enum { LONGEST = 1 << 16 };
    if (of->form <= WORD) return append_text(text, of->word, of->word ? strlen(of->word) : 0);
    append_text(text, of->form == LIST ? "[" : "{", 1);
    FOR_ALL(item, of->items, of->count) {
        if (text->count > LONGEST || failed()) break;
        if (item > of->items) append_text(text, ", ", 2);
        if (of->form == MAPPING)
            append_text(text, item->key, strlen(item->key)), append_text(text, ": ", 2);
        spell(item, text);
    }
    append_text(text, of->form == LIST ? "]" : "}", 1);
}

const char *setting_text(const setting *of, pool *memory)
{
    if (of->form <= WORD) return of->word ? of->word : "";
    SCOPED(list) text = {0};
    spell(of, &text);
    const char *made = pool_text(memory, text.items, text.count);
    return made ? made : "";
}
