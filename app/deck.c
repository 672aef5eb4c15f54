#include "deck.h"

#include "ranks/comm.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* With every alias spelt out. */
enum { MOST_SETTINGS_IN_ALL = 500000 };

static bool located(place at)
{
    locate_at(at);
    return !failed();
}

static size_t read_text(const char *path, char *text)
{
    FILE *file = fopen(path, "rb");
    const size_t length = file ? fread(text, 1, LARGEST_DECK + 1, file) : 0;
    if (!file || ferror(file))
        fail(BAD_INPUT, "%s: the deck cannot be read: %s", path, strerror(errno));
    else if (length > LARGEST_DECK)
        fail(BAD_INPUT, "%s: the deck is larger than the limit of 1 MB", path);
    if (file) fclose(file);
    return length;
}

static const char *word_of(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static setting *new_settings(deck *of, int64_t count)
{
    of->setting_count += count;
    if (of->setting_count > MOST_SETTINGS_IN_ALL)
        fail(BAD_INPUT, "with its aliases spelt out, the deck has more values than the limit of %d",
             MOST_SETTINGS_IN_ALL);
    return pool_allocate(&of->memory, count, sizeof(setting));
}

static setting *find_key(const setting *mapping, const char *key)
{
    return (holds_names(mapping) ? find_name : find_setting)(mapping, key);
}

static bool make_room(deck *of, setting *mapping, int64_t more)
{
    setting *items = new_settings(of, mapping->count + more);
    if (items && mapping->count) memcpy(items, mapping->items, mapping->count * sizeof *items);
    if (items) mapping->items = items;
    return items;
}

/* After make_room(). */
static void put_setting(setting *to, setting one)
{
    const int most = holds_names(to) ? MOST_NAMES : MOST_SETTINGS;
    setting *slot = find_key(to, one.key);
    if (!slot && to->count == most)
        fail(BAD_INPUT, "there are more keys than the limit of %d", most);
    else
        *(slot ? slot : &to->items[to->count++]) = one;
}

typedef struct {
    deck *deck;
    yaml_source *source;
} reader;

static const yaml_node_t *node_at(reader from, int index)
{
    return yaml_document_get_node(&from.source->document, index);
}

static bool read_setting(reader from, const yaml_node_t *node, setting *to, int depth);

/* A mapping's own keys replace those that it takes from another through `<<: *anchor`. */
static bool read_mapping(reader from, const yaml_node_t *mapping, setting *to, int depth,
                         int merges)
{
    const place start = place_of(from.source, mapping->start_mark);
    if (mapping->type != YAML_MAPPING_NODE)
        return fail(BAD_INPUT, "expected 'key: value' pairs here") || located(start);
    if (merges > DEEPEST_NESTING)
        return fail(BAD_INPUT, "merges nest deeper than the limit of %d", DEEPEST_NESTING) ||
               located(start);
    const yaml_node_pair_t *first = mapping->data.mapping.pairs.start,
                           *end = mapping->data.mapping.pairs.top;
    for (const yaml_node_pair_t *pair = first; pair < end; pair++) {
        const yaml_node_t *key = node_at(from, pair->key), *merged = node_at(from, pair->value);
        if (!word_of(key))
            return fail(BAD_INPUT, "a key must be a plain word") ||
                   located(place_of(from.source, key->start_mark));
        if (strcmp(word_of(key), "<<") != 0) continue;
        if (merged->type == YAML_SEQUENCE_NODE)
            return fail(BAD_INPUT, "'<<' takes one alias, not a list") ||
                   located(place_of(from.source, merged->start_mark));
        if (!read_mapping(from, merged, to, depth, merges + 1)) return false;
        break;
    }
    if (!make_room(from.deck, to, end - first)) return located(start);

    for (const yaml_node_pair_t *pair = first; pair < end; pair++) {
        const yaml_node_t *key = node_at(from, pair->key);
        setting one = {word_of(key), place_of(from.source, key->start_mark)};
        if (!one.key) return fail(BAD_INPUT, "a key must be a plain word") || located(one.place);
        for (const yaml_node_pair_t *earlier = first; earlier < pair; earlier++) {
            const yaml_node_t *other = node_at(from, earlier->key);
            if ((holds_names(to) ? strcmp : strcasecmp)(word_of(other), one.key) == 0)
                fail(BAD_INPUT, "the key '%s' is given twice, first on line %zu", one.key,
                     other->start_mark.line + 1);
        }
        if (!located(one.place)) return false;
        if (strcmp(one.key, "<<") == 0) continue;
        if (!read_setting(from, node_at(from, pair->value), &one, depth + 1)) return false;
        put_setting(to, one);
        if (!located(one.place)) return false;
    }
    return true;
}

/* It has its key and its place. An alias may lead back into its own anchor. */
static bool read_setting(reader from, const yaml_node_t *node, setting *to, int depth)
{
    if (depth > 2 * DEEPEST_NESTING)
        return fail(BAD_INPUT, "aliases nest deeper than the limit of %d", DEEPEST_NESTING) ||
               located(to->place);
    to->source = from.source;
    to->node = node;
    if (node->type == YAML_SCALAR_NODE) {
        to->word = word_of(node);
        to->is_quoted = node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
        const bool is_null =
            !to->is_quoted && (strcmp(to->word, "~") == 0 || strcasecmp(to->word, "null") == 0);
        to->form = !*to->word ? NOTHING : is_null ? NULL_WORD : WORD;
        return true;
    }
    to->form = node->type == YAML_MAPPING_NODE ? MAPPING : LIST;
    if (to->form == MAPPING) return read_mapping(from, node, to, depth, 0);
    const yaml_node_item_t *items = node->data.sequence.items.start;
    to->items = new_settings(from.deck, node->data.sequence.items.top - items);
    if (!located(to->place)) return false;
    for (; items < node->data.sequence.items.top && !failed(); items++) {
        setting *item = &to->items[to->count++];
        item->place = place_of(from.source, node_at(from, *items)->start_mark);
        read_setting(from, node_at(from, *items), item, depth + 1);
    }
    return !failed();
}

/* A step of the mapping's `steps`, or else a mapping of names among its keys. */
static setting *find_inner(setting *within, const char *name)
{
    suggestion search = {.word = name};
    const setting *steps = find_setting(within, "steps");
    for (int i = 0; steps && steps->form == LIST && i < steps->count; i++) {
        const setting *named = find_setting(&steps->items[i], "name");
        if (!named || named->form != WORD) continue;
        if (strcmp(named->word, name) == 0) return &steps->items[i];
        suggestion_consider(&search, named->word);
    }
    setting *names = find_setting(within, name);
    if (names && names->form == MAPPING) return names;
    fail(BAD_INPUT, "there is no step '%s' (%s)", name,
         steps ? suggestion_text(&search).text : "only a loop holds steps");
    return NULL;
}

/* YAML would take a path such as "case #1.h5" or "&x y.h5" for something else. So text is taken as
 * it was typed, unless it is in quotes or null. */
static bool read_override(reader from, setting *to, const char *typed)
{
    const yaml_node_t *value =
        from.source->is_loaded ? yaml_document_get_root_node(&from.source->document) : NULL;
    if (value && !read_setting(from, value, to, 0)) return false;
    if (!from.source->is_loaded) to->form = WORD, to->word = typed;
    const bool is_quoted = to->is_quoted && (*typed == '"' || *typed == '\'');
    const bool is_null = to->form == NULL_WORD && strcmp(to->word, typed) == 0;
    if (*typed && !is_quoted && !is_null) to->typed = typed;
    return true;
}

static char *trimmed(char *text)
{
    text += strspn(text, " \t\r\n");
    for (size_t end = strlen(text); end && strchr(" \t\r\n", text[end - 1]);) text[--end] = '\0';
    return text;
}

static bool apply_override(deck *loaded, yaml_source *source, const char *override)
{
    *source = (yaml_source){.name = override, .is_override = true};
    char *key = pool_text(&loaded->memory, override, strlen(override));
    if (!key) return false;
    const char *text = strchr(override, '=') + 1;
    char *typed = key + (text - override);
    typed[-1] = '\0';
    setting *to = &loaded->top;
    for (char *dot; to && (dot = strchr(key, '.')); key = dot + 1) {
        *dot = '\0';
        to = find_inner(to, key);
    }
    setting made = {key, {override}};
    if (!located(made.place)) return false;
    setting *variables = to == &loaded->top ? find_setting(to, "variables") : NULL;
    if (find_name(variables, key)) to = variables;

    if (!yaml_source_load(source, text, strlen(text))) {
        if (strcasecmp(key, "steps") == 0 || source->is_unreadable || !failed_with(BAD_INPUT))
            return false;
        take_failure();
    }
    if (!read_override((reader){loaded, source}, &made, trimmed(typed))) return false;
    if (make_room(loaded, to, 1)) put_setting(to, made);
    return located(made.place);
}

static bool parse(deck *loaded, const char *path, size_t length)
{
    yaml_source *source = &loaded->sources[0];
    source->name = path;
    const size_t mark = strncmp(loaded->text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    if (!yaml_source_load(source, loaded->text + mark, length - mark)) return false;
    const yaml_node_t *root = yaml_document_get_root_node(&source->document);
    if (!root) return fail(BAD_INPUT, "%s: the deck is empty", path);
    loaded->top = (setting){.place = place_of(source, root->start_mark), MAPPING};
    return read_mapping((reader){loaded, source}, root, &loaded->top, 0, 0);
}

static bool interpret(deck *loaded, const char *path, int64_t length, char *const *overrides,
                      int override_count)
{
    loaded->sources = allocate_zeroed(1 + override_count, sizeof *loaded->sources);
    if (!all_ok()) return false;
    loaded->source_count = 1 + override_count;
    parse(loaded, path, length);
    for (int i = 0; i < override_count && !failed(); i++)
        apply_override(loaded, &loaded->sources[1 + i], overrides[i]);
    return all_ok();
}

bool deck_load(deck *loaded, const char *path, char *const *overrides, int override_count)
{
    *loaded = (deck){.text = allocate(LARGEST_DECK + 2, 1)};
    int64_t length = comm_rank() == 0 && !failed() ? (int64_t)read_text(path, loaded->text) : 0;
    if (!all_ok()) return false;
    length = comm_max(length);
    comm_broadcast(loaded->text, length, 0);
    loaded->text[length] = '\0';
    return interpret(loaded, path, length, overrides, override_count);
}

bool deck_from_text(deck *made, const char *text, char *const *overrides, int override_count)
{
    const int64_t length = (int64_t)strlen(text);
    *made = (deck){.text = duplicate(text, length + 1, 1)};
    return interpret(made, "the command", length, overrides, override_count);
}

void deck_free(deck *loaded)
{
    for (int i = 0; i < loaded->source_count; i++) yaml_source_free(&loaded->sources[i]);
    pool_free(&loaded->memory);
    release(loaded->sources);
    release(loaded->text);
    *loaded = (deck){0};
}
