#pragma once

#include <unistd.h>

#include <cerrno>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace rdmastat {

// An owned descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Fd() { close(); }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  void close() {
    if (number_ >= 0) ::close(std::exchange(number_, -1));
  }

 private:
  int number_ = -1;
};

// To a regular file, which takes less than all of it only when it has no more room.
inline Result<void> write_all(const Fd& file, std::string_view content) {
  errno = ENOSPC;
  if (::write(file.get(), content.data(), content.size()) != std::ssize(content))
    return fail(errno, "write");
  return {};
}

}  // namespace rdmastat
