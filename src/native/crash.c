/* Turns a crash inside TensorRT into a message and an exit status. Python cannot: its signal
   handlers run only once the faulting code has returned, which it never does. */
#include <Python.h>
#include <signal.h>
#include <stdlib.h>

#ifdef _WIN32
#include <windows.h>
#else
#include <unistd.h>
#endif

enum { STREAMS = 2, CRASHED = 1 };

/* For standard output and standard error. A handler may not allocate, so they are made first. */
static PyObject *last_words[STREAMS];

/* A stream may be closed, and the status must still say what happened, so failures are ignored. */
static void exit_with_last_words(int number) {
    (void)number;
    for (int stream = 0; stream < STREAMS; stream++) {
        const char *words = PyBytes_AS_STRING(last_words[stream]);
        const unsigned size = (unsigned)PyBytes_GET_SIZE(last_words[stream]);
#ifdef _WIN32
        const HANDLE handle = GetStdHandle(stream ? STD_ERROR_HANDLE : STD_OUTPUT_HANDLE);
        DWORD written;
        if (size) WriteFile(handle, words, size, &written, NULL);
#else
        if (size && write(stream + 1, words, size) < 0) continue;
#endif
    }
#ifdef _WIN32
    TerminateProcess(GetCurrentProcess(), CRASHED); /* _exit would run the crashed DLL's cleanup */
#endif
    _exit(CRASHED);
}

#ifdef _WIN32
static LPTOP_LEVEL_EXCEPTION_FILTER previous_filter;
static void (*previous_abort)(int);

static LONG WINAPI on_exception(EXCEPTION_POINTERS *exception) {
    (void)exception;
    exit_with_last_words(0);
    return EXCEPTION_EXECUTE_HANDLER;
}

static void install(void) {
    previous_filter = SetUnhandledExceptionFilter(on_exception);
    previous_abort = signal(SIGABRT, exit_with_last_words);
}

static void restore(void) {
    SetUnhandledExceptionFilter(previous_filter);
    signal(SIGABRT, previous_abort);
}
#else
static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
enum { SIGNALS = sizeof fatal_signals / sizeof *fatal_signals };
static struct sigaction previous_actions[SIGNALS];
static stack_t previous_stack;
static char spare_stack[1 << 16]; /* for when the crash is that the calling thread's ran out */

static void install(void) {
    const stack_t stack = {.ss_sp = spare_stack, .ss_size = sizeof spare_stack};
    struct sigaction action = {.sa_handler = exit_with_last_words, .sa_flags = SA_ONSTACK};
    sigfillset(&action.sa_mask);
    sigaltstack(&stack, &previous_stack);
    for (int i = 0; i < SIGNALS; i++) sigaction(fatal_signals[i], &action, &previous_actions[i]);
}

static void restore(void) {
    for (int i = 0; i < SIGNALS; i++) sigaction(fatal_signals[i], &previous_actions[i], NULL);
    sigaltstack(&previous_stack, NULL);
}
#endif

static PyObject *catch_crashes(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *output, *error;
    if (!PyArg_ParseTuple(arguments, "SS", &output, &error)) return NULL;
    if (last_words[0]) return PyErr_Format(PyExc_RuntimeError, "crashes are caught already");
    last_words[0] = Py_NewRef(output);
    last_words[1] = Py_NewRef(error);
    install();
    Py_RETURN_NONE;
}

static PyObject *release_crashes(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    if (last_words[0]) restore();
    for (int stream = 0; stream < STREAMS; stream++) Py_CLEAR(last_words[stream]);
    Py_RETURN_NONE;
}

PyMethodDef crash_calls[] = {
    {"catch_crashes", catch_crashes, METH_VARARGS,
     "From now on, a crash writes these to standard output and error, and exits with 1."},
    {"release_crashes", release_crashes, METH_NOARGS, "Undoes that, from the same thread."},
    {0},
};
