// Work for a compiler: the standard library's regular expressions take it a few seconds.
#include <regex>
#include <string>

bool matches(const std::string &text, const std::string &pattern) {
    return std::regex_search(text, std::regex(pattern));
}
