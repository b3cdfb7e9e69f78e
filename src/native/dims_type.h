/* The Python type Dims64, as the extension's other files see it. */
#ifndef DIMS64_DIMS_TYPE_H
#define DIMS64_DIMS_TYPE_H

#include <Python.h>

#include "dims64.h"

/* A real tuple with the struct inline after its items. NumPy indexing, torch and json tell tuples
 * from other sequences, so nothing less works wherever a tuple does. */
typedef struct {
    PyTupleObject tuple;
    PyObject *later_items[DIMS64_MAX_DIMS - 1];
    Dims64 value; /* padding and unused slots are zero */
} DimsObject;

extern PyTypeObject DimsType;

#define Dims_Check(object) Py_IS_TYPE(object, &DimsType)
#define Dims_Value(object) (&((DimsObject *)(object))->value)

/* A new Dims64 from a struct of any origin. Raises ShapeError if nbDims is outside -1 to 8. */
PyObject *Dims_FromStruct(const Dims64 *foreign);

/* A Dims64 from a Dims64, or from a tuple or list of plain ints. It runs no Python code. NULL with
 * no error set: `extents` is something else, for dims64.core.extents.read_extents to read or refuse. */
PyObject *Dims_FromPlain(PyObject *extents);

/* Calls a function of a Python module, imported on first use. `format` builds a tuple. */
PyObject *call_python(const char *module, const char *function, const char *format, ...);

#endif
