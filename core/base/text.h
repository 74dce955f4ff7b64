#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rdmastat {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

// Removes and returns the text up to the first `separator`, or all of it.
std::string_view take_until(std::string_view& text, char separator);

// The whole of `text` as a number, or nothing.
template <typename Number>
std::optional<Number> to_number(std::string_view text) {
  Number value{};
  const char* const end = text.data() + text.size();
  const auto [stop, status] = std::from_chars(text.data(), end, value);
  if (status != std::errc{} || stop != end) return std::nullopt;
  return value;
}

// Valid UTF-8 without control characters, invisible ones or backslashes, which no output format can
// be trusted to carry. Bytes that are not UTF-8 are dropped, and the rest become `_`.
std::string clean_text(std::string_view raw);

// ASCII that means nothing between a shell's quotes of either kind, to its globbing, or in JSON.
// Every other byte becomes `_`.
std::string inert_text(std::string_view raw);

// The same for an identifier: never empty, and where cleaning changed it, ending in a hash of the
// original so that two names do not merge.
std::string clean_name(std::string_view raw);

// `text` cut to at most `bytes`, hash included, and ending in `~` and the hash of `original`.
std::string with_hash(std::string_view text, std::string_view original, std::size_t bytes);

// 32-bit FNV-1a. Stored series depend on its values, so it must never change.
std::uint32_t hash32(std::string_view text);

// `value` with a decimal prefix and three digits, as in "1.25 G".
std::string with_prefix(double value);

// The ending of a noun after that number.
inline std::string_view plural(std::uint64_t count) { return count == 1 ? "" : "s"; }

}  // namespace rdmastat
