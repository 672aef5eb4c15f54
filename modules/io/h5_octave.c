#include "io/h5_octave.h"

#include <string.h>

phrase octave_type(hid_t object)
{
    phrase type = {0};
    if (H5Iget_type(object) != H5I_GROUP || !h5_has(object, "OCTAVE_NEW_FORMAT")) return type;
    SCOPED(h5_id) dataset = H5Dopen2(object, "type", H5P_DEFAULT);
    SCOPED(h5_id) space = H5Dget_space(dataset);
    SCOPED(h5_id) text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, sizeof type.text);
    if (H5Sget_simple_extent_npoints(space) != 1 ||
        H5Dread(dataset, text, H5S_ALL, H5S_ALL, H5P_DEFAULT, type.text) < 0 || !*type.text)
        return phrase_of("variable of no known type");
    return type;
}

bool is_octave_struct(const char *type) { return strcmp(type, "scalar struct") == 0; }

bool check_octave_type(hid_t variable)
{
    const phrase type = octave_type(variable);
    const char *last = strrchr(type.text, ' ') ? strrchr(type.text, ' ') + 1 : type.text;
    if ((strcmp(last, "matrix") != 0 && strcmp(last, "scalar") != 0 && strcmp(last, "bool") != 0) ||
        strstr(type.text, "complex") || strstr(type.text, "char"))
        return fail(BAD_INPUT, "it is an Octave %s, not an array of real numbers or integers%s",
                    type.text, strstr(type.text, "range") ? "; save [x] in place of x" : "");
    return !h5_has(variable, "OCTAVE_EMPTY_MATRIX") || fail(BAD_INPUT, "it is empty");
}

phrase octave_path(hid_t file, const char *path)
{
    phrase made = {0};
    for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
        const phrase name = phrase_of("%.*s", (int)strcspn(path, "/"), path);
        path += strcspn(path, "/");
        SCOPED(h5_id) holder = *made.text ? H5Oopen(file, made.text, H5P_DEFAULT) : H5I_INVALID_HID;
        const phrase type = holder < 0 ? (phrase){0} : octave_type(holder);
        if (*type.text && strcmp(name.text, "value") == 0 && !*path && !is_octave_struct(type.text))
            break;
        if (is_octave_struct(type.text) && strcmp(name.text, "value") != 0)
            phrase_add(&made, "/value");
        phrase_add(&made, "/%s", name.text);
    }
    return *made.text ? made : phrase_of("/");
}
