/* The Python type Dims64. Common cases are served here; dims64/extents.py reads everything else
 * and words the errors. */
#include "dims_type.h"

#define EXTENTS "dims64.extents"
#define ITEMS(object) ((PyObject **)((char *)(object) + offsetof(PyTupleObject, ob_item)))

static_assert(offsetof(DimsObject, later_items) ==
                  offsetof(PyTupleObject, ob_item) + sizeof(PyObject *),
              "the tuple's items must be contiguous");

/* Making and freeing */

/* Shapes are made and dropped in tight loops, so one freed object is kept. The GIL guards it. */
static DimsObject *spare;

static inline DimsObject *allocate(void) {
    DimsObject *self = spare ? spare : PyObject_Malloc(sizeof(DimsObject));
    if (!self) return (DimsObject *)PyErr_NoMemory();
    spare = NULL;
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

/* Runs no Python code, so the items cannot change under it. NULL with no error set: not plain. */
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

static PyObject *dims_from_slice(PyObject *Py_UNUSED(type), PyObject *extents) {
    if (PyTuple_CheckExact(extents) || PyList_CheckExact(extents)) {
        PyObject *self = from_plain_ints(PySequence_Fast_ITEMS(extents), Py_SIZE(extents));
        if (self || PyErr_Occurred()) return self;
    }
    if (Dims_Check(extents)) return Py_NewRef(extents);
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

/* The tuple protocol. Each slot differs from tuple's in that it refuses a sentinel. */

static inline bool is_sentinel(PyObject *object) {
    return Dims_Check(object) && Dims_Value(object)->nbDims < 0;
}

static inline bool refuses(PyObject *object) {
    if (!is_sentinel(object)) return false;
    Py_XDECREF(call_python(EXTENTS, "refuse_sentinel", "(O)", object));
    return true;
}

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
    if (result && PySlice_Check(key)) Py_SETREF(result, dims_from_slice(NULL, result));
    return result;
}

static int dims_contains(PyObject *self, PyObject *value) {
    return refuses(self) ? -1 : PyTuple_Type.tp_as_sequence->sq_contains(self, value);
}

static PyObject *dims_iter(PyObject *self) {
    return refuses(self) ? NULL : PyTuple_Type.tp_iter(self);
}

static PyObject *dims_to_tuple(PyObject *self, PyObject *Py_UNUSED(none)) {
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

static Py_hash_t dims_hash(PyObject *self) {
    return is_sentinel(self) ? 64 + Dims_Value(self)->d[0] : PyTuple_Type.tp_hash(self);
}

static PyObject *dims_compare(PyObject *self, PyObject *other, int op) {
    bool equal = false;
    if (op != Py_EQ && op != Py_NE)
        return refuses(self) || refuses(other) ? NULL
                                               : PyTuple_Type.tp_richcompare(self, other, op);
    if (Dims_Check(other)) equal = dims64_equal(Dims_Value(self), Dims_Value(other));
    else if (!is_sentinel(self)) return PyTuple_Type.tp_richcompare(self, other, op);
    return Py_NewRef(equal == (op == Py_EQ) ? Py_True : Py_False);
}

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

static PyMethodDef dims_methods[] = {
    {"from_slice", dims_from_slice, METH_O | METH_CLASS, "The same as Dims64(extents)."},
    {"new_2d", dims_new_2d, METH_VARARGS | METH_CLASS, "A Dims64 of two extents."},
    {"new_3d", dims_new_3d, METH_VARARGS | METH_CLASS, "A Dims64 of three extents."},
    {"new_4d", dims_new_4d, METH_VARARGS | METH_CLASS, "A Dims64 of four extents."},
    {"invalid", dims_invalid, METH_NOARGS | METH_CLASS, "The sentinel for a call that failed."},
    {"unknown_rank", dims_unknown_rank, METH_NOARGS | METH_CLASS,
     "The sentinel for a tensor whose rank is not known."},
    {"from_bytes", dims_from_bytes, METH_O | METH_CLASS, "Reads the 72-byte struct."},
    {"to_tuple", dims_to_tuple, METH_NOARGS, "The extents as a plain tuple."},
    {"volume", dims_volume, METH_NOARGS,
     "The number of elements. Refuses a dynamic extent and a result past int64."},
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
    {0},
};

/* It holds only ints, so it needs no garbage collection. Having this keeps it from inheriting
 * tuple's. */
static int dims_traverse(PyObject *Py_UNUSED(self), visitproc Py_UNUSED(visit),
                         void *Py_UNUSED(argument)) {
    return 0;
}

PyTypeObject DimsType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "dims64.Dims64",
    .tp_doc = "Dims64(extents=())\n--\n\n"
              "TensorRT's shape struct: an immutable tuple of up to 8 int64 values.",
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
    .tp_as_number = &(PyNumberMethods){.nb_add = dims_add},
    .tp_as_mapping = &(PyMappingMethods){.mp_length = dims_length, .mp_subscript = dims_subscript},
    .tp_as_sequence = &(PySequenceMethods){.sq_length = dims_length,
                                           .sq_concat = dims_concat,
                                           .sq_repeat = dims_repeat,
                                           .sq_item = dims_item,
                                           .sq_contains = dims_contains},
    .tp_methods = dims_methods,
    .tp_getset = dims_properties,
};
