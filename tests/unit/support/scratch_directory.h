#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace rdmastat {

// A temporary directory that is removed with all it holds.
class ScratchDirectory {
 public:
  ScratchDirectory() {
    if (::mkdtemp(root_.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  const std::string& root() const { return root_; }
  std::string path(const std::string& name) const { return root_ + '/' + name; }

  // Rewrites a file in place, so that an open descriptor sees the new content as in sysfs.
  void write(const std::string& name, std::string_view content) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name), std::ios::binary) << content;
  }

 private:
  std::string root_ = testing::TempDir() + "rdmastat-XXXXXX";
};

}  // namespace rdmastat
