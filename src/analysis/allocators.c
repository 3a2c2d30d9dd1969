#include "analysis/allocators.h"

#include <string.h>

#include "base/text.h"

static const char *const entry_prefixes[] = {"",       "__libc_", "__GI___libc_", "__GI_",
                                             "__",     "je_",     "tc_",          "mi_",
                                             "scudo_", "wrap_",   "heapprofd_"};
static const char *const entries[] = {"malloc",   "calloc",         "realloc",       "reallocarray",
                                      "memalign", "posix_memalign", "aligned_alloc", "valloc",
                                      "pvalloc",  "mallocx",        "rallocx"};
static const char *const wrapper_starts[] = {"operator new",
                                             "__rust_alloc",
                                             "__rust_realloc",
                                             "__rdl_",
                                             "__rg_",
                                             "__rustc::__r",
                                             "alloc::alloc::",
                                             "alloc::raw_vec::",
                                             "<alloc::alloc::",
                                             "<alloc::raw_vec::",
                                             "std::sys::alloc::",
                                             "strdup",
                                             "strndup",
                                             "__strdup",
                                             "__GI___strdup",
                                             "xmalloc",
                                             "xcalloc",
                                             "xrealloc",
                                             "g_malloc",
                                             "g_realloc",
                                             "AHeapProfile_",
                                             "art::gc::Heap::Alloc",
                                             "art_quick_alloc",
                                             "artAlloc"};
/* These follow a return type and a namespace that differs among C++ libraries. */
static const char *const standard_wrappers[] = {"new_allocator<",          "::allocator<",
                                                "::allocator_traits<",     "::__libcpp_allocate",
                                                "::__libcpp_operator_new", "::__allocate_at_least",
                                                "::_M_allocate("};
static const char *const modules[] = {"heapprofd", "libstacktop-agent", "libjemalloc",
                                      "libtcmalloc", "libmimalloc"};

static bool is_entry(const char *name) {
    for (size_t i = 0; i < COUNT_OF(entry_prefixes); i++) {
        if (!text_starts_with(name, entry_prefixes[i]))
            continue;
        const char *rest = name + strlen(entry_prefixes[i]);
        size_t length = strcspn(rest, "(@");
        for (size_t j = 0; j < COUNT_OF(entries); j++)
            if (strlen(entries[j]) == length && strncmp(rest, entries[j], length) == 0)
                return true;
    }
    return false;
}

/* Leaves out template arguments and parameters, which may name an allocator without being one. */
static void outline(const char *name, char *out, size_t size) {
    size_t length = 0;
    for (int depth = 0; *name && length + 1 < size; name++) {
        if (!depth)
            out[length++] = *name;
        if (*name == '(' && !depth)
            break;
        depth = MAX(depth + (*name == '<') - (*name == '>'), 0);
    }
    out[length] = '\0';
}

static bool is_standard_wrapper(const char *name) {
    char plain[256];
    outline(name, plain, sizeof plain);
    if (!strstr(plain, "std::") && !strstr(plain, "__gnu_cxx::"))
        return false;
    for (size_t i = 0; i < COUNT_OF(standard_wrappers); i++)
        if (strstr(plain, standard_wrappers[i]))
            return true;
    return false;
}

enum allocator_part allocators_classify(const struct function *function) {
    if (is_entry(function->name))
        return ALLOCATOR_ENTRY;
    for (size_t i = 0; i < COUNT_OF(wrapper_starts); i++)
        if (text_starts_with(function->name, wrapper_starts[i]))
            return ALLOCATOR_WRAPPER;
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (strstr(function->module, modules[i]))
            return ALLOCATOR_WRAPPER;
    return is_standard_wrapper(function->name) ? ALLOCATOR_WRAPPER : ALLOCATOR_NONE;
}
