#pragma once

#include "kernel/held_file.h"
#include "model/callback.h"
#include "sources/backoff.h"
#include "sources/source.h"
#include "topology/topology.h"

namespace rdmastat {

// Some files of one directory that are read in every collection. One that fails costs only its own
// value, is named in a warning once, and is retried with back-off. One that is not there is no
// failure.
class FileGroup {
 public:
  class Round {
   public:
    // Passes the content to `take`, unless the file fails or is resting.
    void read(std::size_t index, Callback<Result<void>(std::string_view)> take);

    Value number(std::size_t index, Result<std::uint64_t> (*parse)(std::string_view));

   private:
    friend class FileGroup;
    Round(FileGroup& group, Batch& batch);
    void note_failure(std::size_t index, Error error);

    FileGroup& group_;
    Batch& batch_;
    Pass pass_;
    std::vector<std::pair<std::string, std::string>> news_;  // a reason, and the files it is for
  };

  FileGroup(const FileTree& sysfs, Directory directory, const std::vector<std::string>& names);

  // Calls `read_files(Round&)`.
  template <typename ReadFiles>
  void read(Batch& batch, ReadFiles read_files) {
    Round round(*this, batch);
    read_files(round);
    if (!round.news_.empty()) warn(round);
  }

 private:
  struct File {
    HeldFile held;
    Backoff backoff{};
    bool is_absent = false;
  };

  void warn(const Round& round) const;

  Directory directory_;
  std::vector<File> files_;
};

// For a file that is read too seldom to hold. It counts a failure, and warns of it. A file that is
// not there, or says that its value is unknown, is no failure.
Value read_once(const FileTree& sysfs, const std::string& path,
                Result<std::uint64_t> (*parse)(std::string_view), Batch& batch);

}  // namespace rdmastat
