/* A call graph with a shared callee, recursion and a cycle, for building with -pg. */
#define KEEP __attribute__((noinline))

static volatile unsigned sink;

KEEP static void shared(unsigned rounds) {
    for (unsigned i = 0; i < rounds; i++)
        sink = sink * 31 + i;
}

static void odd(int depth);

KEEP static void even(int depth) {
    for (unsigned i = 0; i < 100000; i++)
        sink += i;
    if (depth)
        odd(depth - 1);
}

KEEP static void odd(int depth) {
    shared(200000);
    if (depth)
        even(depth - 1);
}

KEEP static void recursive(int depth) {
    shared(200000);
    if (depth)
        recursive(depth - 1);
    sink++;
}

KEEP static void often(void) {
    for (int i = 0; i < 30; i++)
        shared(200000);
}

int main(void) {
    for (int i = 0; i < 20; i++) {
        often();
        recursive(4);
        even(9);
    }
    return 0;
}
