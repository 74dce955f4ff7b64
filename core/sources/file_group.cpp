#include "sources/file_group.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.h"

namespace rdmastat {

FileGroup::FileGroup(const FileTree& sysfs, Directory directory,
                     const std::vector<std::string>& names)
    : directory_(std::move(directory)) {
  files_.reserve(names.size());
  for (const std::string& name : names) files_.push_back({HeldFile(sysfs, directory_.path, name)});
}

FileGroup::Round::Round(FileGroup& group, Batch& batch)
    : group_(group), batch_(batch), pass_(group.directory_.path, group.directory_.inode) {}

void FileGroup::Round::read(std::size_t index, Callback<Result<void>(std::string_view)> take) {
  File& file = group_.files_[index];
  if (file.backoff.is_due()) {
    std::array<char, 4096> buffer;
    const Result<void> result = file.held.read(pass_, buffer).and_then(take);
    if (result) return file.backoff.succeeded();
    note_failure(index, result.error());
  }
  if (!file.is_absent) ++batch_.failing;
}

Value FileGroup::Round::number(std::size_t index,
                               Result<std::uint64_t> (*parse)(std::string_view)) {
  Value value;
  read(index, [&](std::string_view text) {
    return parse(text).map([&](std::uint64_t parsed) { value = parsed; });
  });
  return value;
}

void FileGroup::Round::note_failure(std::size_t index, Error error) {
  File& file = group_.files_[index];
  file.held.release();
  file.backoff.failed();
  file.is_absent = error.code == ENOENT;
  // A device that is going away gives ENODEV once, which is not worth a word.
  batch_.is_stale |= error.code == ENODEV;
  const bool may_be_leaving = error.code == ENODEV && file.backoff.failures() == 1;
  if (file.is_absent || may_be_leaving || !file.backoff.is_news()) return;

  constexpr std::size_t kLongestList = 600;  // collectd cuts a line at 1023 bytes
  const std::string reason = describe(error);
  if (news_.empty() || news_.back().first != reason) news_.emplace_back(reason, "");
  std::string& names = news_.back().second;
  if (names.size() < kLongestList) {
    names += (names.empty() ? "" : ", ") + clean_text(file.held.name());
  } else if (!names.ends_with(" and more")) {
    names += " and more";
  }
}

void FileGroup::warn(const Round& round) const {
  for (const auto& [reason, names] : round.news_) {
    round.batch_.warnings.push_back(
        fmt::format("{}: cannot read {} ({}); left out, and retried ever less often",
                    clean_text(directory_.path), names, reason));
  }
}

Value read_once(const FileTree& sysfs, const std::string& path,
                Result<std::uint64_t> (*parse)(std::string_view), Batch& batch) {
  const Result<std::uint64_t> value = sysfs.read(path).and_then(parse);
  if (value) return *value;
  if (value.error().code != ENOENT && value.error().code != ENODATA) {
    ++batch.failing;
    batch.warnings.push_back(
        fmt::format("cannot read {} ({}); left out", clean_text(path), describe(value.error())));
  }
  return std::nullopt;
}

}  // namespace rdmastat
