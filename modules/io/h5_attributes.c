#include "io/h5_attributes.h"

#include "ranks/log.h"

#include <string.h>

/* A stored form is this, the encoded type, and the data. Strings of variable length lie end to
 * end. */
typedef struct {
    size_t type_bytes;
    H5S_class_t space;
    int axes;
    hsize_t sizes[H5S_MAX_RANK];
} form_head;

typedef struct {
    hid_t id, type, space;
    int64_t count;
} open_attribute;

static int64_t checked(int64_t result)
{
    return h5_checked(result, BAD_INPUT, "read its attributes, which may be damaged");
}

static open_attribute attribute_of(hid_t object, const char *name)
{
    open_attribute made = {checked(H5Aopen(object, name, H5P_DEFAULT))};
    if (made.id < 0) return made;
    made.type = checked(H5Aget_type(made.id));
    made.space = checked(H5Aget_space(made.id));
    made.count = checked(H5Sget_simple_extent_npoints(made.space));
    return made;
}

static void open_attribute_free(const open_attribute *one)
{
    h5_id_free(&one->type);
    h5_id_free(&one->space);
    h5_id_free(&one->id);
}

static bool is_one_text(const open_attribute *one)
{
    return one->count == 1 && H5Tget_class(one->type) == H5T_STRING;
}

static void append_variable_strings(const open_attribute *one, list *to)
{
    SCOPED_MEMORY char **strings = allocate_zeroed(one->count, sizeof *strings);
    if (!strings || checked(H5Aread(one->id, one->type, (void *)strings)) < 0) return;
    for (int64_t i = 0; i < one->count; i++) {
        const char *text = strings[i] ? strings[i] : "";
        append_text(to, text, strlen(text) + 1);
        H5free_memory(strings[i]);
    }
}

static void append_data(const open_attribute *one, list *to)
{
    if (H5Tis_variable_str(one->type) > 0) {
        append_variable_strings(one, to);
        return;
    }
    void *room = list_extend(to, one->count * (int64_t)H5Tget_size(one->type), 1);
    if (room && one->count) checked(H5Aread(one->id, one->type, room));
}

/* With a NUL at its end; NULL items after a failure. */
static list text_of(const open_attribute *one)
{
    list text = {0};
    append_data(one, &text);
    append_text(&text, "", 1);
    if (failed()) list_free(&text);
    return text;
}

bool h5_has(hid_t object, const char *name) { return checked(H5Aexists(object, name)) > 0; }

bool h5_numbers(hid_t object, const char *name, int count, hid_t memory_type, void *numbers)
{
    if (!h5_has(object, name)) return false;
    SCOPED(open_attribute) one = attribute_of(object, name);
    return one.count == count && H5Aread(one.id, memory_type, numbers) >= 0;
}

phrase h5_text(hid_t object, const char *name) { return h5_text_among(object, name, 0); }

phrase h5_text_among(hid_t object, const char *name, int64_t index)
{
    if (!h5_has(object, name)) return (phrase){0};
    SCOPED(open_attribute) one = attribute_of(object, name);
    if (failed() || H5Tget_class(one.type) != H5T_STRING || index >= one.count) return (phrase){0};
    SCOPED(list) texts = text_of(&one);
    const char *at = texts.items;
    if (!at) return (phrase){0};
    const int width = (int)H5Tget_size(one.type);
    if (H5Tis_variable_str(one.type) <= 0) return phrase_of("%.*s", width, at + index * width);
    for (; index > 0; index--) at += strlen(at) + 1;
    return phrase_of("%s", at);
}

list h5_words(hid_t object, const char *name)
{
    if (!h5_has(object, name)) return (list){0};
    SCOPED(open_attribute) one = attribute_of(object, name);
    list texts = !failed() && H5Tget_class(one.type) == H5T_STRING ? text_of(&one) : (list){0};
    FOR_ITEMS(char, letter, &texts)
        if (!*letter) *letter = ' ';
    return texts;
}

/* Gives `made` the type that modules can read, if it has one, with its data in `to`. */
static void read_plain(const open_attribute *one, attribute *made, list *to)
{
    const H5T_class_t class = H5Tget_class(one->type);
    made->length = H5Sget_simple_extent_type(one->space) == H5S_SCALAR ? SCALAR : one->count;
    if (is_one_text(one)) {
        *to = text_of(one);
        made->type = ATTRIBUTE_TEXT;
        made->length = SCALAR;
    } else if (class == H5T_ENUM && one->count == 1 && H5Tget_size(one->type) == 1) {
        append_data(one, to);
        if (to->items) *(bool *)to->items = *(int8_t *)to->items != 0;
        made->type = ATTRIBUTE_BOOLEAN;
        made->length = SCALAR;
    } else if ((class == H5T_INTEGER || class == H5T_FLOAT) && one->count > 0) {
        void *numbers = list_extend(to, one->count, sizeof(double));
        if (numbers)
            checked(H5Aread(one->id, class == H5T_FLOAT ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64,
                            numbers));
        made->type = class == H5T_FLOAT ? ATTRIBUTE_REAL : ATTRIBUTE_INTEGER;
    }
    made->data = to->items;
}

bool h5_holds_addresses(hid_t type)
{
    const H5T_class_t class = H5Tget_class(type);
    if (class == H5T_REFERENCE || class == H5T_VLEN || H5Tis_variable_str(type) > 0) return true;
    const int parts = class == H5T_COMPOUND ? H5Tget_nmembers(type) : class == H5T_ARRAY;
    for (int i = 0; i < parts; i++) {
        SCOPED(h5_id) part = class == H5T_ARRAY ? H5Tget_super(type) : H5Tget_member_type(type, i);
        if (h5_holds_addresses(part)) return true;
    }
    return false;
}

/* Without its data. */
static list stored_form(hid_t stored_type, hid_t space)
{
    SCOPED(h5_id) type = H5Tcopy(stored_type);
    form_head head = {.space = H5Sget_simple_extent_type(space)};
    H5Tencode(type, NULL, &head.type_bytes);
    head.axes = H5Sget_simple_extent_dims(space, head.sizes, NULL);
    list form = {0};
    char *at = list_extend(&form, (int64_t)(sizeof head + head.type_bytes), 1);
    if (!at) return form;
    memcpy(at, &head, sizeof head);
    checked(H5Tencode(type, at + sizeof head, &head.type_bytes));
    return form;
}

void set_exact_numbers(attributes *to, const char *name, number_format format, int64_t count,
                       const void *numbers)
{
    SCOPED(h5_id) space =
        count ? H5Screate_simple(1, &(hsize_t){count}, NULL) : H5Screate(H5S_NULL);
    SCOPED(list) form = stored_form(h5_type_of(format), space);
    append_text(&form, numbers, count * format.bytes);
    SCOPED_MEMORY void *plain = allocate(count, sizeof(double));
    if (failed()) return;
    const bool is_real =
        format.kind == REAL_NUMBER || (format.kind == UNSIGNED_NUMBER && format.bytes == 8);
    if (is_real)
        widen_to_reals(format, numbers, count, plain);
    else
        widen_to_integers(format, numbers, count, plain);
    put_attribute(to, (attribute){(char *)name,
                                  !count    ? ATTRIBUTE_OTHER
                                  : is_real ? ATTRIBUTE_REAL
                                            : ATTRIBUTE_INTEGER,
                                  count, plain, .stored = form.items, form.count});
}

typedef struct {
    attributes *to;
    const char *const *left_out; /* NULL if they need not be exact */
} attribute_search;

/* One text is always of fixed length, like every other text of an output. */
static herr_t read_attribute(hid_t object, const char *name, const H5A_info_t *info, void *data)
{
    (void)info;
    const attribute_search *search = data;
    for (const char *const *other = search->left_out; other && *other; other++)
        if (strcmp(name, *other) == 0) return 0;
    SCOPED(open_attribute) one = attribute_of(object, name);
    if (failed()) return 1;
    attribute made = {(char *)name, ATTRIBUTE_OTHER};
    SCOPED(list) plain = {0};
    SCOPED(list) form = {0};
    read_plain(&one, &made, &plain);
    const bool is_variable = H5Tis_variable_str(one.type) > 0;
    const bool is_scalar = H5Sget_simple_extent_type(one.space) == H5S_SCALAR;
    if (search->left_out && !is_variable && h5_holds_addresses(one.type)) {
        warn("the attribute '%s' holds references or sequences, and is left behind", name);
    } else if (search->left_out && !(is_one_text(&one) && (is_variable || !is_scalar))) {
        form = stored_form(one.type, one.space);
        const int64_t head_bytes = form.count;
        append_data(&one, &form);
        if (is_variable && !failed())
            made =
                (attribute){made.name, ATTRIBUTE_TEXTS, one.count, (char *)form.items + head_bytes};
    }
    made.stored = form.items;
    made.stored_bytes = form.count;
    if (!failed() && (made.stored || made.type != ATTRIBUTE_OTHER)) put_attribute(search->to, made);
    return failed();
}

void h5_exact_attributes(hid_t object, const char *const *left_out, attributes *to)
{
    checked(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, read_attribute,
                        &(attribute_search){to, left_out}));
}

void h5_attributes(hid_t object, attributes *to) { h5_exact_attributes(object, NULL, to); }

/* One string has a fixed length, since parallel HDF5 writes no others. Booleans are h5py's. */
static h5_id plain_type_of(const attribute *one)
{
    if (one->type == ATTRIBUTE_INTEGER) return H5Tcopy(H5T_NATIVE_INT64);
    if (one->type == ATTRIBUTE_REAL) return H5Tcopy(H5T_NATIVE_DOUBLE);
    if (one->type == ATTRIBUTE_BOOLEAN) {
        const hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
        H5Tenum_insert(type, "FALSE", &(int8_t){0});
        H5Tenum_insert(type, "TRUE", &(int8_t){1});
        return type;
    }
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, one->type == ATTRIBUTE_TEXTS ? H5T_VARIABLE : strlen(one->data) + 1);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static void write_shaped(hid_t object, const char *name, hid_t type, hid_t space, const void *data)
{
    SCOPED(h5_id) made =
        h5_written(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    if (H5Sget_simple_extent_npoints(space) > 0) h5_written(H5Awrite(made, type, data));
}

void h5_write_typed(hid_t object, const char *name, hid_t type, int64_t length, const void *data)
{
    SCOPED(h5_id) space = H5Screate_simple(length != SCALAR, &(hsize_t){length}, NULL);
    write_shaped(object, name, type, space, data);
}

static void write_texts(hid_t object, const char *name, hid_t type, hid_t space, const char *texts)
{
    const int64_t count = H5Sget_simple_extent_npoints(space);
    SCOPED_MEMORY const char **strings = allocate(count, sizeof *strings);
    for (int64_t i = 0; strings && i < count; texts += strlen(texts) + 1) strings[i++] = texts;
    if (strings) write_shaped(object, name, type, space, (void *)strings);
}

static void write_exact(hid_t object, const char *name, const char *form)
{
    form_head head;
    memcpy(&head, form, sizeof head);
    SCOPED(h5_id) type = H5Tdecode(form + sizeof head);
    SCOPED(h5_id) space = head.space == H5S_SIMPLE ? H5Screate_simple(head.axes, head.sizes, NULL)
                                                   : H5Screate(head.space);
    const char *data = form + sizeof head + head.type_bytes;
    if (H5Tis_variable_str(type) > 0)
        write_texts(object, name, type, space, data);
    else
        write_shaped(object, name, type, space, data);
}

void h5_write_attribute(hid_t object, attribute one)
{
    if (one.stored) {
        write_exact(object, one.name, one.stored);
        return;
    }
    SCOPED(h5_id) type = plain_type_of(&one);
    if (one.type != ATTRIBUTE_TEXTS) {
        h5_write_typed(object, one.name, type, one.length, one.data);
        return;
    }
    SCOPED(h5_id) space = H5Screate_simple(1, &(hsize_t){one.length}, NULL);
    write_texts(object, one.name, type, space, one.data);
}

void h5_write_attributes(hid_t object, const attributes *all)
{
    for (const attribute *one = all->first; one; one = one->next) h5_write_attribute(object, *one);
}
