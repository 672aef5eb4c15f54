#include "yaml_source.h"

#include "core/memory.h"

#include <ctype.h>
#include <string.h>

void locate_at(place at)
{
    if (at.line)
        locate_failure("%s:%d:%d", at.source, at.line, at.column);
    else
        locate_failure("override '%s'", at.source);
}

place place_of(const yaml_source *source, yaml_mark_t mark)
{
    return (place){source->name, source->is_override ? 0 : (int)mark.line + 1,
                   (int)mark.column + 1};
}

static yaml_mark_t mark_at(const char *text, size_t offset)
{
    yaml_mark_t mark = {0};
    for (size_t i = 0; i < offset; i++) {
        const bool ends = text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n');
        mark.line += ends;
        mark.column = ends ? 0 : mark.column + 1;
    }
    return mark;
}

/* The text from the start of a line on. */
static const char *line_at(const char *text, size_t line)
{
    for (; *text && line > 0; text++) line -= *text == '\n' || (*text == '\r' && text[1] != '\n');
    return text;
}

static const char *next_character(const char *at, yaml_mark_t *mark)
{
    const bool ends = *at == '\n' || (*at == '\r' && at[1] != '\n');
    mark->line += ends;
    mark->column = ends ? 0 : mark->column + 1;
    for (at += *at != '\0'; (*at & 0xC0) == 0x80;) at++;
    return at;
}

/* Quoting and folding change the spaces, so only the other characters are counted. */
place place_in_scalar(const yaml_source *source, const yaml_node_t *scalar, int offset)
{
    const char *value = (const char *)scalar->data.scalar.value;
    const yaml_scalar_style_t style = scalar->data.scalar.style;
    int before = 0;
    for (int i = 0; i < offset && value[i]; i++)
        before += !isspace((uint8_t)value[i]) && (value[i] & 0xC0) != 0x80;
    const bool is_in_space = !value[strnlen(value, offset)] || isspace((uint8_t)value[offset]);

    yaml_mark_t mark = {.line = scalar->start_mark.line};
    const char *at = line_at(source->text, mark.line);
    while (*at && mark.column < scalar->start_mark.column) at = next_character(at, &mark);
    if (*at == '&' || *at == '!') return place_of(source, mark);
    const size_t opening =
        style >= YAML_LITERAL_SCALAR_STYLE ? strcspn(at, "\r\n") : style != YAML_PLAIN_SCALAR_STYLE;
    for (const char *start = at + opening; at < start;) at = next_character(at, &mark);
    for (; *at && (before || !is_in_space); at = next_character(at, &mark)) {
        const bool is_escape = style == YAML_DOUBLE_QUOTED_SCALAR_STYLE
                                   ? *at == '\\'
                                   : style == YAML_SINGLE_QUOTED_SCALAR_STYLE && *at == '\'';
        const bool is_space =
            isspace((uint8_t)at[is_escape]) || (is_escape && *at == '\\' && strchr("nrt", at[1]));
        if (!is_space && !before--) break;
        if (is_escape) at = next_character(at, &mark);
    }
    return place_of(source, mark);
}

static bool refuse_syntax(yaml_source *source, const yaml_parser_t *parser, const char *text)
{
    yaml_mark_t mark = parser->problem_mark;
    const char *line = line_at(text, mark.line);
    const char *variable = strstr(line, "${");
    if (parser->error == YAML_MEMORY_ERROR) {
        fail(STEP_FAILED, "out of memory");
    } else if (parser->error == YAML_READER_ERROR) {
        mark = mark_at(text, parser->problem_offset);
        source->is_unreadable = true;
        fail(BAD_INPUT, "%s; save the text as UTF-8", parser->problem);
    } else if (memchr(line, '\t', strspn(line, " \t"))) {
        fail(BAD_INPUT, "a tab indents this line; YAML is indented with spaces only");
    } else if (variable && (size_t)(variable - line) < strcspn(line, "\r\n")) {
        fail(BAD_INPUT, "invalid YAML: inside [ ] or { }, put quotes around a value with '${'");
    } else if (parser->context) {
        fail(BAD_INPUT, "invalid YAML: %s, %s that starts on line %zu", parser->problem,
             parser->context, parser->context_mark.line + 1);
    } else {
        fail(BAD_INPUT, "invalid YAML: %s", parser->problem);
    }
    locate_at(place_of(source, mark));
    return false;
}

static const yaml_char_t *anchor_of(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT: return event->data.scalar.anchor;
    case YAML_SEQUENCE_START_EVENT: return event->data.sequence_start.anchor;
    case YAML_MAPPING_START_EVENT: return event->data.mapping_start.anchor;
    default: return NULL;
    }
}

/* libyaml's time grows as the square of the depth and of the anchors, so look before loading. */
static bool check_limits(yaml_source *source, yaml_parser_t *parser, const char *text)
{
    int depth = 0, anchors = 0, documents = 0;
    for (yaml_event_type_t type = YAML_NO_EVENT; type != YAML_STREAM_END_EVENT && !failed();) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event)) return refuse_syntax(source, parser, text);
        type = event.type;
        depth += type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
        depth -= type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT;
        anchors += anchor_of(&event) != NULL;
        documents += type == YAML_DOCUMENT_START_EVENT;
        if (depth > DEEPEST_NESTING)
            fail(BAD_INPUT, "the nesting is deeper than the limit of %d", DEEPEST_NESTING);
        if (anchors > MOST_ANCHORS)
            fail(BAD_INPUT, "there are more anchors than the limit of %d", MOST_ANCHORS);
        if (documents > 1 && (depth || (type == YAML_SCALAR_EVENT && event.data.scalar.length)))
            fail(BAD_INPUT, "a second YAML document starts here, and a deck is only one");
        if (type == YAML_SCALAR_EVENT &&
            strlen((const char *)event.data.scalar.value) != event.data.scalar.length)
            fail(BAD_INPUT, "a value holds a NUL character");
        locate_at(place_of(source, event.start_mark));
        yaml_event_delete(&event);
    }
    return !failed();
}

bool yaml_source_load(yaml_source *source, const char *text, size_t length)
{
    source->text = text;
    for (int pass = 0; pass < 2 && !failed(); pass++) {
        yaml_parser_t parser;
        if (!yaml_parser_initialize(&parser)) return fail(STEP_FAILED, "out of memory");
        yaml_parser_set_encoding(&parser, YAML_UTF8_ENCODING);
        yaml_parser_set_input_string(&parser, (const unsigned char *)text, length);
        if (pass == 0)
            check_limits(source, &parser, text);
        else
            source->is_loaded = yaml_parser_load(&parser, &source->document) ||
                                refuse_syntax(source, &parser, text);
        yaml_parser_delete(&parser);
    }
    return !failed();
}

void yaml_source_free(yaml_source *source)
{
    if (source->is_loaded) yaml_document_delete(&source->document);
    source->is_loaded = false;
}
