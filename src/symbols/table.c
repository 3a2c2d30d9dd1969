#include "symbols/table.h"

#include <string.h>

#include "base/file.h"
#include "base/search.h"
#include "symbols/demangle.h"
#include "symbols/ranges.h"
#include "symbols/span.h"

enum {
    PAGE_BYTES = 4096,
    LARGEST_KALLSYMS = 1 << 30,
    /* How far back a function is sought whose range has smaller symbols inside it. */
    ENCLOSING_REACH = 4,
};

/* A stable radix sort, because the first of two equal aliases wins and tables can be huge. */
static void sort_by_start(struct symbol *symbols, size_t count) {
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++)
        varying |= symbols[i].start ^ symbols[0].start;
    struct symbol *spare = memory_resize(NULL, count, sizeof *spare), *from = symbols, *to = spare;
    for (int shift = 0; shift < 64; shift += 8) {
        if (!(varying >> shift & 0xff))
            continue;
        size_t next[257] = {0};
        for (size_t i = 0; i < count; i++)
            next[(from[i].start >> shift & 0xff) + 1]++;
        for (size_t digit = 1; digit < 256; digit++)
            next[digit] += next[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[next[from[i].start >> shift & 0xff]++] = from[i];
        struct symbol *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != symbols)
        memcpy(symbols, from, count * sizeof *symbols);
    free(spare);
}

/* Constructors and destructors come in pairs, such as C1 and C2, that demangle alike. */
static bool differ_in_one_digit(const char *a, const char *b) {
    const char *start = a;
    while (*a && *a == *b)
        a++, b++;
    return *a && *b && a > start && (a[-1] == 'C' || a[-1] == 'D') && !strcmp(a + 1, b + 1);
}

/* Fewer leading underscores win, and then the longer name, as it is shown. */
static bool has_better_name(const char *name, const char *other) {
    if (name[0] == '_' && name[1] == 'Z' && differ_in_one_digit(name, other))
        return false;
    char *plain = demangle(name), *other_plain = demangle(other);
    name = plain ? plain : name;
    other = other_plain ? other_plain : other;
    size_t underscores = strspn(name, "_"), other_underscores = strspn(other, "_");
    bool is_better = underscores != other_underscores ? underscores < other_underscores
                                                      : strlen(name) > strlen(other);
    free(plain);
    free(other_plain);
    return is_better;
}

static bool is_better_alias(const struct symbol *symbol, const struct symbol *other) {
    if (symbol->is_sized != other->is_sized)
        return symbol->is_sized;
    if (symbol->binding != other->binding)
        return symbol->binding > other->binding;
    return has_better_name(symbol->name, other->name);
}

void symbol_table_finish(struct symbol_table *table) {
    struct symbol *symbols = table->symbols.items;
    if (!table->symbols.count)
        return;
    sort_by_start(symbols, table->symbols.count);
    struct symbol *last = symbols;
    for (size_t i = 1; i < table->symbols.count; i++) {
        if (symbols[i].start != last->start) {
            if (!last->is_sized)
                last->end = MIN(last->end, symbols[i].start);
            *++last = symbols[i];
        } else if (is_better_alias(&symbols[i], last)) {
            *last = symbols[i];
        }
    }
    table->symbols.count = (size_t)(last - symbols) + 1;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address) {
    const struct symbol *symbols = table->symbols.items;
    size_t after = search_after(&table->symbols, start, address);
    for (size_t back = 1; back <= MIN(after, ENCLOSING_REACH); back++)
        if (address < symbols[after - back].end)
            return &symbols[after - back];
    return NULL;
}

void symbol_table_free(struct symbol_table *table) {
    vector_free(&table->symbols);
    arena_free(&table->names);
}

/* A line is "ADDRESS TYPE NAME", with "\t[MODULE]" after the symbols of a module. */
static void add_kernel_symbol(struct symbol_table *table, struct span line) {
    uint64_t start;
    if (!span_take_hex(&line, &start) || !start)
        return;
    struct span type = span_take_word(&line), name = span_take_word(&line);
    if (type.size != 1 || !name.size || !type.text[0] || !strchr("TtWw", type.text[0]) ||
        name.text[0] == '$')
        return;
    /* Modules lie far apart, and what is between them must not take the last one's name. */
    const uint64_t longest = 64 * PAGE_BYTES;
    struct symbol symbol = {
        .start = start,
        .end = start + MIN(longest, UINT64_MAX - start),
        .name = arena_text(&table->names, name.text, name.size),
    };
    vector_push(&table->symbols, symbol);
}

/* perf gives a size only to the last of the kernel's names for an address, which then wins. */
static void keep_last_aliases(struct symbol_table *table) {
    struct symbol *symbols = table->symbols.items;
    size_t kept = 0;
    for (size_t i = 0; i < table->symbols.count; i++)
        if (i + 1 == table->symbols.count || symbols[i + 1].start != symbols[i].start)
            symbols[kept++] = symbols[i];
    table->symbols.count = kept;
}

void symbol_table_parse_kallsyms(struct symbol_table *table, const char *text, size_t size) {
    struct span rest = {text, size};
    while (rest.size)
        add_kernel_symbol(table, span_take_line(&rest));
    keep_last_aliases(table);
    symbol_table_finish(table);
}

bool symbol_table_read_kallsyms(struct symbol_table *table, struct error *error) {
    struct buffer text = {0};
    bool is_read = file_read_all("/proc/kallsyms", LARGEST_KALLSYMS, &text, error);
    if (is_read)
        symbol_table_parse_kallsyms(table, buffer_text(&text), text.size);
    buffer_free(&text);
    if (is_read && !table->symbols.count)
        return error_set(error, "/proc/kallsyms hides the kernel's addresses. Run as root, or set "
                                "the sysctls kernel.kptr_restrict=0 and "
                                "kernel.perf_event_paranoid=1.");
    return is_read;
}
