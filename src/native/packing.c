/* Turns Python's shapes into contiguous structs, for DimsArray. */
#include "dims_type.h"

static PyObject *read_row(PyObject *row, Py_ssize_t number) {
    PyObject *dims = Dims_FromPlain(row);
    if (dims || PyErr_Occurred()) return dims;
    dims = call_python("dims64.core.extents", "read_extents", "(ON)", row,
                       PyUnicode_FromFormat("row %zd", number));
    if (dims && !Dims_Check(dims))
        Py_SETREF(dims, PyErr_Format(PyExc_SystemError, "read_extents gave no Dims64"));
    return dims;
}

/* Reading a row can run any code, so this trusts no length and holds no pointer across it. */
static PyObject *pack_shapes(PyObject *Py_UNUSED(module), PyObject *rows) {
    PyObject *iterator = PyObject_GetIter(rows), *row;
    PyObject *packed = iterator ? PyByteArray_FromStringAndSize(NULL, 0) : NULL;
    for (Py_ssize_t count = 0; packed && (row = PyIter_Next(iterator)); count++) {
        const Py_ssize_t size = sizeof(Dims64), offset = count * size;
        PyObject *dims = read_row(row, count);
        if (dims && PyByteArray_Resize(packed, offset + size) == 0)
            memcpy(PyByteArray_AS_STRING(packed) + offset, Dims_Value(dims), size);
        else Py_CLEAR(packed);
        Py_XDECREF(dims);
        Py_DECREF(row);
    }
    if (PyErr_Occurred()) Py_CLEAR(packed);
    Py_XDECREF(iterator);
    return packed;
}

PyMethodDef packing_calls[] = {
    {"pack_shapes", pack_shapes, METH_O, "The shapes' structs, one after another, in a bytearray."},
    {0},
};
