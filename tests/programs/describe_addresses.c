/* Prints what binary_describe() knows of each address on standard input, in the layout of
 * `llvm-symbolizer --no-demangle --output-style=GNU --addresses`. */
#include <inttypes.h>
#include <stdio.h>

#include "symbols/binaries.h"

static void describe(struct binary *binary, uint64_t address) {
    code_places places = {0};
    if (!binary_describe(binary, address, &places))
        vector_push(&places, (struct code_place){"", "", 0});
    printf("0x%" PRIx64 "\n", address);
    for (size_t i = places.count; i-- > 0;) {
        const struct code_place *place = &places.items[i];
        printf("%s\n%s:%" PRIu32 "\n", *place->name ? place->name : "??",
               *place->file ? place->file : "??", place->line);
    }
    vector_free(&places);
}

int main(int count, char **arguments) {
    struct error error = {"usage: describe-addresses ELF < ADDRESSES"};
    struct binaries *binaries = binaries_create();
    struct binary *binary = count == 2 ? binaries_open(binaries, arguments[1], &error) : NULL;
    if (!binary)
        fprintf(stderr, "%s\n", error.message);
    for (char line[64]; binary && fgets(line, sizeof line, stdin);)
        describe(binary, strtoull(line, NULL, 16));
    binaries_free(binaries);
    return !binary;
}
