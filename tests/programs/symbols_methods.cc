// Methods that gcc gives no linkage name, and whose own names are alike.
volatile int sink;

namespace outer {
namespace {
struct First {
    void run(int value) {
        sink = sink * 3 + value;
    }
};
struct Second {
    static void run() {
        sink = sink * 5;
    }
};
} // namespace

void twice(int value) {
    auto add = [value] { sink = sink + value; };
    auto mix = [value] { sink = sink ^ value; };
    add();
    mix();
}
} // namespace outer

static void plain(int value) {
    sink = sink - value;
}

extern "C" __attribute__((noinline)) void kept(int value) {
    outer::First().run(value);
    outer::Second::run();
    outer::twice(value);
    plain(value);
}

int main(int count, char **) {
    kept(count);
}
