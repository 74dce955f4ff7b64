#include "execd/textfile.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <utility>

#include "base/fd.h"
#include "base/text.h"
#include "config/values.h"
#include "execd/log.h"
#include "execd/service.h"

namespace rdmastat {
namespace {

// node_exporter reads only *.prom. The number keeps two writers of one file apart.
std::string draft_of(const std::string& path, pid_t parent) {
  return fmt::format("{}.{}.new", path, parent);
}

// Returns an errno, or 0. The mode is set apart, since a umask must not shut node_exporter out.
int replace_file(const std::string& path, const std::string& draft, std::string_view text) {
  constexpr mode_t kReadableByAll = 0644;
  ::unlink(draft.c_str());
  const Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kReadableByAll));
  if (!file || ::fchmod(file.get(), kReadableByAll) != 0) return errno;
  if (const Result<void> written = write_all(file, text); !written) return written.error().code;
  return ::rename(draft.c_str(), path.c_str()) == 0 ? 0 : errno;
}

}  // namespace

Parsed<void> check_textfile(const std::string& path) {
  // A rename would put our file in the place of /dev/null, or of a link such as /dev/stdout.
  if (struct stat status{}; ::lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    return refuse(fmt::format("textfile: {} is not a regular file; name one such as rdmastat.prom",
                              in_quotes(path)));
  }
  const std::string directory = std::filesystem::absolute(path).parent_path();
  if (::eaccess((directory + "/.").c_str(), W_OK) != 0) {
    return refuse(fmt::format("textfile: cannot make a file in {} ({})", in_quotes(directory),
                              std::generic_category().message(errno)));
  }
  if (path.ends_with(".prom")) return {};
  constexpr std::string_view kOurs = "# TYPE rdma_";
  std::string start(kOurs.size(), '\0');
  if (const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
      file && ::read(file.get(), start.data(), start.size()) != 0 && start != kOurs) {
    return refuse(fmt::format(
        "textfile: {} holds something else; name a file such as rdmastat.prom", in_quotes(path)));
  }
  print_log(Severity::kWarning, "textfile: node_exporter reads only names that end in .prom");
  return {};
}

Textfile::Textfile(std::string path, Duration interval)
    : path_(std::move(path)), draft_(draft_of(path_, ::getppid())), values_(interval) {}

Sink& Textfile::begin() {
  values_.begin_collection(Clock::now());
  return values_;
}

bool Textfile::publish() {
  // A node may get its name only after we have started.
  if (utsname system{}; ::uname(&system) == 0 && node_name_ != std::data(system.nodename)) {
    node_name_ = std::data(system.nodename);
    host_ = clean_text(node_name_);
  }
  const int error = replace_file(path_, draft_, values_.text(host_));
  if (error != 0) withdraw();
  if (std::exchange(last_error_, error) == error) return error == 0;
  print_log(error == 0 ? Severity::kInfo : Severity::kError,
            error == 0 ? fmt::format("{} is written again", path_)
                       : fmt::format("cannot write {} ({})", path_,
                                     std::generic_category().message(error)));
  return error == 0;
}

void Textfile::withdraw() {
  ::unlink(draft_.c_str());
  ::unlink(path_.c_str());
}

TextfileGuard::TextfileGuard(const Config& config)
    : path_(config.textfile),
      period_(config.interval.value_or(kServiceInterval)),
      patience_(2 * period_ + config.timeout) {}

TextfileGuard::~TextfileGuard() {
  ::unlink(draft_of(path_, ::getpid()).c_str());
  ::unlink(path_.c_str());
}

Instant TextfileGuard::look() {
  const Instant now = Clock::now();
  std::error_code absent;
  const auto modified = std::filesystem::last_write_time(path_, absent);
  if (std::exchange(modified_, modified) != modified) renewed_at_ = now;
  if (!absent && now - renewed_at_ > patience_ && ::unlink(path_.c_str()) == 0) {
    print_log(Severity::kError,
              fmt::format("no collection has ended for {:.0f} s, so {} is removed",
                          to_seconds(now - renewed_at_), path_));
  }
  return now + period_;
}

}  // namespace rdmastat
