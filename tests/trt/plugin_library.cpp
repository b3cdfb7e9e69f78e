// A plugin library of the kind that TensorRT must be asked to register. Its one creator makes no
// plugin. The virtual methods stand in the order that TensorRT calls them by.
#include <cstdint>

namespace {
struct Interface {
    const char *kind;
    int32_t major, minor;
};
struct Fields {
    int32_t count;
    const void *fields;
};

struct Creator {
    virtual int32_t language() const { return 0; }
    virtual Interface interface() const { return {"PLUGIN CREATOR_V3ONE", 1, 0}; }
    virtual ~Creator() = default;
    virtual void *create(const char *, const Fields *, int32_t) { return nullptr; }
    virtual const Fields *fields() { return &none; }
    virtual const char *name() const { return "Dims64Test"; }
    virtual const char *version() const { return "1"; }
    virtual const char *space() const { return ""; }
    Fields none{};
} creator;
Creator *creators[] = {&creator};
}  // namespace

extern "C" void setLoggerFinder(void *) {}
extern "C" Creator *const *getCreators(int32_t &count) {
    count = 1;
    return creators;
}
