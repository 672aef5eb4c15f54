/* zfp_codec FILE BYTES_AN_ELEMENT TOLERANCE SIZE...: compresses a raw field on one thread, and
 * prints the bytes, and the seconds to compress and to decompress into new memory. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <zfp.h>

int main(int count, char **words)
{
    const size_t element = strtoul(words[2], NULL, 10);
    size_t sizes[4] = {0}, total = 1;
    for (int axis = 0; axis < count - 4 && axis < 4; axis++)
        total *= sizes[axis] = strtoul(words[count - 1 - axis], NULL, 10);
    void *values = malloc(total * element), *back = malloc(total * element);
    FILE *file = fopen(words[1], "rb");
    if (!file || fread(values, element, total, file) != total) abort();
    fclose(file);

    zfp_field field = {element == 4 ? zfp_type_float : zfp_type_double,
                       sizes[0],
                       sizes[1],
                       sizes[2],
                       sizes[3],
                       0,
                       0,
                       0,
                       0,
                       values};
    zfp_stream *codec = zfp_stream_open(NULL);
    zfp_stream_set_accuracy(codec, strtod(words[3], NULL));
    const size_t room = zfp_stream_maximum_size(codec, &field);
    void *stream = malloc(room);
    zfp_stream_set_bit_stream(codec, stream_open(stream, room));

    const double start = omp_get_wtime();
    const size_t bytes = zfp_compress(codec, &field);
    const double compressed = omp_get_wtime();
    zfp_stream_rewind(codec);
    field.data = back;
    const size_t read = zfp_decompress(codec, &field);
    printf("%zu %.6f %.6f\n", bytes, compressed - start, omp_get_wtime() - compressed);
    free(stream);
    free(back);
    free(values);
    return !bytes || !read;
}
