#include "agent/linking.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#if __ELF_NATIVE_CLASS == 64
#define RELOCATION_SYMBOL ELF64_R_SYM
#else
#define RELOCATION_SYMBOL ELF32_R_SYM
#endif

enum {
    VERSION_IS_HIDDEN = 0x8000
};

/* A loaded object and its dynamic tables. */
struct object {
    uintptr_t bias;
    const ElfW(Phdr) * segments;
    size_t segment_count;
    const ElfW(Dyn) * dynamic;
    ElfW(Sym) * symbols;
    const char *names;
};

struct search {
    const char *name;
    bool is_in_first_object; /* which is the program */
    bool is_past_agent, is_after_agent;
    size_t objects_seen;
    struct object object;
    ElfW(Sym) * symbol;
};

static uintptr_t dynamic_value(const struct object *object, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader has relocated some of these entries, and only where it can write them. */
static void *dynamic_table(const struct object *object, ElfW(Sxword) tag) {
    uintptr_t value = dynamic_value(object, tag);
    return (void *)(value && value < object->bias ? value + object->bias : value);
}

static struct object describe(const struct dl_phdr_info *info) {
    struct object object = {info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
    for (size_t i = 0; i < object.segment_count; i++)
        if (object.segments[i].p_type == PT_DYNAMIC)
            object.dynamic = (const ElfW(Dyn) *)(object.bias + object.segments[i].p_vaddr);
    object.symbols = dynamic_table(&object, DT_SYMTAB);
    object.names = dynamic_table(&object, DT_STRTAB);
    return object;
}

static bool defines(const struct object *object, size_t index, const char *name) {
    const ElfW(Sym) *symbol = &object->symbols[index];
    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
        strcmp(object->names + symbol->st_name, name) != 0)
        return false;
    const ElfW(Half) *versions = dynamic_table(object, DT_VERSYM);
    return !versions || !(versions[index] & VERSION_IS_HIDDEN);
}

static ElfW(Sym) *
    find_hashed(const struct object *object, const uint32_t *table, const char *name) {
    uint32_t bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
    const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)(table + 4) + filter_words);
    const uint32_t *chains = buckets + bucket_count;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        if (defines(object, index, name))
            return &object->symbols[index];
        if (chains[index - first_hashed] & 1)
            break;
    }
    return NULL;
}

static ElfW(Sym) * find_in(const struct object *object, const char *name) {
    const uint32_t *table = dynamic_table(object, DT_GNU_HASH);
    if (table)
        return find_hashed(object, table, name);
    table = dynamic_table(object, DT_HASH);
    for (uint32_t index = 1; table && index < table[1]; index++)
        if (defines(object, index, name))
            return &object->symbols[index];
    return NULL;
}

/* Takes the first definition, unless that is the program's own and another follows the agent. */
static int search_object(struct dl_phdr_info *info, size_t size, void *context) {
    struct search *search = context;
    struct object object = describe(info);
    search->objects_seen++;
    if (object.bias == (uintptr_t)__ehdr_start) {
        search->is_past_agent = true;
        return search->symbol && !search->is_in_first_object;
    }
    ElfW(Sym) *symbol = find_in(&object, search->name);
    if (symbol && (!search->symbol || search->is_past_agent)) {
        search->object = object;
        search->symbol = symbol;
        search->is_after_agent = search->is_past_agent;
        search->is_in_first_object |= search->objects_seen == 1;
    }
    return symbol && search->is_past_agent;
}

static struct search search_for(const char *name) {
    struct search search = {name};
    dl_iterate_phdr(search_object, &search);
    return search;
}

static void *find_original(const char *name) {
    struct search found = search_for(name);
    return found.symbol ? (void *)(found.object.bias + found.symbol->st_value) : NULL;
}

void linking_resolve(const struct hook *hooks, size_t count) {
    for (size_t i = 0; i < count; i++) {
        void *original = find_original(hooks[i].name);
        if (original != hooks[i].replacement)
            memcpy(hooks[i].next, &original, sizeof original);
    }
}

bool linking_is_in_front(const char *name) {
    return search_for(name).is_after_agent;
}

bool linking_program_defines(const char *name) {
    return search_for(name).is_in_first_object;
}

bool linking_are_neighbours(const char *name, const char *other) {
    struct search found = search_for(name);
    return found.symbol && found.object.dynamic == search_for(other).object.dynamic;
}

/* As the loader left the page. */
static int protection_of(const struct object *object, uintptr_t page, uintptr_t page_size) {
    int protection = PROT_READ;
    for (size_t i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        uintptr_t start = object->bias + segment->p_vaddr, end = start + segment->p_memsz;
        if (page + page_size <= start || page >= end)
            continue;
        if (segment->p_type == PT_GNU_RELRO && page + page_size <= end)
            return PROT_READ;
        if (segment->p_type == PT_LOAD)
            protection |= (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                          (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

static void overwrite(const struct object *object, uintptr_t *word, uintptr_t value) {
    uintptr_t page_size = (uintptr_t)getpagesize(), page = (uintptr_t)word & -page_size;
    int protection = protection_of(object, page, page_size);
    if (syscall(SYS_mprotect, page, page_size, protection | PROT_WRITE) != 0)
        return;
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    syscall(SYS_mprotect, page, page_size, protection);
}

struct redirection {
    const struct hook *hook;
    uintptr_t original;
};

/* Both kinds of relocation begin with the fields of the shorter one. */
static void redirect_table(const struct object *object, const struct redirection *redirection,
                           ElfW(Sxword) tag, ElfW(Sxword) size_tag, bool has_addends) {
    const char *table = dynamic_table(object, tag);
    size_t size = table ? dynamic_value(object, size_tag) : 0;
    size_t step = has_addends ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
    for (size_t at = 0; at < size; at += step) {
        const ElfW(Rel) *relocation = (const ElfW(Rel) *)(table + at);
        size_t index = RELOCATION_SYMBOL(relocation->r_info);
        uintptr_t *slot = (uintptr_t *)(object->bias + relocation->r_offset);
        if (index && (uintptr_t)slot % sizeof *slot == 0 &&
            strcmp(object->names + object->symbols[index].st_name, redirection->hook->name) == 0 &&
            *slot == redirection->original)
            overwrite(object, slot, (uintptr_t)redirection->hook->replacement);
    }
}

static int redirect_object(struct dl_phdr_info *info, size_t size, void *redirection) {
    struct object object = describe(info);
    if (!object.symbols || !object.names)
        return 0;
    redirect_table(&object, redirection, DT_JMPREL, DT_PLTRELSZ,
                   dynamic_value(&object, DT_PLTREL) == DT_RELA);
    redirect_table(&object, redirection, DT_RELA, DT_RELASZ, true);
    redirect_table(&object, redirection, DT_REL, DT_RELSZ, false);
    return 0;
}

void linking_redirect(const struct hook *hook) {
    struct search found = search_for(hook->name);
    if (!found.symbol)
        return;
    struct redirection redirection = {hook, found.object.bias + found.symbol->st_value};
    if (redirection.original == (uintptr_t)hook->replacement)
        return;
    /* The definition itself serves whatever is bound from now on: lazy calls and new libraries. */
    overwrite(&found.object, (uintptr_t *)&found.symbol->st_value,
              (uintptr_t)hook->replacement - found.object.bias);
    dl_iterate_phdr(redirect_object, &redirection);
}
