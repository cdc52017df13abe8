/* An RMS norm for rms_norm.yaml. It needs no parser: sizes come from the environment, and tensors are raw files.
 * With --bug it adds epsilon after the square root, which shows only when the values are small.
 *
 *     cc -O2 examples/rms_norm.c -o rms_norm -lm
 *     specchk run examples/rms_norm.yaml -- ./rms_norm
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void fail(const char *what) {
    fprintf(stderr, "cannot use %s; start this program with `specchk run`\n", what);
    exit(1);
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    if (!value) fail(name);
    return value;
}

static FILE *open_in_case(const char *name, const char *mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", variable("SPECCHK_DIR"), name);
    FILE *file = fopen(path, mode);
    if (!file) fail(path);
    return file;
}

static float *read_floats(const char *name, size_t count) {
    FILE *file = open_in_case(name, "rb");
    float *values = malloc(count * sizeof *values);
    if (!values || fread(values, sizeof *values, count, file) != count) fail(name);
    fclose(file);
    return values;
}

int main(int argc, char **argv) {
    int has_bug = argc > 1 && strcmp(argv[1], "--bug") == 0;
    size_t rows, columns;
    if (sscanf(variable("SPECCHK_SHAPE_x"), "%zu,%zu", &rows, &columns) != 2) fail("the shape of x");
    float epsilon = strtof(variable("SPECCHK_ATTR_epsilon"), NULL);
    float *x = read_floats("inputs/x.bin", rows * columns);
    float *weight = read_floats("inputs/weight.bin", columns);

    for (float *row = x; row < x + rows * columns; row += columns) {
        float squares = 0;
        for (size_t i = 0; i < columns; i++) squares += row[i] * row[i];
        float mean = squares / columns;
        float root = has_bug ? sqrtf(mean) + epsilon : sqrtf(mean + epsilon);
        for (size_t i = 0; i < columns; i++) row[i] = row[i] / root * weight[i];
    }

    FILE *y = open_in_case("outputs/y.bin", "wb");
    if (fwrite(x, sizeof *x, rows * columns, y) != rows * columns || fclose(y) != 0) fail("outputs/y.bin");
    return 0;
}
