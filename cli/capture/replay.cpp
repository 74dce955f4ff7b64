#include "cli/capture/replay.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/bounds.h"
#include "base/text.h"
#include "cli/capture/replay_size.h"
#include "kernel/sysfs/file_tree.h"

namespace rdmastat {
namespace {

std::error_code last_error() { return {errno, std::generic_category()}; }

Parsed<std::string> read_capture(const std::string& file) {
  const Fd input(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!input) return refuse(last_error().message());
  std::string text;
  std::array<char, 65536> buffer;
  while (text.size() <= kMaxCaptureBytes) {
    const ssize_t size = ::read(input.get(), buffer.data(), buffer.size());
    if (size < 0) return refuse(last_error().message());
    if (size == 0) return text;
    text.append(buffer.data(), static_cast<std::size_t>(size));
  }
  return refuse(
      fmt::format("larger than {} MiB, which is the limit for a capture", kMaxCaptureBytes >> 20));
}

std::error_code write_file(const std::string& path, std::string_view content) {
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!file) return last_error();
  const Result<void> written = write_all(file, content);
  return {written ? 0 : written.error().code, std::generic_category()};
}

std::error_code change_entry(const std::string& path, const CapturedEntry& entry) {
  using Type = CapturedEntry::Type;
  std::error_code error;
  if (entry.type == Type::kGone) {
    std::filesystem::remove_all(path, error);
    return error;
  }
  std::filesystem::create_directories(entry.type == Type::kDirectory ? path : parent_path(path),
                                      error);
  if (error || entry.type == Type::kDirectory) return error;
  if (entry.type != Type::kLink)
    return write_file(path, entry.type == Type::kFile ? entry.text + '\n' : "");
  std::filesystem::create_symlink(entry.text, path, error);
  return error;
}

}  // namespace

Parsed<Replay> Replay::open(const std::string& file) {
  const std::string title = clean_text(file);
  const Parsed<std::string> text = read_capture(file);
  if (!text) return refuse(fmt::format("{}: {}", title, text.error()));
  Parsed<Capture> capture = parse_capture(*text);
  if (!capture) return refuse(fmt::format("{}:{}", title, capture.error()));

  std::error_code error;
  std::string directory = std::filesystem::temp_directory_path(error) / "rdmastat-XXXXXX";
  if (!error && ::mkdtemp(directory.data()) == nullptr) error = last_error();
  if (error) {
    return refuse(fmt::format("{}: cannot make a temporary directory (see TMPDIR): {}", title,
                              error.message()));
  }
  Replay replay(std::move(*capture), title, FileTree(directory).root());
  if (const Parsed<void> done = replay.lay_out(0); !done) return refuse(done.error());
  return replay;
}

Parsed<void> Replay::lay_out(std::size_t collection) const {
  std::error_code error = change_entry(directory_ + "/sys", {CapturedEntry::Type::kDirectory});
  for (const auto& [path, entry] : capture_.collections[collection].changes) {
    if (!error && is_file_path(path)) error = change_entry(directory_ + '/' + path, entry);
  }
  if (error) {
    return refuse(fmt::format("{}: cannot lay it out in {}: {}", title_, clean_text(directory_),
                              error.message()));
  }
  return check_repeats(directory_ + "/sys").map_error([&](const std::string& cause) {
    return fmt::format("{}: {}", title_, cause);
  });
}

Replay::~Replay() {
  std::error_code ignored;
  if (!directory_.empty()) std::filesystem::remove_all(directory_, ignored);
}

}  // namespace rdmastat
