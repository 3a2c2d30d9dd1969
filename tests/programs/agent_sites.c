/* Call sites that each allocate 64,000,000 bytes in blocks of one size, and keep every other one.
 */
#include <stdlib.h>

#define SITE(size)                                                                                 \
    static __attribute__((noipa)) void blocks_of_##size(void) {                                    \
        for (int i = 0; i < 64000000 / (size); i++) {                                              \
            void *volatile block = malloc(size);                                                   \
            if (i % 2)                                                                             \
                free(block);                                                                       \
        }                                                                                          \
    }

SITE(64)
SITE(1000)
SITE(4000)
SITE(100000)

int main(void) {
    blocks_of_64();
    blocks_of_1000();
    blocks_of_4000();
    blocks_of_100000();
    return 0;
}
