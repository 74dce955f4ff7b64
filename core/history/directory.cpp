#include "history/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <filesystem>
#include <memory>

#include "base/callback.h"
#include "base/text.h"

namespace rdmastat {
namespace {

constexpr const char* kUsualRoot = "/var/lib/rdmastat";
// SELinux lets collectd make files only below its own directory. Once this exists, all of root's
// processes write here, so that collectd can read them.
constexpr const char* kCollectdRoot = "/var/lib/collectd/rdmastat";
constexpr const char* kVolatileRoot = "/run/rdmastat";  // for a read-only /var
constexpr const char* kPrivateRoot = "/tmp";
constexpr int kOpenDirectory = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

void for_each_entry(int directory, Callback<void(const dirent&)> visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(
      ::fdopendir(::openat(directory, ".", kOpenDirectory)), ::closedir);
  while (const dirent* entry = stream ? ::readdir(stream.get()) : nullptr) {
    if (entry->d_name[0] != '.') visit(*entry);
  }
}

std::string stem_in(const std::string& root) {
  return fmt::format("{}{}", root == kPrivateRoot ? "rdmastat-" : "", ::geteuid());
}

// Calls `visit` with the name and the status of each directory in `root` whose name starts so.
void for_each_folder(int root, std::string_view prefix,
                     Callback<void(const char*, const struct stat&)> visit) {
  for_each_entry(root, [&](const dirent& entry) {
    struct stat status {};
    if ((entry.d_type == DT_DIR || entry.d_type == DT_UNKNOWN) &&
        std::string_view(entry.d_name).starts_with(prefix) &&
        ::fstatat(root, entry.d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode))
      visit(entry.d_name, status);
  });
}

void add_folders(const std::string& path, bool only_own, std::vector<Folder>& folders) {
  const Fd root(::open(path.c_str(), kOpenDirectory));
  struct stat above {};
  if (!root || ::fstat(root.get(), &above) != 0) return;
  const auto counts = [&](const struct stat& folder) {
    const bool is_chosen =
        (above.st_mode & S_IWOTH) == 0 || is_trusted_anywhere(folder.st_uid, above.st_uid);
    return (only_own ? folder.st_uid == ::geteuid() : is_chosen) && (folder.st_mode & S_IWOTH) == 0;
  };
  const auto first = std::ssize(folders);
  for_each_folder(
      root.get(), path == kPrivateRoot ? stem_in(path) : "",
      [&](const char* name, const struct stat& seen) {
        constexpr std::size_t kMostFolders = 64;
        if (!counts(seen) || folders.size() >= kMostFolders) return;
        // It may have been replaced since.
        Fd folder(::openat(root.get(), name, kOpenDirectory | O_NOFOLLOW));
        if (struct stat status{}; folder && ::fstat(folder.get(), &status) == 0 && counts(status))
          folders.emplace_back(std::move(folder), fmt::format("{}/{}", path, name), status.st_uid);
      });
  std::ranges::sort(folders.begin() + first, folders.end(), {}, &Folder::path);
}

// Release 1.1 left it open to all. Once it is closed every folder in it counts, so those that users
// have made are hidden, and again in case one came in between.
void close_root(const std::string& path) {
  const Fd root(::open(path.c_str(), kOpenDirectory));
  struct stat status {};
  if (!root || ::fstat(root.get(), &status) != 0 || (status.st_mode & S_IWOTH) == 0 ||
      status.st_uid != ::geteuid())
    return;
  const auto hide = [&](const char* name, const struct stat& folder) {
    if (!is_trusted_anywhere(folder.st_uid, status.st_uid) &&
        ::renameat(root.get(), name, root.get(), fmt::format(".{}", folder.st_ino).c_str()) != 0)
      throw std::system_error(errno, std::generic_category(), path + " is open to all");
  };
  for_each_folder(root.get(), "", hide);
  ::fchmod(root.get(), 0755);
  for_each_folder(root.get(), "", hide);
}

Result<Folder> find_writable(const std::string& root) {
  std::vector<Folder> own;
  add_folders(root, true, own);
  Error why{ENOENT, "open"};
  for (Folder& folder : own) {
    const Result<Fd> lock = folder.lock();
    if (lock) return std::move(folder);
    why = lock.error();
  }
  return fail(why);
}

Result<Folder> make_folder(const std::string& root) {
  if (std::error_code error; std::filesystem::create_directories(root, error)) {
    ::chmod(root.c_str(), 0755);
  } else if (error) {
    return fail(error.value(), "mkdir");
  }
  const mode_t mode = root == kPrivateRoot ? 0700 : 0755;
  std::string path = fmt::format("{}/{}", root, stem_in(root));
  if (::mkdir(path.c_str(), mode) != 0) {
    if (errno != EEXIST) return fail(errno, "mkdir");
    if (Result<Folder> found = find_writable(root); found || found.error().code != ENOENT)
      return found;
    // Another user has taken the name.
    if (::mkdtemp(path.append("-XXXXXX").data()) == nullptr) return fail(errno, "mkdir");
  }
  const Fd folder(::open(path.c_str(), kOpenDirectory | O_NOFOLLOW));
  ::fchmod(folder.get(), mode);
  return find_writable(root);
}

}  // namespace

bool is_trusted_anywhere(uid_t user, uid_t owner_of_directory) {
  constexpr uid_t kFirstLoginUser = 1000;
  return user < kFirstLoginUser || user == owner_of_directory || user == ::geteuid();
}

bool is_private(const Folder& folder) {
  return folder.path().starts_with(kPrivateRoot + ('/' + stem_in(kPrivateRoot)));
}

std::vector<Folder::Entry> Folder::list(std::string_view prefix) const {
  std::vector<Entry> entries;
  for_each_entry(directory_.get(), [&](const dirent& entry) {
    struct stat status {};
    if (std::string_view(entry.d_name).starts_with(prefix) &&
        ::fstatat(directory_.get(), entry.d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(status.st_mode) && (status.st_mode & S_IWOTH) == 0) {
      const Duration age = std::chrono::seconds(status.st_mtim.tv_sec) +
                           std::chrono::nanoseconds(status.st_mtim.tv_nsec);
      entries.push_back(
          {entry.d_name, Timestamp(age), static_cast<std::size_t>(status.st_size), status.st_uid});
    }
  });
  std::ranges::sort(entries, {}, &Entry::name);
  return entries;
}

Result<std::string> Folder::read(const std::string& name, std::size_t most) const {
  const Fd file(::openat(directory_.get(), name.c_str(),
                         O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) return fail(errno, "open");
  std::string content(
      S_ISREG(status.st_mode) ? std::min(static_cast<std::size_t>(status.st_size), most) : 0, '\0');
  const ssize_t size = ::read(file.get(), content.data(), content.size());
  if (size < 0) return fail(errno, "read");
  content.resize(static_cast<std::size_t>(size));
  return content;
}

// No fsync: after a power cut a checksum tells, and only that part is lost.
Result<void> Folder::replace(const std::string& name, std::string_view content, mode_t mode) const {
  constexpr const char* kDraft = "unfinished";
  remove(kDraft);
  const Fd file(::openat(directory_.get(), kDraft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                         S_IRUSR | S_IWUSR));
  if (!file) return fail(errno, "open");
  Result<void> done = write_all(file, content);
  if (done && (::fchmod(file.get(), mode) != 0 ||
               ::renameat(directory_.get(), kDraft, directory_.get(), name.c_str()) != 0))
    done = fail(errno, "rename");
  if (!done) remove(kDraft);
  return done;
}

Result<void> Folder::append(const std::string& name, std::string_view content) const {
  const Fd file(::openat(directory_.get(), name.c_str(),
                         O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat before {};
  if (!file || ::fstat(file.get(), &before) != 0) return fail(errno, "open");
  const Result<void> done = write_all(file, content);
  if (!done) std::ignore = ::ftruncate(file.get(), before.st_size);
  return done;
}

void Folder::remove(const std::string& name) const {
  ::unlinkat(directory_.get(), name.c_str(), 0);
}

Result<Fd> Folder::open_private(const std::string& name) const {
  Fd file(::openat(directory_.get(), name.c_str(),
                   O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
                   S_IRUSR | S_IWUSR));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) return fail(errno, "open");
  if (!S_ISREG(status.st_mode) || status.st_uid != ::geteuid() ||
      (status.st_mode & (S_IRWXG | S_IRWXO)) != 0)
    return fail(EPERM, "open");
  return file;
}

Result<Fd> Folder::lock() const {
  Fd file(::openat(directory_.get(), "lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                   S_IRUSR | S_IWUSR));
  if (!file || ::flock(file.get(), LOCK_EX) != 0) return fail(errno, "lock");
  return file;
}

StateDirectory::StateDirectory(const Config& config)
    : roots_(config.state_dir ? std::vector{*config.state_dir}
                              : std::vector<std::string>{kCollectdRoot, kUsualRoot, kVolatileRoot}),
      is_default_(!config.state_dir) {}

std::vector<Folder> StateDirectory::folders() const {
  std::vector<Folder> folders;
  for (const std::string& root : roots_) add_folders(root, false, folders);
  if (is_default_ && ::geteuid() != 0) add_folders(kPrivateRoot, true, folders);
  return folders;
}

std::vector<Folder> StateDirectory::roots() const {
  std::vector<std::string> paths = roots_;
  if (is_default_) paths.emplace_back("/tmp/rdmastat");
  std::vector<Folder> roots;
  for (const std::string& path : paths) {
    Fd root(::open(path.c_str(), kOpenDirectory));
    struct stat status {};
    // Anyone may have made the one in /tmp, so its owner counts for nothing.
    if (root && ::fstat(root.get(), &status) == 0)
      roots.emplace_back(
          std::move(root), path,
          roots_.size() < paths.size() && &path == &paths.back() ? 0 : status.st_uid);
  }
  return roots;
}

Parsed<Folder> StateDirectory::own_folder() const {
  for (const std::string& root : roots_) {
    if (is_default_) close_root(root);
    if (Result<Folder> found = find_writable(root)) return std::move(*found);
  }
  std::vector<std::string> places = roots_;
  if (is_default_) {
    places = {kUsualRoot, kVolatileRoot};
    if (::access(std::filesystem::path(kCollectdRoot).parent_path().c_str(), W_OK) == 0)
      places.insert(places.begin() + 1, kCollectdRoot);
    if (::geteuid() != 0) places.emplace_back(kPrivateRoot);
  }
  std::optional<Error> why;
  for (const std::string& root : places) {
    Result<Folder> made = make_folder(root);
    if (made) return std::move(*made);
    why = why.value_or(made.error());
  }
  return refuse(fmt::format(
      "cannot keep memory in {} ({}), so a restart forgets what the checks know; see the option "
      "state-dir",
      clean_text(places.front()), std::generic_category().message(why.value_or(Error{}).code)));
}

}  // namespace rdmastat
