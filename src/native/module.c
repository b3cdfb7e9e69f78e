/* Adds the hand-written types and functions to the module that cffi generates. */
#include "dims_type.h"

extern PyMethodDef crash_calls[], packing_calls[], tensorrt_calls[];

PyObject *call_python(const char *module, const char *function, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *imported = arguments ? PyImport_ImportModule(module) : NULL;
    PyObject *callable = imported ? PyObject_GetAttrString(imported, function) : NULL;
    PyObject *result = callable ? PyObject_CallObject(callable, arguments) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(imported);
    Py_XDECREF(arguments);
    return result;
}

int _add_python_types(void) {
    PyGILState_STATE gil = PyGILState_Ensure(); /* cffi releases it around every call */
    PyObject *module = PyImport_ImportModule("dims64._native");
    DimsType.tp_base = &PyTuple_Type;
    int failed = !module || PyModule_AddType(module, &DimsType) < 0 ||
                 PyModule_AddFunctions(module, crash_calls) < 0 ||
                 PyModule_AddFunctions(module, packing_calls) < 0 ||
                 PyModule_AddFunctions(module, tensorrt_calls) < 0;
    if (failed) PyErr_WriteUnraisable(module);
    Py_XDECREF(module);
    PyGILState_Release(gil);
    return failed;
}
