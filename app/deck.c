#include "deck.h"

#include "ranks/comm.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

struct parsed_text {
    yaml_source yaml;
    char *target; /* an override's KEY or STEP.KEY, and after it the value */
};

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

setting *find_setting(const section *within, const char *key)
{
    setting *settings = within->settings.items;
    for (int64_t i = 0; i < within->settings.count; i++)
        if (strcasecmp(settings[i].key, key) == 0) return &settings[i];
    return NULL;
}

static const char *word_of(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static bool read_pairs(yaml_source *source, const yaml_node_item_t *items, setting *to)
{
    for (int i = 0; i < least(2L * to->count, MOST_WORDS); i++) {
        const yaml_node_t *pair = yaml_document_get_node(&source->document, items[i / 2]);
        if (pair->type != YAML_SEQUENCE_NODE ||
            pair->data.sequence.items.top - pair->data.sequence.items.start != 2)
            return false;
        to->words[i] = word_of(
            yaml_document_get_node(&source->document, pair->data.sequence.items.start[i % 2]));
        if (!to->words[i]) return false;
    }
    return true;
}

static setting setting_of(yaml_source *source, const char *key, place at, const yaml_node_t *node)
{
    setting made = {key, at, STRUCTURE};
    if (!node) {
        made.form = NOTHING;
    } else if (node->type == YAML_SCALAR_NODE) {
        const char *word = made.words[0] = word_of(node);
        const bool plain = node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        const bool null = plain && (strcmp(word, "~") == 0 || strcasecmp(word, "null") == 0);
        made.form = !*word ? NOTHING : null ? NULL_WORD : WORD;
    } else if (node->type == YAML_SEQUENCE_NODE) {
        const yaml_node_item_t *items = node->data.sequence.items.start;
        made.count = (int)(node->data.sequence.items.top - items);
        made.form = WORD_LIST;
        for (int i = 0; i < least(made.count, MOST_WORDS); i++) {
            made.words[i] = word_of(yaml_document_get_node(&source->document, items[i]));
            if (!made.words[i]) made.form = STRUCTURE;
        }
        if (made.form == STRUCTURE && read_pairs(source, items, &made)) made.form = PAIR_LIST;
    }
    return made;
}

static bool put_setting(section *to, setting one)
{
    setting *slot = find_setting(to, one.key);
    if (!slot && to->settings.count == MOST_SETTINGS)
        return fail(BAD_INPUT, "there are more keys than the limit of %d", MOST_SETTINGS);
    if (!slot) slot = list_extend(&to->settings, 1, sizeof *slot);
    if (slot) *slot = one;
    return slot;
}

/* The value of a key that the mapping itself holds. */
static yaml_node_t *value_in(yaml_source *source, const yaml_node_t *mapping, const char *key)
{
    const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
    for (; pair < mapping->data.mapping.pairs.top; pair++) {
        const char *name = word_of(yaml_document_get_node(&source->document, pair->key));
        if (name && strcasecmp(name, key) == 0)
            return yaml_document_get_node(&source->document, pair->value);
    }
    return NULL;
}

/* A mapping's own keys replace those that it takes from another through `<<: *anchor`. */
static bool read_section(yaml_source *source, const yaml_node_t *mapping, section *to, int merges)
{
    const place start = place_of(source, mapping->start_mark);
    if (mapping->type != YAML_MAPPING_NODE)
        return fail(BAD_INPUT, "expected 'key: value' pairs here") || located(start);
    if (merges > DEEPEST_NESTING)
        return fail(BAD_INPUT, "merges nest deeper than the limit of %d", DEEPEST_NESTING) ||
               located(start);
    const yaml_node_t *merged = value_in(source, mapping, "<<");
    if (merged && merged->type == YAML_SEQUENCE_NODE)
        return fail(BAD_INPUT, "'<<' takes one alias, not a list") ||
               located(place_of(source, merged->start_mark));
    if (merged && !read_section(source, merged, to, merges + 1)) return false;
    to->place = start;

    const yaml_node_pair_t *first = mapping->data.mapping.pairs.start;
    for (const yaml_node_pair_t *pair = first; pair < mapping->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(&source->document, pair->key);
        const place at = place_of(source, key->start_mark);
        const char *name = word_of(key);
        if (!name) return fail(BAD_INPUT, "a key must be a plain word") || located(at);
        for (const yaml_node_pair_t *earlier = first; earlier < pair; earlier++) {
            const yaml_node_t *other = yaml_document_get_node(&source->document, earlier->key);
            if (strcasecmp(word_of(other), name) == 0)
                fail(BAD_INPUT, "the key '%s' is given twice, first on line %zu", name,
                     other->start_mark.line + 1);
        }
        const yaml_node_t *value = yaml_document_get_node(&source->document, pair->value);
        if (strcmp(name, "<<") != 0) put_setting(to, setting_of(source, name, at, value));
        if (!located(at)) return false;
    }
    return true;
}

static void free_steps(deck *loaded)
{
    for (int64_t i = 0; i < loaded->steps.count; i++)
        list_free(&((section *)loaded->steps.items)[i].settings);
    list_free(&loaded->steps);
}

static bool read_steps(deck *loaded, yaml_source *source, const yaml_node_t *steps, place at)
{
    if (!steps || steps->type != YAML_SEQUENCE_NODE)
        return fail(BAD_INPUT, "'steps' must be a list, with a dash before each step") ||
               located(at);
    const yaml_node_item_t *items = steps->data.sequence.items.start;
    const int64_t count = steps->data.sequence.items.top - items;
    if (count > MOST_STEPS)
        return fail(BAD_INPUT, "%ld steps exceed the limit of %d", count, MOST_STEPS) ||
               located(at);
    free_steps(loaded);
    for (int64_t i = 0; i < count; i++) {
        section *added = list_extend(&loaded->steps, 1, sizeof *added);
        if (!added) return false;
        *added = (section){0};
        if (!read_section(source, yaml_document_get_node(&source->document, items[i]), added, 0))
            return false;
    }
    return true;
}

static section *find_step(deck *loaded, const char *name)
{
    suggestion search = {.word = name};
    for (int64_t i = 0; i < loaded->steps.count; i++) {
        section *step = (section *)loaded->steps.items + i;
        const setting *named = find_setting(step, "name");
        if (!named || named->form != WORD) continue;
        if (strcmp(named->words[0], name) == 0) return step;
        suggestion_consider(&search, named->words[0]);
    }
    fail(BAD_INPUT, "there is no step '%s' (%s)", name, suggestion_text(&search).text);
    return NULL;
}

/* YAML would take a path such as "case #1.h5" or "&x y.h5" for something else. So text is taken as
 * it was typed, unless it is in quotes or null. */
static setting override_setting(yaml_source *source, const char *key, place at, const char *typed)
{
    if (!source->is_loaded) return (setting){key, at, WORD, .words = {typed}};
    const yaml_node_t *value = yaml_document_get_root_node(&source->document);
    setting made = setting_of(source, key, at, value);
    const bool is_quoted = value && word_of(value) && (*typed == '"' || *typed == '\'');
    const bool is_null = made.form == NULL_WORD && strcmp(made.words[0], typed) == 0;
    if (*typed && !is_quoted && !is_null) made.typed = typed;
    return made;
}

static char *trimmed(char *text)
{
    text += strspn(text, " \t\r\n");
    for (size_t end = strlen(text); end && strchr(" \t\r\n", text[end - 1]);) text[--end] = '\0';
    return text;
}

static bool apply_override(deck *loaded, struct parsed_text *parsed, const char *override)
{
    const place at = {override};
    const char *text = strchr(override, '=') + 1;
    yaml_source *source = &parsed->yaml;
    *source = (yaml_source){.name = override, .is_override = true};
    parsed->target = duplicate(override, (int64_t)strlen(override) + 1, 1);
    if (!parsed->target) return false;
    parsed->target[text - override - 1] = '\0';
    char *dot = strchr(parsed->target, '.');
    if (dot) *dot = '\0';
    const char *key = dot ? dot + 1 : parsed->target;
    const bool is_steps = !dot && strcasecmp(key, "steps") == 0;

    if (!yaml_source_load(source, text, strlen(text))) {
        if (is_steps || source->is_unreadable || !failed_with(BAD_INPUT)) return false;
        take_failure();
    }
    section *to = dot ? find_step(loaded, parsed->target) : &loaded->top;
    const char *typed = trimmed(parsed->target + (text - override));
    if (to) put_setting(to, override_setting(source, key, at, typed));
    if (!located(at)) return false;
    return !is_steps ||
           read_steps(loaded, source, yaml_document_get_root_node(&source->document), at);
}

static bool parse(deck *loaded, const char *path, size_t length)
{
    yaml_source *source = &loaded->sources[0].yaml;
    source->name = path;
    const size_t mark = strncmp(loaded->text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    if (!yaml_source_load(source, loaded->text + mark, length - mark)) return false;
    const yaml_node_t *root = yaml_document_get_root_node(&source->document);
    if (!root) return fail(BAD_INPUT, "%s: the deck is empty", path);
    if (!read_section(source, root, &loaded->top, 0)) return false;
    const setting *steps = find_setting(&loaded->top, "steps");
    return !steps || read_steps(loaded, source, value_in(source, root, "steps"), steps->place);
}

bool deck_load(deck *loaded, const char *path, char *const *overrides, int override_count)
{
    *loaded = (deck){.text = allocate(LARGEST_DECK + 2, 1)};
    loaded->sources = allocate_zeroed(1 + override_count, sizeof *loaded->sources);
    int64_t length = comm_rank() == 0 && !failed() ? (int64_t)read_text(path, loaded->text) : 0;
    if (!all_ok()) return false;
    loaded->source_count = 1 + override_count;
    length = comm_max(length);
    comm_broadcast(loaded->text, length, 0);
    loaded->text[length] = '\0';

    parse(loaded, path, length);
    for (int i = 0; i < override_count && !failed(); i++)
        apply_override(loaded, &loaded->sources[1 + i], overrides[i]);
    return all_ok();
}

void deck_free(deck *loaded)
{
    free_steps(loaded);
    list_free(&loaded->top.settings);
    for (int i = 0; i < loaded->source_count; i++) {
        yaml_source_free(&loaded->sources[i].yaml);
        release(loaded->sources[i].target);
    }
    release(loaded->sources);
    release(loaded->text);
    *loaded = (deck){0};
}
