#include "cli/explain/gather.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <utility>

#include <nlohmann/json.hpp>

#include "base/bounds.h"
#include "base/fd.h"
#include "base/text.h"
#include "cli/figures.h"
#include "config/values.h"

namespace rdmastat::diagnosis {
namespace {

constexpr std::size_t kMostNodes = 100'000;
// Mixed pieces of many nodes make one line.
constexpr std::size_t kLongestLine = std::size_t{64} << 20;

std::string short_name(std::string_view host) { return std::string(take_until(host, '.')); }

// Removes "  12: " or "node7: ", and returns the word.
std::string take_label(std::string_view& line) {
  const std::size_t start = line.find_first_not_of(' ');
  const std::size_t end = line.find_first_of(" \t:{\"", start);
  if (end == std::string_view::npos || end == start || end > kMaxNameBytes ||
      line.substr(end, 2) != ": ")
    return "";
  const std::string label = clean_text(line.substr(start, end - start));
  line.remove_prefix(end + 2);
  return label;
}

std::string shape_of(std::string label) {
  std::erase_if(label, [](char c) { return c >= '0' && c <= '9'; });
  return label;
}

// Of a report that cannot be parsed.
std::string host_in(std::string_view text) {
  text.remove_prefix(std::min(text.find("\"host\""), text.size()));
  for (int quote = 0; quote < 3; ++quote) take_until(text, '"');
  return text.find('"') <= kMaxNameBytes ? clean_text(take_until(text, '"')) : "";
}

void expand_into(const std::string& stem, std::string_view rest, std::vector<std::string>& names) {
  const std::string start = stem + std::string(take_until(rest, '['));
  if (rest.empty() || start.size() > kMaxNameBytes) return names.push_back(clean_text(start));
  for (std::string_view ranges = take_until(rest, ']'); !ranges.empty();) {
    std::string_view high = take_until(ranges, ',');
    const std::string_view low = take_until(high, '-');
    const auto first = to_number<std::uint32_t>(low);
    const auto last = high.empty() ? first : to_number<std::uint32_t>(high);
    if (!first || last < first || low.size() > kMaxNameBytes)
      return names.push_back(clean_text(start));
    for (std::uint64_t number = *first; number <= last && names.size() < kMostNodes; ++number)
      expand_into(fmt::format("{}{:0{}}", start, number, low.size()), rest, names);
  }
}

}  // namespace

std::vector<std::string> expand_host_list(std::string_view list) {
  std::vector<std::string> names;
  std::size_t start = 0;
  bool is_in_brackets = false;
  for (std::size_t i = 0; i <= list.size() && names.size() < kMostNodes; ++i) {
    if (i < list.size() && (list[i] == '[' || list[i] == ']')) is_in_brackets = list[i] == '[';
    if (i < list.size() && (list[i] != ',' || is_in_brackets)) continue;
    if (i > start) expand_into("", list.substr(start, i - start), names);
    start = i + 1;
  }
  return names;
}

void Gathering::read_file(const std::string& path) {
  title_ = path == "-" ? "the input" : clean_text(path);
  const Fd file(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 65536> buffer;
  ssize_t size = -1;
  while (file && text.size() <= kLongestLine &&
         (size = ::read(file.get(), buffer.data(), buffer.size())) > 0) {
    std::string_view rest(buffer.data(), static_cast<std::size_t>(size));
    while (rest.find('\n') != std::string_view::npos) {
      take_line(text.append(take_until(rest, '\n')));
      text.clear();
    }
    text += rest;
  }
  if (size == 0) take_line(text);
  if (size != 0) {
    ++objects_;
    problems_.push_back(
        fmt::format("{}: {}", title_,
                    size < 0 ? std::generic_category().message(errno)
                             : fmt::format("a line is longer than {} MiB", kLongestLine >> 20)));
  }
  end_file();
}

void Gathering::read_text(std::string_view text, const std::string& title) {
  title_ = title;
  while (!text.empty()) take_line(take_until(text, '\n'));
  end_file();
}

void Gathering::end_file() {
  finder_.finish([&](const ObjectFinder::Object& object) { take_object(object); });
  if (std::exchange(objects_, 0) == 0)
    problems_.push_back(title_ + ": it holds no output of rdmastat explain --json");
  line_ = 0;
}

void Gathering::take_line(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  std::string label = take_label(line);
  const auto take = [&](const ObjectFinder::Object& object) { take_object(object); };
  ++line_;
  // "srun: error: node9: task 8: Exited with exit code 127", "pdsh@head: node9: ssh exited ..."
  if ((label == "srun" && take_label(line) == "error") || label.starts_with("pdsh@")) {
    const bool is_of_srun = label == "srun";
    label = take_label(line);
    if (is_of_srun && !line.starts_with("task")) return;
    if (!label.empty() && failed_.size() < kMostNodes) failed_.insert(label);
  } else if (finder_.take(line, label, line_, take)) {
    return;
  }
  if (!label.empty() && last_words_.size() < kMostNodes)
    last_words_.try_emplace(label, in_quotes(line));
}

void Gathering::take_object(const ObjectFinder::Object& object) {
  const auto has = [&](std::string_view key) { return object.text.find(key) != std::string::npos; };
  // Other programs print JSON too.
  if (!has("\"causes\"") && !(has("\"format\"") && (!object.is_whole || has("\"ports\"")))) return;
  ++objects_;
  if (!object.label.empty()) labels_.insert(object.label);
  std::string_view why = object.is_whole ? "is damaged" : "is cut short";
  try {
    const nlohmann::json document = nlohmann::json::parse(object.text);
    if (document.at("format") == 1) {
      Report report = read_report(document);
      hosts_.insert(short_name(report.host));
      if (step_nodes_.empty()) {
        for (const std::string& node : expand_host_list(report.step_nodes))
          step_nodes_.insert(node);
      }
      if (!merged_.insert(report.host).second) {
        ++repeats_;
      } else {
        reports.push_back(std::move(report));
      }
      return;
    }
    why = "is of another format";
  } catch (const std::exception&) {  // `why` says so
  }
  std::string host = host_in(object.text);
  hosts_.insert(short_name(host));
  if (host.empty())
    host = shape_of(object.label).empty() && !object.label.empty() ? "task " + object.label
                                                                   : object.label;
  problems_.push_back(fmt::format("{}: its report {} (line {} of {})",
                                  host.empty() ? "a node" : host, why, object.line, title_));
}

std::vector<std::string> Gathering::missing_nodes() const {
  std::map<std::string, std::string> missing;  // with what it said
  const auto has_reported = [&](const std::string& node) {
    return labels_.contains(node) || hosts_.contains(short_name(node));
  };
  const auto add = [&](const std::string& node) {
    const auto words = last_words_.find(node);
    if (!has_reported(node))
      missing[to_number<unsigned>(node) ? "task " + node : node] =
          words != last_words_.end() ? words->second : "";
  };
  // Slurm may know the nodes by other names than their kernels do.
  const bool are_names_slurms = std::ranges::any_of(step_nodes_, has_reported);
  for (const std::string& node : step_nodes_) {
    if (are_names_slurms) add(node);
  }
  for (const std::string& node : failed_) add(node);
  std::set<std::string> shapes;
  unsigned tasks = 0;
  for (const std::string& label : labels_) {
    shapes.insert(shape_of(label));
    tasks = std::max(tasks, std::min<unsigned>(to_number<unsigned>(label).value_or(0), kMostNodes));
  }
  for (const auto& [label, words] : last_words_) {
    if (shapes.contains(shape_of(label))) add(label);
  }
  for (unsigned task = 0; task < tasks && !are_names_slurms; ++task) add(std::to_string(task));

  std::vector<std::string> sentences;
  sentences.reserve(missing.size());
  for (const auto& [node, words] : missing)
    sentences.push_back(node + ": no report" + (words.empty() ? "" : "; the output has " + words));
  std::ranges::sort(sentences, is_named_before);
  return sentences;
}

std::vector<std::string> Gathering::problems() const {
  std::vector<std::string> all = problems_;
  for (std::string& sentence : missing_nodes()) all.push_back(std::move(sentence));
  if (repeats_ > 0)
    all.push_back(fmt::format(
        "{} further report{} of the same hosts, left out; --host tells nodes of one name apart",
        repeats_, plural(repeats_)));
  return all;
}

}  // namespace rdmastat::diagnosis
