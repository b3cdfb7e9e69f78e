/* What driver.c needs. Each answer is one line of JSON. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dims64.h"

static int64_t next(FILE *file) {
    int64_t number = -1;
    return fread(&number, sizeof number, 1, file) ? number : -1;
}

static void print_list(const int64_t *numbers, int count) {
    putchar('[');
    for (int i = 0; i < count; i++) printf(i ? ",%" PRId64 : "%" PRId64, numbers[i]);
    putchar(']');
}

static void print_numbers(const int64_t *numbers, int count) {
    putchar(',');
    print_list(numbers, count);
}

static void print_shapes(const Dims64 *shapes, int count) {
    printf(",[");
    for (int i = 0; i < count; i++) {
        if (i) putchar(',');
        if (dims64_is_unknown_rank(&shapes[i]))
            printf("null");
        else
            print_list(shapes[i].d, shapes[i].nbDims);
    }
    putchar(']');
}

static void print_text(const char *text) {
    printf(",\"");
    for (; *text; text++) {
        if (*text == '"' || *text == '\\') putchar('\\');
        putchar(*text);
    }
    putchar('"');
}
