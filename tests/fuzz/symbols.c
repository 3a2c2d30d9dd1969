/* ELF and DWARF, APKs, the unwinder, and the texts that names come from. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/text.h"
#include "fuzz.h"
#include "symbols/apk.h"
#include "symbols/binaries.h"
#include "symbols/binary_parts.h"
#include "symbols/demangle.h"
#include "symbols/jit_map.h"
#include "symbols/mapping.h"
#include "symbols/unwind.h"

enum {
    STACK_WORDS = 96,
    STACK_ADDRESS = 0x700000,
    MOST_SYMBOLS_TRIED = 24,
};

static bool find_code(void *binary, uint64_t address, struct unwind_code *code) {
    *code = (struct unwind_code){address < STACK_ADDRESS ? binary : NULL};
    return address;
}

/* The words are the registers, and then the stack. */
static void unwind(struct binary *binary, uint16_t machine, const void *words, size_t size) {
    uint64_t mask = unwind_register_mask(machine);
    size_t register_bytes = sizeof(uint64_t) * (size_t)__builtin_popcountll(mask);
    if (size < register_bytes)
        return;
    struct unwinder *unwinder = unwinder_create();
    unwind_stack(unwinder,
                 &(struct unwind_sample){machine, mask, words, (const char *)words + register_bytes,
                                         size - register_bytes, 1, find_code, binary});
    unwinder_free(unwinder);
}

static uint64_t roll_address(uint64_t *dice, const struct symbol_table *table) {
    if (!table->symbols.count || !fuzz_roll(dice, 8))
        return fuzz_roll(dice, 0x4000);
    const struct symbol *symbol = &table->symbols.items[fuzz_roll(dice, table->symbols.count)];
    return symbol->start + fuzz_roll(dice, MAX(symbol->end - symbol->start, 1));
}

static void use_binary(struct binary *binary, uint64_t *dice) {
    const struct symbol_table *table = binary_symbols(binary);
    code_places places = {0};
    for (size_t i = 0; i < MOST_SYMBOLS_TRIED; i++) {
        uint64_t address = roll_address(dice, table);
        binary_describe(binary, address, &places);
        binary_frame_rule(binary, address);
        binary_mapping_bias(binary, STACK_ADDRESS, address);
        binary_address_of_offset(binary, address, &address);
    }
    vector_each (place, &places) {
        fuzz_touch(place->name);
        fuzz_touch(place->file);
    }
    vector_free(&places);
    uint64_t words[STACK_WORDS];
    for (size_t i = 0; i < STACK_WORDS; i++)
        words[i] = fuzz_roll(dice, 2) ? roll_address(dice, table)
                                      : STACK_ADDRESS + 8 * fuzz_roll(dice, STACK_WORDS / 4);
    unwind(binary, binary_facts(binary)->machine, words, sizeof words);
}

/* From the heap and not mapped, so that a read past the end is noticed. */
void fuzz_elf(struct fuzz_input *input) {
    struct image *image =
        image_from_bytes(memory_copy(input->bytes, input->size), input->size, "input", NULL);
    if (!image)
        return;
    struct binary *binary = binary_create(image, image);
    use_binary(binary, &input->dice);
    binary_free(binary);
    image_free(image);
}

static void extract(void *path, const char *member, const struct image *head) {
    image_free(apk_extract(path, member, NULL));
}

void fuzz_apk(struct fuzz_input *input) {
    char path[] = "input.apk";
    apk_list(fuzz_write(input, path), extract, path, NULL);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    apk_find_library_start(fd, &(uint64_t){fuzz_roll(&input->dice, input->size + 1)});
    close(fd);
}

/* The first word picks the machine. Only the host's has unwind tables. */
void fuzz_unwinder(struct fuzz_input *input) {
    static const uint16_t machines[] = {EM_X86_64, EM_AARCH64, EM_386, EM_ARM};
    if (input->size < sizeof(uint64_t))
        return;
    struct binaries *binaries = binaries_create();
    unwind(binaries_open(binaries, "program", NULL), machines[*input->bytes % COUNT_OF(machines)],
           input->bytes + sizeof(uint64_t), input->size - sizeof(uint64_t));
    binaries_free(binaries);
}

void fuzz_mapping(struct fuzz_input *input) {
    struct mapping *mapping = mapping_load(fuzz_write(input, "input"), NULL);
    if (!mapping)
        return;
    struct profile *profile = profile_create();
    /* Each word that follows an arrow is tried as a class, and as a method of the last class. */
    char *text = memory_text_sized((const char *)input->bytes, input->size);
    const char *class = "";
    for (char *rest = text, *word; (rest = strstr(rest, "-> "));) {
        rest += strlen("-> ");
        size_t length = strcspn(word = rest, ":\r\n");
        bool is_class = word[length] == ':';
        rest += length + (word[length] != '\0');
        word[length] = '\0';
        class = is_class ? word : class;
        char *name = memory_format("%s.%s", class, word);
        stacks_frame(&profile->stacks, &(struct frame){.flags = FRAME_JAVA,
                                                       .given = {profile_intern(profile, name)}});
        free(name);
    }
    free(text);
    mapping_apply(mapping, profile);
    profile_free(profile);
    mapping_free(mapping);
}

/* The linker puts this in place of reading the running kernel's list, which would take most of
 * each run. */
bool read_few_kallsyms(struct symbol_table *table,
                       struct error *error) __asm__("__wrap_symbol_table_read_kallsyms");

bool read_few_kallsyms(struct symbol_table *table, struct error *error) {
    static const char text[] = "ffffffff81000000 T _text\nffffffff81000100 t schedule\n";
    symbol_table_parse_kallsyms(table, text, strlen(text));
    return true;
}

/* The text of /proc/kallsyms, whose names are then demangled. */
void fuzz_names(struct fuzz_input *input) {
    struct symbol_table table = {0};
    symbol_table_parse_kallsyms(&table, (const char *)input->bytes, input->size);
    vector_each (symbol, &table.symbols) {
        symbol_table_find(&table, symbol->end);
        free(demangle(symbol->name));
    }
    symbol_table_free(&table);
}

/* The map is written in two parts, as a compiler that is still running would. */
void fuzz_jit_map(struct fuzz_input *input) {
    char *path = memory_format("/tmp/perf-%d.map", getpid());
    struct jit_map *map = jit_map_create(getpid(), fuzz_roll(&input->dice, 2));
    struct fuzz_input part = *input;
    part.size = fuzz_roll(&input->dice, input->size + 1);
    fuzz_write(&part, path);
    jit_map_refresh(map);
    fuzz_write(input, path);
    jit_map_refresh(map);
    char *text = memory_text_sized((const char *)input->bytes, input->size);
    text_each_line (line, text)
        fuzz_touch(jit_map_find(map, strtoull(line, NULL, 16) + fuzz_roll(&input->dice, 64)));
    free(text);
    jit_map_free(map);
    unlink(path);
    free(path);
}
