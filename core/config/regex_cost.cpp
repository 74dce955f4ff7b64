#include "config/regex_cost.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <vector>

namespace rdmastat {
namespace {

// Which parts of a group, as far as it has been read, can match the empty string.
struct RegexGroup {
  bool earlier_branch = false;
  bool before_last = true;
  bool last = true;

  bool may_be_empty() const { return earlier_branch || (before_last && last); }
  void append(bool may_be_empty) {
    before_last = before_last && last;
    last = may_be_empty;
  }
};

// The position of the `]` that closes the `[` at `open`.
std::size_t end_of_bracket(const std::string& regex, std::size_t open) {
  const std::size_t first = open + (regex[open + 1] == '^' ? 2 : 1);
  std::size_t at = first;
  for (; at < regex.size() && (regex[at] != ']' || at == first); ++at) {
    if (regex[at] != '[' || std::string_view(":.=").find(regex[at + 1]) == regex.npos) continue;
    at = std::min(regex.find(std::string{regex[at + 1], ']'}, at + 2), regex.size()) + 1;
  }
  return at;
}

}  // namespace

// regcomp copies an expression for each repetition, and all that can follow an anchor for each way
// of getting there without a character. So nested repetitions take memory without bound, and
// repeating what may be empty takes exponential time, as does matching a back-reference.
bool is_too_costly(const std::string& regex) {
  constexpr double kMaxCopies = 256;
  double copies = 1;
  std::vector<RegexGroup> groups(1);
  for (std::size_t i = 0; i < regex.size(); ++i) {
    RegexGroup& group = groups.back();
    const char c = regex[i];
    if ((c == '*' || c == '+' || c == '{') && group.last && i > 0) return true;
    if (c == '*' || c == '?') {
      group.last = true;
    } else if (c == '+') {
      copies *= 2;
    } else if (c == '{') {
      char* end = nullptr;
      const unsigned long least = std::strtoul(&regex[i + 1], &end, 10);
      const unsigned long most = *end == ',' ? std::strtoul(end + 1, nullptr, 10) : 0;
      copies *= static_cast<double>(std::max(least, most)) + 1;
      group.last = least == 0;
      i = std::min(regex.find('}', i), regex.size());
    } else if (c == '|') {
      group = {.earlier_branch = group.may_be_empty()};
    } else if (c == '(') {
      groups.emplace_back();
    } else if (c == ')' && groups.size() > 1) {
      const bool may_be_empty = group.may_be_empty();
      groups.pop_back();
      groups.back().append(may_be_empty);
    } else if (c == '\\') {
      const char escaped = regex[++i];
      if (escaped >= '1' && escaped <= '9') return true;
      group.append(std::string_view("bB<>`'").find(escaped) != regex.npos);
      if (group.last) copies *= 2;
    } else {
      if (c == '[') i = end_of_bracket(regex, i);
      group.append(c == '^' || c == '$');
      if (group.last && groups.size() > 1) copies *= 1.25;  // a plain `^a$|^b$` costs nothing
    }
  }
  return copies > kMaxCopies;
}

}  // namespace rdmastat
