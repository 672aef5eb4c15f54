#include "filter/caller.h"

#include <dlfcn.h>

typedef hdf5_identifier id;

enum { INTEGER_CLASS, FLOAT_CLASS };
enum { BIG_ENDIAN_ORDER = 1, FILL_OF_USER = 2, MOST_HDF5_AXES = 32 };

hdf5_library hdf5_library_at(const void *return_address)
{
    Dl_info found = {0};
    return (hdf5_library){
        dladdr(return_address, &found) ? dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL};
}

void hdf5_library_free(hdf5_library *of)
{
    if (of->handle) dlclose(of->handle);
}

static void *symbol(hdf5_library hdf5, const char *name)
{
    void *found = dlsym(hdf5.handle ? hdf5.handle : RTLD_DEFAULT, name);
    if (!found) fail(STEP_FAILED, "the calling HDF5 library does not export %s", name);
    return found;
}

/* Declares a pointer with the function's own name. */
#define FIND(result, name, ...) \
    result (*const name)(__VA_ARGS__) = (result(*)(__VA_ARGS__))symbol(hdf5, #name)

static number_format format_of_type(hdf5_library hdf5, id type)
{
    FIND(int, H5Tget_class, id);
    FIND(int, H5Tget_order, id);
    FIND(int, H5Tget_sign, id);
    FIND(size_t, H5Tget_size, id);
    FIND(size_t, H5Tget_precision, id);
    if (failed()) return (number_format){0};
    const int class = H5Tget_class(type);
    const size_t bytes = H5Tget_size(type);
    const bool fits = class == FLOAT_CLASS
                          ? bytes == 4 || bytes == 8
                          : class == INTEGER_CLASS && bytes <= 8 && !(bytes & (bytes - 1));
    if (!fits || H5Tget_precision(type) != 8 * bytes) {
        fail(BAD_INPUT, "it takes float32, float64, and integers of 8, 16, 32 or 64 bits");
        return (number_format){0};
    }
    return (number_format){class == FLOAT_CLASS ? REAL_NUMBER
                           : H5Tget_sign(type)  ? SIGNED_NUMBER
                                                : UNSIGNED_NUMBER,
                           (int)bytes, H5Tget_order(type) == BIG_ENDIAN_ORDER};
}

void complete_parameters(hdf5_library hdf5, id creation, id type)
{
    FIND(int, H5Pget_filter2, id, unsigned, unsigned *, size_t *, unsigned *, size_t, char *,
         unsigned *);
    FIND(int, H5Pmodify_filter, id, int, unsigned, size_t, const unsigned *);
    FIND(int, H5Pget_chunk, id, int, int64_t *);
    FIND(int, H5Pfill_value_defined, id, int *);
    FIND(int, H5Pget_fill_value, id, id, void *);
    const number_format format = format_of_type(hdf5, type);
    if (failed()) return;
    unsigned flags = 0, words[FILTER_WORDS];
    size_t count = FILTER_WORDS;
    if (H5Pget_filter2(creation, 0, &flags, &count, words, 0, NULL, NULL) != FILTER_ID)
        fail(BAD_INPUT, "it must be a dataset's first filter, so turn off shuffle and the like");
    if (failed()) return;
    filter_parameters made = parameters_of_words(count, words);
    int64_t sizes[MOST_HDF5_AXES];
    made.form = chunk_form_of(format, H5Pget_chunk(creation, MOST_HDF5_AXES, sizes), sizes);
    int fill_state = 0;
    uint64_t fill = 0;
    if (H5Pfill_value_defined(creation, &fill_state) >= 0 && fill_state == FILL_OF_USER &&
        H5Pget_fill_value(creation, type, &fill) >= 0) {
        swap_to_native(format, &fill, 1);
        double mark = 0;
        widen_to_reals(format, &fill, 1, &mark);
        if (mark != made.rule.marks[1] && mark != default_fill(format)) made.rule.marks[0] = mark;
    }
    words_of_parameters(&made, words);
    if (!failed() && H5Pmodify_filter(creation, FILTER_ID, flags, FILTER_WORDS, words) < 0)
        fail(STEP_FAILED, "its parameters cannot be stored");
}

void push_hdf5_error(hdf5_library hdf5, const char *message)
{
    FIND(int, H5Epush2, id, const char *, const char *, unsigned, id, id, id, const char *, ...);
    const id *class = symbol(hdf5, "H5E_ERR_CLS_g"), *major = symbol(hdf5, "H5E_PLINE_g"),
             *minor = symbol(hdf5, "H5E_CALLBACK_g");
    if (!failed())
        H5Epush2(0, "kerndeck", "filter", 0, *class, *major, *minor, "kerndeck's filter: %s",
                 message);
    take_failure();
}
