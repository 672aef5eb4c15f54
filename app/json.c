#include "json.h"

#include "core/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

void print_json_text(const char *text)
{
    putchar('"');
    for (const uint8_t *at = (const uint8_t *)text; *at; at++)
        printf(*at < ' ' ? "\\u%04x" : *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    putchar('"');
}

static void print_item(attribute_type type, const void *data, int64_t i)
{
    if (type == ATTRIBUTE_TEXT) {
        print_json_text(data);
    } else if (type == ATTRIBUTE_BOOLEAN) {
        fputs(((const bool *)data)[i] ? "true" : "false", stdout);
    } else if (type == ATTRIBUTE_INTEGER) {
        printf("%ld", ((const int64_t *)data)[i]);
    } else {
        const double x = type == ATTRIBUTE_REAL ? ((const double *)data)[i] : NAN;
        const phrase digits = exact_text(x);
        printf("%s%s", isfinite(x) ? digits.text : "null",
               isfinite(x) && !strpbrk(digits.text, ".e") ? ".0" : "");
    }
}

static void print_name(const char *name, bool is_first)
{
    if (!is_first) fputs(", ", stdout);
    print_json_text(name);
    fputs(": ", stdout);
}

void print_json_attributes(const attributes *all)
{
    putchar('{');
    for (const attribute *one = all->first; one; one = one->next) {
        print_name(one->name, one == all->first);
        if (one->length != SCALAR) putchar('[');
        for (int64_t i = 0; i < (one->length == SCALAR ? 1 : one->length); i++) {
            if (i) fputs(", ", stdout);
            print_item(one->type, one->data, i);
        }
        if (one->length != SCALAR) putchar(']');
    }
    putchar('}');
}

void print_json_table(const table *of)
{
    putchar('{');
    const table_column *all = of->columns.items;
    FOR_ALL(one, all, of->columns.count) {
        print_name(one->name, one == all);
        putchar('[');
        FOR_ALL(cell, (const table_cell *)one->cells.items, of->rows) {
            if (cell != one->cells.items) fputs(", ", stdout);
            print_item(one->type,
                       one->type == ATTRIBUTE_TEXT ? (const void *)table_text(of, *cell) : cell, 0);
        }
        putchar(']');
    }
    putchar('}');
}
