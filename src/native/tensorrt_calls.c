/* Hands our own struct straight to TensorRT, with none of its headers.
 *
 * An interface object's second word points to its implementation, whose virtual table holds the
 * methods. dims64/trt/route.py decides which builds of TensorRT that is known to be true of. Any
 * other object, and any argument that needs reading or refusing, goes to dims64/trt/shapes.py. */
#include "dims_type.h"

#ifdef _WIN32
/* MSVC lays out virtual tables in another way, so nothing is verified on Windows. */
static bool is_in_a_library(const void *Py_UNUSED(address)) { return false; }
#else
#include <dlfcn.h>

static bool is_in_a_library(const void *address) {
    Dl_info library;
    return dladdr(address, &library);
}
#endif

#define SHAPES "dims64.trt.shapes"

enum Kind { NETWORK, TENSOR, PROFILE, KINDS };
enum Slot { ADD_INPUT = 2, TENSOR_SET = 4, TENSOR_GET = 5, PROFILE_SET = 2, PROFILE_GET = 3 };
enum { SELECTORS = 3 };       /* min, opt, max */
enum { MAX_DISTANCE = 4096 }; /* bytes between an interface and its implementation, either way */

typedef void (*Method)(void);
typedef struct {
    const Method *table;
} Implementation;
typedef struct {
    const Method *table;
    Implementation *implementation;
} Interface;
typedef struct {
    PyObject_HEAD
    Interface *pointer; /* NULL if the object was never initialised */
} Binding;

typedef void *(*AddInput)(Implementation *, const char *, int32_t, const Dims64 *);
typedef void (*TensorSet)(Implementation *, const Dims64 *);
typedef Dims64 (*TensorGet)(Implementation *);
typedef bool (*ProfileSet)(Implementation *, const char *, int32_t, const Dims64 *);
typedef Dims64 (*ProfileGet)(Implementation *, const char *, int32_t);

static struct {
    PyObject *type;
    uintptr_t distance; /* from the interface to its implementation, which share one allocation */
    const Method *table;
} verified[KINDS];

static inline uintptr_t distance_in(const Interface *interface) {
    return (uintptr_t)interface - (uintptr_t)interface->implementation;
}

/* NULL unless the object has the very table that was verified. The bindings let a tensor outlive
 * its network, and freeing it overwrites the pointer to that table. */
static inline Implementation *implementation_of(PyObject *object, enum Kind kind) {
    if ((PyObject *)Py_TYPE(object) != verified[kind].type) return NULL;
    Interface *interface = ((Binding *)object)->pointer;
    if (!interface || distance_in(interface) != verified[kind].distance) return NULL;
    return interface->implementation->table == verified[kind].table ? interface->implementation
                                                                    : NULL;
}

static PyObject *is_alive(PyObject *Py_UNUSED(module), PyObject *object) {
    for (int kind = 0; kind < KINDS; kind++)
        if (implementation_of(object, kind)) Py_RETURN_TRUE;
    Py_RETURN_FALSE;
}

/* pybind11's conduit gives the C++ pointer only if the C++ ABI and type are as we expect. It costs
 * more than the calls do, so it is asked once a type, to prove where the pointer is kept.
 * None if this instance has none, or was freed. */
static PyObject *verify_tensorrt_type(PyObject *Py_UNUSED(module), PyObject *args) {
    int kind;
    PyObject *instance, *abi;
    struct {
        const void *table;
        const char *name;
    } type_info = {0};
    if (!PyArg_ParseTuple(args, "iOyS", &kind, &instance, &type_info.name, &abi)) return NULL;
    if (kind < 0 || kind >= KINDS || Py_TYPE(instance)->tp_basicsize < (Py_ssize_t)sizeof(Binding))
        Py_RETURN_FALSE;
    Interface *interface = ((Binding *)instance)->pointer;
    if (!interface) Py_RETURN_NONE;
    PyObject *capsule = PyObject_CallMethod(instance, "_pybind11_conduit_v1_", "ONy", abi,
                                            PyCapsule_New(&type_info, "St9type_info", NULL),
                                            "raw_pointer_ephemeral");
    if (!capsule) return NULL;
    bool proved = PyCapsule_CheckExact(capsule) &&
                  PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)) == interface;
    Py_DECREF(capsule);
    if (proved) {
        /* A freed object's words may be anything, so none is followed unless it leads nearby. */
        const bool is_near = distance_in(interface) + MAX_DISTANCE <= 2 * MAX_DISTANCE;
        if (!is_near || !is_in_a_library(interface->table) ||
            !is_in_a_library(interface->implementation->table))
            Py_RETURN_NONE;
        verified[kind].distance = distance_in(interface);
        verified[kind].table = interface->implementation->table;
        Py_XSETREF(verified[kind].type, Py_NewRef(Py_TYPE(instance)));
    }
    return PyBool_FromLong(proved);
}

static PyObject *forget_tensorrt_types(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    for (int kind = 0; kind < KINDS; kind++) Py_CLEAR(verified[kind].type);
    Py_RETURN_NONE;
}

static PyObject *delegate(const char *name, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords) {
    PyObject *module = PyImport_ImportModule(SHAPES);
    PyObject *function = module ? PyObject_GetAttrString(module, name) : NULL;
    PyObject *result = function ? PyObject_Vectorcall(function, args, count, keywords) : NULL;
    Py_XDECREF(function);
    Py_XDECREF(module);
    return result;
}

/* The struct of a Dims64 whose extents run from `least` to the most that TensorRT takes. */
static inline const Dims64 *usable_shape(PyObject *object, int64_t least) {
    if (!Dims_Check(object) || !dims64_has_rank(Dims_Value(object))) return NULL;
    const Dims64 *dims = Dims_Value(object);
    for (int32_t axis = 0; axis < dims->nbDims; axis++)
        if (dims->d[axis] < least || dims->d[axis] > INT32_MAX) return NULL;
    return dims;
}

static inline const char *usable_name(PyObject *object) {
    Py_ssize_t length;
    const char *name = PyUnicode_AsUTF8AndSize(object, &length);
    if (!name) PyErr_Clear();
    return name && length && strlen(name) == (size_t)length ? name : NULL;
}

static PyObject *get_shape(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords) {
    Implementation *tensor = count == 1 && !keywords ? implementation_of(args[0], TENSOR) : NULL;
    if (!tensor) return delegate("get_shape", args, count, keywords);
    Dims64 dims = ((TensorGet)tensor->table[TENSOR_GET])(tensor);
    return Dims_FromStruct(&dims);
}

static PyObject *set_shape(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords) {
    Implementation *tensor = count == 2 && !keywords ? implementation_of(args[0], TENSOR) : NULL;
    const Dims64 *dims = tensor ? usable_shape(args[1], -1) : NULL;
    if (!dims) return delegate("set_shape", args, count, keywords);
    ((TensorSet)tensor->table[TENSOR_SET])(tensor, dims);
    Dims64 kept = ((TensorGet)tensor->table[TENSOR_GET])(tensor); /* a refusal is only logged */
    if (!dims64_equal(&kept, dims)) return delegate("refuse_shape", args, count, NULL);
    Py_RETURN_NONE;
}

static PyObject *get_profile_shape(PyObject *Py_UNUSED(module), PyObject *const *args,
                                   Py_ssize_t count, PyObject *keywords) {
    Implementation *profile = count == 2 && !keywords ? implementation_of(args[0], PROFILE) : NULL;
    const char *name = profile ? usable_name(args[1]) : NULL;
    if (!name) return delegate("get_profile_shape", args, count, keywords);
    PyObject *shapes = PyTuple_New(SELECTORS);
    for (int32_t selector = 0; shapes && selector < SELECTORS; selector++) {
        Dims64 dims = ((ProfileGet)profile->table[PROFILE_GET])(profile, name, selector);
        PyObject *shape = dims64_has_rank(&dims)
                              ? Dims_FromStruct(&dims)
                              : delegate("refuse_missing_range", args + 1, 1, NULL);
        if (shape) PyTuple_SET_ITEM(shapes, selector, shape);
        else Py_CLEAR(shapes);
    }
    return shapes;
}

static inline bool is_at_most(const Dims64 *low, const Dims64 *high) {
    if (!low || !high || low->nbDims != high->nbDims) return false;
    for (int32_t axis = 0; axis < low->nbDims; axis++)
        if (low->d[axis] > high->d[axis]) return false;
    return true;
}

static PyObject *set_profile_shape(PyObject *Py_UNUSED(module), PyObject *const *args,
                                   Py_ssize_t count, PyObject *keywords) {
    Implementation *profile = count == 5 && !keywords ? implementation_of(args[0], PROFILE) : NULL;
    const char *name = profile ? usable_name(args[1]) : NULL;
    const Dims64 *shapes[SELECTORS] = {0};
    for (int32_t selector = 0; name && selector < SELECTORS; selector++)
        shapes[selector] = usable_shape(args[2 + selector], 0);
    if (!is_at_most(shapes[0], shapes[1]) || !is_at_most(shapes[1], shapes[2]))
        return delegate("set_profile_shape", args, count, keywords);
    for (int32_t selector = 0; selector < SELECTORS; selector++)
        if (!((ProfileSet)profile->table[PROFILE_SET])(profile, name, selector, shapes[selector]))
            return delegate("refuse_range", args + 1, 1, NULL);
    Py_RETURN_NONE;
}

/* False if the network is not of a verified type, or if TensorRT refuses. */
static PyObject *add_network_input(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object, *shape;
    const char *name;
    int dtype;
    if (!PyArg_ParseTuple(args, "OsiO!", &object, &name, &dtype, &DimsType, &shape)) return NULL;
    Implementation *network = implementation_of(object, NETWORK);
    return PyBool_FromLong(
        network && ((AddInput)network->table[ADD_INPUT])(network, name, dtype, Dims_Value(shape)));
}

#define CALL(name, doc) \
    {#name, (PyCFunction)(void (*)(void))name, METH_FASTCALL | METH_KEYWORDS, #name doc}

PyMethodDef tensorrt_calls[] = {
    CALL(get_shape,
         "(tensor)\n--\n\n"
         "The shape of an ITensor, as a Dims64.\n\n"
         "Returns:\n"
         "    The shape; on the native route, a sentinel if it is invalid or of unknown rank.\n\n"
         "Raises:\n"
         "    ShapeError: The tensor was freed or, on the Python route, has no shape.\n"
         "    ShapeTypeError: An argument has the wrong type.\n"),
    CALL(set_shape,
         "(tensor, shape)\n--\n\n"
         "Sets the shape of a network's input.\n\n"
         "Args:\n"
         "    tensor: The input's ITensor.\n"
         "    shape: Its axes. A dynamic one is -1 or a name.\n\n"
         "Raises:\n"
         "    ShapeError: The tensor is no input, or TensorRT cannot take the shape.\n"
         "    ShapeTypeError: An argument has the wrong type.\n"),
    CALL(get_profile_shape,
         "(profile, name)\n--\n\n"
         "The min, opt and max shapes of the input `name` in an IOptimizationProfile.\n\n"
         "Raises:\n"
         "    ProfileError: The profile has no range for that input.\n"
         "    ShapeTypeError: An argument has the wrong type.\n"),
    CALL(set_profile_shape,
         "(profile, name, min, opt, max)\n--\n\n"
         "Sets an input's range in an optimization profile.\n\n"
         "Args:\n"
         "    profile: An IOptimizationProfile.\n"
         "    name: The input's name.\n"
         "    min, opt, max: Its smallest, most usual and largest shapes.\n\n"
         "Raises:\n"
         "    ProfileError: The shapes are out of order, or TensorRT refused them.\n"
         "    ShapeError: A shape is dynamic or too large.\n"
         "    ShapeTypeError: An argument has the wrong type.\n"),
    {"add_network_input", add_network_input, METH_VARARGS, NULL},
    {"is_alive", is_alive, METH_O, NULL},
    {"verify_tensorrt_type", verify_tensorrt_type, METH_VARARGS, NULL},
    {"forget_tensorrt_types", forget_tensorrt_types, METH_NOARGS, NULL},
    {0},
};
