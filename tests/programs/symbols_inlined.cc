// Inlined calls, a lambda, and a function that --gc-sections discards. That one is so large that,
// moved to address 0, it covers the others.
#include <cstdio>

volatile int sink;

namespace shapes {
template <typename Action> struct Repeater {
    __attribute__((always_inline)) void run(int times, Action action) {
        for (int i = 0; i < times; i++)
            action(i);
    }
};
} // namespace shapes

static inline __attribute__((always_inline)) void innermost(int value) {
    sink = sink * 3 + value;
}

#define FOUR(statement) statement statement statement statement

void discarded(int value) {
    FOUR(FOUR(FOUR(FOUR(FOUR(innermost(value);)))))
}

extern "C" __attribute__((noinline)) void kept(int times) {
    auto action = [times](int i) { innermost(i ^ times); };
    shapes::Repeater<decltype(action)>().run(times, action);
    std::puts("done");
}

int main(int count, char **) {
    kept(count);
    return sink;
}
