/* Answers requests from a file with one header's functions. The harness includes this after each
 * header, with NAME(x) and MACRO(x) giving that header's names.
 *
 * A request is whether to pad, then each Dims64 as a rank and eight extents. All are int64. */
static void NAME(serve)(FILE *requests, int64_t count) {
    while (count--) {
        /* On the heap and of the exact size, so that AddressSanitizer sees any stray access. */
        Dims64 *inputs = malloc(MACRO(REQUEST_LENGTH) * sizeof *inputs);
        NAME(plan_t) *plan = malloc(sizeof *plan);
        const int64_t pads = next(requests);
        for (int index = 0; index < MACRO(REQUEST_LENGTH); index++) {
            inputs[index].nbDims = (int32_t)next(requests);
            for (int i = 0; i < DIMS64_MAX_DIMS; i++) inputs[index].d[i] = next(requests);
        }
        const int status = pads ? NAME(pad)(inputs, inputs, plan) : NAME(plan)(inputs, plan);
        assert(status == (int)plan->refusal.status);
        printf("[%d", status);
        if (status) {
            const size_t length = NAME(message)(plan, NULL, 0);
            char *whole = malloc(length + 1), cut[8];
            assert(NAME(message)(plan, whole, length + 1) == length && strlen(whole) == length);
            assert(NAME(message)(plan, cut, sizeof cut) == length && strlen(cut) == 7);
            printf(",%d,%d,%" PRId64, plan->refusal.input, plan->refusal.axis, plan->refusal.size);
            print_text(whole);
            free(whole);
        } else {
            printf(",%d,%d", plan->profile, plan->is_certain);
            print_numbers(plan->axes, MACRO(NUM_AXES));
            print_shapes(inputs, MACRO(REQUEST_LENGTH));
            print_shapes(plan->outputs, MACRO(NUM_OUTPUTS));
            print_numbers(plan->input_bytes, MACRO(NUM_INPUTS));
            print_numbers(plan->output_bytes, MACRO(NUM_OUTPUTS));
            printf(",[");
            for (int index = 0; index < MACRO(NUM_INPUTS); index++) {
                const NAME(values_t) allowed = NAME(allowed_values)(plan, index);
                printf("%s[%" PRId64 ",%" PRId64 "]", index ? "," : "", allowed.min, allowed.max);
            }
            putchar(']');
        }
        puts("]");
        free(inputs);
        free(plan);
    }
}
#undef NAME
#undef MACRO
