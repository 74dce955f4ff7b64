#pragma once

#include <regex.h>

#include <memory>
#include <string>
#include <tl/expected.hpp>
#include <vector>

namespace rdmastat {

// A value, or what was expected in its place.
template <typename T>
using Parsed = tl::expected<T, std::string>;

inline tl::unexpected<std::string> refuse(std::string why) {
  return tl::unexpected(std::move(why));
}

// A glob, or an unanchored POSIX extended regular expression between slashes.
class Pattern {
 public:
  static Parsed<Pattern> parse(const std::string& text);

  bool matches(const std::string& name) const;

  // Tries DEVICE, and DEVICE:PORT too if the pattern has a colon.
  bool matches_port(const std::string& device, unsigned port) const;

  bool names_ports() const { return text_.find(':') != std::string::npos; }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::shared_ptr<regex_t> regex_;
};

bool any_matches(const std::vector<Pattern>& patterns, const std::string& name);

// An empty `include` list selects everything, and `exclude` always wins.
struct Selection {
  std::vector<Pattern> include;
  std::vector<Pattern> exclude;

  bool has(const std::string& name) const;

  // Decided from the name alone, so that nothing below an excluded device is opened.
  bool has_device(const std::string& device) const;
  bool has_port(const std::string& device, unsigned port) const;
};

}  // namespace rdmastat
