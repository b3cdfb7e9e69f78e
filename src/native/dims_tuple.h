/* Dims64 as a tuple: what dims_type.c and dims_tuple.c share. */
#ifndef DIMS64_DIMS_TUPLE_H
#define DIMS64_DIMS_TUPLE_H

#include "dims_type.h"

#define EXTENTS "dims64.core.extents"
#define ITEMS(object) ((PyObject **)((char *)(object) + offsetof(PyTupleObject, ob_item)))

static inline bool read_plain_int(PyObject *object, int64_t *value) {
    if (!PyLong_CheckExact(object)) return false;
#if PY_VERSION_HEX >= 0x030C0000
    if (PyUnstable_Long_IsCompact((PyLongObject *)object)) {
        *value = PyUnstable_Long_CompactValue((PyLongObject *)object);
        return true;
    }
#else
    if (Py_SIZE(object) == 1 || Py_SIZE(object) == -1) {
        *value = Py_SIZE(object) * (int64_t)((PyLongObject *)object)->ob_digit[0];
        return true;
    }
#endif
    int overflow;
    *value = PyLong_AsLongLongAndOverflow(object, &overflow);
    return !overflow;
}

static inline bool is_sentinel(PyObject *object) {
    return Dims_Check(object) && Dims_Value(object)->nbDims < 0;
}

static inline bool refuses(PyObject *object) {
    if (!is_sentinel(object)) return false;
    Py_XDECREF(call_python(EXTENTS, "refuse_sentinel", "(O)", object));
    return true;
}

extern PyNumberMethods dims_as_number;
extern PyMappingMethods dims_as_mapping;
extern PySequenceMethods dims_as_sequence;

PyObject *dims_iter(PyObject *self);
PyObject *dims_to_tuple(PyObject *self, PyObject *none);
Py_hash_t dims_hash(PyObject *self);
PyObject *dims_compare(PyObject *self, PyObject *other, int op);

#endif
