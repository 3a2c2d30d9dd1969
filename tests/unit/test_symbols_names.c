#include <string.h>

#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/names.h"
#include "unit.h"

UNIT_TEST(symbols_demangle_each_language) {
    static const char *const cases[][2] = {
        {"_ZN5Scene3addERKi", "Scene::add(int const&)"},
        {"_Znwm@plt", "operator new(unsigned long)@plt"},
        {"_Z4workv.cold", "work() [clone .cold]"},
        {"_ZL4workv.llvm.16829433021456789012", "work()"},
        {"_ZL4workv.__uniq.240712345678901234567890123456789012345.llvm.9F3A", "work()"},
        {"_ZL4workv.__uniq.2407.cold", "work() [clone .cold]"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write"},
        {"_RNvCs1234_7mycrate3foo", "mycrate::foo"},
        {"_RNvCs7FGx3kq2_7mycrate3foo", "mycrate::foo"},
        {"_RNvMINvC1a1bFGzzzzzzzzz_EuEu1f"},
        {"__dl__ZN6soinfo4linkEv", "[linker]soinfo::link()"},
        {"_ZL4workv$0123456789abcdef0123456789abcdef", "work()"},
        {"main"},
        {"_Z"},
        {"_Run"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *plain = demangle(cases[i][0]);
        assert_string_equal(plain ? plain : "(none)", cases[i][1] ? cases[i][1] : "(none)");
        free(plain);
    }
}

UNIT_TEST(symbols_demangle_refuses_names_that_explode) {
    struct buffer name = {0};
    buffer_append_text(&name, "_Z1f1AIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        buffer_format(&name, "S_IS%c_S%c_E", *digit, *digit);
    assert_null(demangle(buffer_text(&name)));
    name.size = 0;
    buffer_append_text(&name, "_Z1f1ADp");
    for (int i = 0; i < 36; i++)
        buffer_append_text(&name, "S_I");
    buffer_append_text(&name, "S_IiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        buffer_format(&name, "S%c_E", *digit);
    assert_null(demangle(buffer_text(&name)));
    static const char *const deep[][2] = {{"_Z1f", "P"}, {"_Z1f", "1AI"}, {"_RINvC1a1b", "R"}};
    for (size_t i = 0; i < COUNT_OF(deep); i++) {
        name.size = 0;
        buffer_append_text(&name, deep[i][0]);
        while (name.size < 8000)
            buffer_append_text(&name, deep[i][1]);
        assert_null(demangle(buffer_text(&name)));
    }
    buffer_free(&name);
}

UNIT_TEST(symbols_names_shorten_step_by_step) {
    static const char cache[] = "void game::Cache<std::pair<int, int> >::insert(Key const&) const";
    static const struct {
        const char *name;
        int width;
        const char *shown;
    } cases[] = {
        {cache, 80, cache},
        {cache, 50, "game::Cache<std::pair<int, int> >::insert"},
        {cache, 20, "game::Cache::insert"},
        {cache, 14, "Cache::insert"},
        {cache, 6, "insert"},
        {cache, 5, "ins.."},
        {"(anonymous namespace)::helper(int)", 10, "helper"},
        {"Less<int>::operator()(int, int) const", 17, "Less::operator()"},
        {"bool operator< <int>(A<int>, A<int>)", 10, "operator<"},
        {"operator new(unsigned long)", 14, "operator new"},
        {"std::name[abi:cxx11](int)", 10, "std::name"},
        {"<alloc::vec::Vec<T> as core::ops::Drop>::drop", 10, "drop"},
        {"core::ptr::drop_in_place::<Vec<u8>>", 24, "core::ptr::drop_in_place"},
        {"app::main::{{closure}}", 18, "main::{{closure}}"},
        {"com.example.game.Scene.add", 12, "Scene.add"},
        {"com.example.Scene.<init>", 14, "Scene.<init>"},
        {"net/http.(*Server).Serve", 16, "(*Server).Serve"},
        {"main.Map[go.shape.int].func1", 10, "Map.func1"},
        {"io.netty.Channel.flush_[j]", 10, "flush_[j]"},
        {"libgame.so+0x1a2b", 10, "libgame..."},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        names_append_shortened(&out, cases[i].name, cases[i].width);
        assert_string_equal(buffer_text(&out), cases[i].shown);
        buffer_free(&out);
    }
}

UNIT_TEST(symbols_names_always_fit) {
    static const char *const pieces[] = {"<", ">",  "(",  ")", "[",        "]",    "{",    "::",
                                         ".", "ab", "->", " ", "operator", "\x1b", "\xff", "語"};
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        struct buffer name = {0}, out = {0};
        for (uint64_t count = unit_random(&seed, 16); count; count--)
            buffer_append_text(&name, pieces[unit_random(&seed, COUNT_OF(pieces))]);
        int width = (int)unit_random(&seed, 20);
        names_append_shortened(&out, buffer_text(&name), width);
        assert_true(text_width(buffer_text(&out)) <= width);
        assert_null(strchr(buffer_text(&out), '\x1b'));
        buffer_free(&name);
        buffer_free(&out);
    }
}
