/* Any format of `read`, with keys that the input's length chooses. */
#include "harness.h"

#include "data/step.h"

#include <string.h>

extern const operation read_operation;

static void give(step *to, const char *name, argument given)
{
    int index = 0;
    while (strcmp(to->keys[index].name, name) != 0) index++;
    given.set = true;
    to->given[index] = given;
}

static void try_input(const char *path, const uint8_t *bytes, size_t size)
{
    static const char *const first[] = {"0"}, *const named[] = {"a..c"};
    const bool is_text = !memchr(bytes, 0, size);
    SCOPED(step) one = {0};
    if (!step_create(&one, &read_operation, 1)) return;
    give(&one, "file", (argument){.text = path, .names = &path, 1});
    switch (size % 8) {
    case 1: give(&one, "dtype", (argument){.integer = (int64_t)(size / 8 % 3)}); break;
    case 2: give(&one, "region", (argument){.axes = 2, {1, 2}, {1, 0}}); break;
    case 3:
        give(&one, is_text ? "format" : "dataset", (argument){.integer = 1, .text = "1"});
        break;
    case 4:
        give(&one, is_text ? "columns" : "dataset", (argument){.text = "P/A", .names = first, 1});
        break;
    case 5:
        give(&one, is_text ? "columns" : "dataset", (argument){.text = "T", .names = named, 1});
        break;
    default: break;
    }
    if (step_add_values(&one) && step_plan(&one)) step_run(&one, &(context){0});
}
