/* The Python type Dims64. Common cases are served here; core/extents.py reads everything else
 * and writes the error messages. */
#include "dims_tuple.h"

#define FOREIGN "dims64.core.foreign"

static_assert(offsetof(DimsObject, later_items) ==
                  offsetof(PyTupleObject, ob_item) + sizeof(PyObject *),
              "the tuple's items must be contiguous");

/* Making and freeing */

/* Shapes are made and dropped in tight loops, so one freed object is kept. The GIL guards it. */
static DimsObject *spare;

/* The kept object is poisoned, or AddressSanitizer would miss a use after free. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size)
#define ASAN_UNPOISON_MEMORY_REGION(start, size)
#endif

static inline DimsObject *allocate(void) {
    DimsObject *self = spare ? spare : PyObject_Malloc(sizeof(DimsObject));
    if (!self) return (DimsObject *)PyErr_NoMemory();
    spare = NULL;
    ASAN_UNPOISON_MEMORY_REGION(self, sizeof(DimsObject));
    PyObject_InitVar((PyVarObject *)self, &DimsType, 0);
#if PY_VERSION_HEX >= 0x030E0000
    self->tuple.ob_hash = -1;
#endif
    memset(&self->value, 0, sizeof(Dims64));
    return self;
}

static void dims_dealloc(PyObject *self) {
    for (Py_ssize_t axis = 0; axis < Py_SIZE(self); axis++) Py_DECREF(ITEMS(self)[axis]);
    if (spare) PyObject_Free(self);
    else spare = (DimsObject *)self;
    ASAN_POISON_MEMORY_REGION(spare, sizeof(DimsObject));
}

PyObject *Dims_FromStruct(const Dims64 *foreign) {
    Dims64 copy; /* checked and used as one snapshot, which may also be unaligned at its source */
    memcpy(&copy, foreign, sizeof copy);
    if (copy.nbDims != -1 && !dims64_has_rank(&copy))
        return call_python(EXTENTS, "refuse_struct", "(i)", copy.nbDims);
    DimsObject *self = allocate();
    if (!self) return NULL;
    self->value.nbDims = copy.nbDims;
    if (copy.nbDims == -1) {
        if (dims64_is_unknown_rank(&copy)) memset(self->value.d, 0xff, sizeof copy.d);
        /* C code that reads a tuple's items directly must not take a sentinel for a scalar. */
        ITEMS(self)[0] = Py_NewRef(Py_None);
        Py_SET_SIZE(self, 1);
    }
    for (int32_t axis = 0; axis < copy.nbDims; axis++) {
        self->value.d[axis] = copy.d[axis];
        if (!(ITEMS(self)[axis] = PyLong_FromLongLong(copy.d[axis]))) {
            Py_DECREF(self);
            return NULL;
        }
        Py_SET_SIZE(self, axis + 1);
    }
    return (PyObject *)self;
}

/* Runs no Python code, so the items cannot change under it. Gives NULL with no error set if they
 * are not all plain ints. */
static inline PyObject *from_plain_ints(PyObject *const *items, Py_ssize_t rank) {
    if (rank > DIMS64_MAX_DIMS) return NULL;
    DimsObject *self = allocate();
    if (!self) return NULL;
    Py_ssize_t axis = 0;
    for (; axis < rank && read_plain_int(items[axis], &self->value.d[axis]); axis++)
        ITEMS(self)[axis] = Py_NewRef(items[axis]);
    Py_SET_SIZE(self, axis);
    self->value.nbDims = (int32_t)rank;
    if (axis < rank) Py_CLEAR(self);
    return (PyObject *)self;
}

PyObject *Dims_FromPlain(PyObject *extents) {
    if (PyTuple_CheckExact(extents) || PyList_CheckExact(extents))
        return from_plain_ints(PySequence_Fast_ITEMS(extents), Py_SIZE(extents));
    return Dims_Check(extents) ? Py_NewRef(extents) : NULL;
}

static PyObject *dims_from_slice(PyObject *Py_UNUSED(type), PyObject *extents) {
    PyObject *self = Dims_FromPlain(extents);
    if (self || PyErr_Occurred()) return self;
    return call_python(EXTENTS, "read_extents", "(O)", extents);
}

static PyObject *dims_vectorcall(PyObject *type, PyObject *const *args, size_t flags,
                                 PyObject *keywords) {
    Py_ssize_t count = PyVectorcall_NARGS(flags), named = keywords ? Py_SIZE(keywords) : 0;
    if (count + named == 0) return from_plain_ints(NULL, 0);
    if (count + named == 1 &&
        (!named || !PyUnicode_CompareWithASCIIString(ITEMS(keywords)[0], "extents")))
        return dims_from_slice(type, args[0]);
    return call_python(EXTENTS, "refuse_arguments", "()");
}

static PyObject *dims_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    return PyVectorcall_Call((PyObject *)type, args, keywords);
}

#define FIXED_RANK_CONSTRUCTOR(name, rank)                                                 \
    static PyObject *dims_##name(PyObject *type, PyObject *args) {                         \
        if (Py_SIZE(args) == rank) return dims_from_slice(type, args);                     \
        return PyErr_Format(PyExc_TypeError, #name "() takes " #rank " extents, not %zd",  \
                            Py_SIZE(args));                                                \
    }
FIXED_RANK_CONSTRUCTOR(new_2d, 2)
FIXED_RANK_CONSTRUCTOR(new_3d, 3)
FIXED_RANK_CONSTRUCTOR(new_4d, 4)

static PyObject *dims_invalid(PyObject *Py_UNUSED(type), PyObject *Py_UNUSED(none)) {
    Dims64 value = dims64_invalid();
    return Dims_FromStruct(&value);
}

static PyObject *dims_unknown_rank(PyObject *Py_UNUSED(type), PyObject *Py_UNUSED(none)) {
    Dims64 value = dims64_unknown_rank();
    return Dims_FromStruct(&value);
}

static PyObject *dims_from_bytes(PyObject *Py_UNUSED(type), PyObject *data) {
    if (PyBytes_CheckExact(data) && PyBytes_GET_SIZE(data) == sizeof(Dims64))
        return Dims_FromStruct((const void *)PyBytes_AS_STRING(data));
    return call_python(EXTENTS, "read_struct", "(O)", data);
}

/* Text */

static PyObject *dims_repr(PyObject *self) {
    if (is_sentinel(self))
        return PyUnicode_FromString(dims64_is_invalid(Dims_Value(self)) ? "Dims64.invalid()"
                                                                        : "Dims64.unknown_rank()");
    PyObject *extents = PyTuple_Type.tp_repr(self);
    if (extents) Py_SETREF(extents, PyUnicode_FromFormat("Dims64(%U)", extents));
    return extents;
}

static PyObject *dims_str(PyObject *self) {
    return is_sentinel(self) ? dims_repr(self) : PyTuple_Type.tp_repr(self);
}

/* The struct */

static PyObject *dims_volume(PyObject *self, PyObject *Py_UNUSED(none)) {
    int64_t volume;
    if (dims64_volume(Dims_Value(self), &volume) == DIMS64_OK) return PyLong_FromLongLong(volume);
    return call_python(EXTENTS, "refuse_volume", "(O)", self);
}

static PyObject *dims_bytes(PyObject *self, PyObject *Py_UNUSED(none)) {
    return PyBytes_FromStringAndSize((const char *)Dims_Value(self), sizeof(Dims64));
}

static PyObject *dims_reduce(PyObject *self, PyObject *Py_UNUSED(none)) {
    if (!is_sentinel(self)) return Py_BuildValue("O(N)", &DimsType, dims_to_tuple(self, NULL));
    const char *name = dims64_is_invalid(Dims_Value(self)) ? "invalid" : "unknown_rank";
    return Py_BuildValue("N()", PyObject_GetAttrString((PyObject *)&DimsType, name));
}

static PyObject *dims_array(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"dtype", "copy", NULL};
    PyObject *dtype = Py_None, *copy = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|OO", names, &dtype, &copy)) return NULL;
    return call_python(EXTENTS, "to_array", "(OOO)", self, dtype, copy);
}

static PyObject *dims_nb_dims(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(Dims_Value(self)->nbDims);
}

static PyObject *dims_rank(PyObject *self, void *Py_UNUSED(closure)) {
    return refuses(self) ? NULL : PyLong_FromSsize_t(Py_SIZE(self));
}

static PyObject *dims_slots(PyObject *self, void *Py_UNUSED(closure)) {
    Dims64 all = dims64_from_slice(Dims_Value(self)->d, DIMS64_MAX_DIMS);
    PyObject *slots = Dims_FromStruct(&all);
    if (slots) Py_SETREF(slots, dims_to_tuple(slots, NULL));
    return slots;
}

static PyObject *dims_is_invalid(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(dims64_is_invalid(Dims_Value(self)));
}

static PyObject *dims_is_unknown_rank(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(dims64_is_unknown_rank(Dims_Value(self)));
}

/* cffi and ctypes. Each gets a copy, so that native code cannot change an immutable value. */

static PyObject *dims_from_native(PyObject *Py_UNUSED(type), PyObject *source) {
    return call_python(FOREIGN, "from_native", "(O)", source);
}

static PyObject *dims_to_cffi(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"ffi", NULL};
    PyObject *ffi = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|O:to_cffi", names, &ffi)) return NULL;
    return call_python(FOREIGN, "to_cffi", "(OO)", self, ffi);
}

static PyObject *dims_to_ctypes(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"structure", NULL};
    PyObject *structure = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|O:to_ctypes", names, &structure)) return NULL;
    return call_python(FOREIGN, "to_ctypes", "(OO)", self, structure);
}

static PyObject *dims_as_parameter(PyObject *self, void *Py_UNUSED(closure)) {
    return call_python(FOREIGN, "as_parameter", "(O)", self);
}

static PyMethodDef dims_methods[] = {
    {"from_slice", dims_from_slice, METH_O | METH_CLASS, "The same as Dims64(extents)."},
    {"new_2d", dims_new_2d, METH_VARARGS | METH_CLASS, "A Dims64 of two extents."},
    {"new_3d", dims_new_3d, METH_VARARGS | METH_CLASS, "A Dims64 of three extents."},
    {"new_4d", dims_new_4d, METH_VARARGS | METH_CLASS, "A Dims64 of four extents."},
    {"invalid", dims_invalid, METH_NOARGS | METH_CLASS, "The sentinel for a call that failed."},
    {"unknown_rank", dims_unknown_rank, METH_NOARGS | METH_CLASS,
     "The sentinel for a tensor whose rank is not known."},
    {"from_bytes", dims_from_bytes, METH_O | METH_CLASS,
     "Reads the 72-byte struct from any buffer.\n\n"
     "Raises:\n"
     "    ShapeError: It has another size, or its nbDims is outside -1 to 8.\n"},
    {"from_native", dims_from_native, METH_O | METH_CLASS,
     "Copies a cffi or ctypes struct, given it or a typed pointer to it.\n\n"
     "Raises:\n"
     "    ShapeTypeError: The argument is neither.\n"
     "    ShapeError: It is NULL, has another layout, or its nbDims is outside -1 to 8.\n"},
    {"to_cffi", (PyCFunction)(void (*)(void))dims_to_cffi, METH_VARARGS | METH_KEYWORDS,
     "A cffi `Dims64 *` that owns a copy. Its [0] is the struct, to pass or assign.\n\n"
     "Args:\n"
     "    ffi: The FFI that loaded your library. The default is dims64.ffi.\n\n"
     "Raises:\n"
     "    ShapeTypeError, ShapeError: `ffi` lacks Dims64, or lays it out differently.\n"},
    {"to_ctypes", (PyCFunction)(void (*)(void))dims_to_ctypes, METH_VARARGS | METH_KEYWORDS,
     "A copy as a ctypes struct.\n\n"
     "Args:\n"
     "    structure: A subclass of ctypes.Structure. The default is CDims64.\n\n"
     "Raises:\n"
     "    ShapeTypeError, ShapeError: It is no such class, or has another layout.\n"},
    {"to_tuple", dims_to_tuple, METH_NOARGS, "The extents as a plain tuple."},
    {"volume", dims_volume, METH_NOARGS,
     "The number of elements.\n\n"
     "Raises:\n"
     "    ShapeError: This is a sentinel, or an extent is negative.\n"
     "    ShapeOverflowError: The result does not fit int64.\n"},
    {"__bytes__", dims_bytes, METH_NOARGS, NULL},
    {"__reduce__", dims_reduce, METH_NOARGS, NULL},
    {"__array__", (PyCFunction)(void (*)(void))dims_array, METH_VARARGS | METH_KEYWORDS, NULL},
    {0},
};

static PyGetSetDef dims_properties[] = {
    {"nbDims", dims_nb_dims, NULL, "The struct's field: the rank, or -1 for a sentinel.", NULL},
    {"d", dims_slots, NULL, "The struct's field: all 8 slots.", NULL},
    {"rank", dims_rank, NULL, "The number of axes. A sentinel has none, and raises.", NULL},
    {"is_invalid", dims_is_invalid, NULL, "Whether this is Dims64.invalid().", NULL},
    {"is_unknown_rank", dims_is_unknown_rank, NULL, "Whether this is Dims64.unknown_rank().", NULL},
    {"_as_parameter_", dims_as_parameter, NULL, "For ctypes: a pointer to a copy.", NULL},
    {0},
};

/* It holds only ints, so it needs no garbage collection. This stub keeps it from inheriting
 * tuple's traversal. */
static int dims_traverse(PyObject *Py_UNUSED(self), visitproc Py_UNUSED(visit),
                         void *Py_UNUSED(argument)) {
    return 0;
}

PyTypeObject DimsType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "dims64.Dims64",
    .tp_doc = "Dims64(extents=())\n--\n\n"
              "TensorRT's shape struct: an immutable tuple of up to 8 int64 values.\n\n"
              "Args:\n"
              "    extents: Integers in order, or an object with a to_dims64 method.\n\n"
              "Raises:\n"
              "    ShapeError: There are more than 8.\n"
              "    ShapeTypeError: They are not integers in order.\n"
              "    ShapeOverflowError: One does not fit int64.\n",
    .tp_basicsize = sizeof(DimsObject),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = dims_new,
    .tp_vectorcall = dims_vectorcall,
    .tp_dealloc = dims_dealloc,
    .tp_free = PyObject_Free,
    .tp_traverse = dims_traverse,
    .tp_repr = dims_repr,
    .tp_str = dims_str,
    .tp_hash = dims_hash,
    .tp_richcompare = dims_compare,
    .tp_iter = dims_iter,
    .tp_as_number = &dims_as_number,
    .tp_as_mapping = &dims_as_mapping,
    .tp_as_sequence = &dims_as_sequence,
    .tp_methods = dims_methods,
    .tp_getset = dims_properties,
};
