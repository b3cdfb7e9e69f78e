/* Dims64's tuple protocol. Each slot differs from tuple's in that it refuses a sentinel. */
#include "dims_tuple.h"

static Py_ssize_t dims_length(PyObject *self) { return refuses(self) ? -1 : Py_SIZE(self); }

static PyObject *dims_item(PyObject *self, Py_ssize_t axis) {
    if (refuses(self)) return NULL;
    if (axis >= 0 && axis < Py_SIZE(self)) return Py_NewRef(ITEMS(self)[axis]);
    return PyErr_Format(PyExc_IndexError, "index out of range: %R has rank %zd", self,
                        Py_SIZE(self));
}

static PyObject *dims_subscript(PyObject *self, PyObject *key) {
    int64_t axis;
    if (read_plain_int(key, &axis)) return dims_item(self, axis < 0 ? axis + Py_SIZE(self) : axis);
    if (refuses(self)) return NULL;
    PyObject *result = PyTuple_Type.tp_as_mapping->mp_subscript(self, key);
    if (result && PySlice_Check(key)) Py_SETREF(result, Dims_FromPlain(result));
    return result;
}

static int dims_contains(PyObject *self, PyObject *value) {
    return refuses(self) ? -1 : PyTuple_Type.tp_as_sequence->sq_contains(self, value);
}

PyObject *dims_iter(PyObject *self) {
    return refuses(self) ? NULL : PyTuple_Type.tp_iter(self);
}

PyObject *dims_to_tuple(PyObject *self, PyObject *Py_UNUSED(none)) {
    return refuses(self) ? NULL : PyTuple_GetSlice(self, 0, Py_SIZE(self));
}

/* Sums and repeats are plain tuples, since they may hold anything and pass rank 8. */
static PyObject *dims_concat(PyObject *left, PyObject *right) {
    if (refuses(left) || refuses(right)) return NULL;
    return PyTuple_Type.tp_as_sequence->sq_concat(left, right);
}

/* Without this, `() + sentinel` would be tuple's own sum. */
static PyObject *dims_add(PyObject *left, PyObject *right) {
    if (!PyTuple_Check(left) || !PyTuple_Check(right)) Py_RETURN_NOTIMPLEMENTED;
    return dims_concat(left, right);
}

static PyObject *dims_repeat(PyObject *self, Py_ssize_t count) {
    return refuses(self) ? NULL : PyTuple_Type.tp_as_sequence->sq_repeat(self, count);
}

Py_hash_t dims_hash(PyObject *self) {
    return is_sentinel(self) ? 64 + Dims_Value(self)->d[0] : PyTuple_Type.tp_hash(self);
}

PyObject *dims_compare(PyObject *self, PyObject *other, int op) {
    bool equal = false;
    if (op != Py_EQ && op != Py_NE)
        return refuses(self) || refuses(other) ? NULL
                                               : PyTuple_Type.tp_richcompare(self, other, op);
    if (Dims_Check(other)) equal = dims64_equal(Dims_Value(self), Dims_Value(other));
    else if (!is_sentinel(self)) return PyTuple_Type.tp_richcompare(self, other, op);
    return Py_NewRef(equal == (op == Py_EQ) ? Py_True : Py_False);
}

PyNumberMethods dims_as_number = {.nb_add = dims_add};
PyMappingMethods dims_as_mapping = {.mp_length = dims_length, .mp_subscript = dims_subscript};
PySequenceMethods dims_as_sequence = {.sq_length = dims_length,
                                      .sq_concat = dims_concat,
                                      .sq_repeat = dims_repeat,
                                      .sq_item = dims_item,
                                      .sq_contains = dims_contains};
