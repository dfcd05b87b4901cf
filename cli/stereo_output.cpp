#include "stereo_output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "commands.hpp"

namespace cli {
namespace {

constexpr int folder_format = 1;
constexpr const char* record_name = "stereo.json";
constexpr const char* journal_name = ".anywarp-stereo-journal";
constexpr const char* staging_name = ".anywarp-stereo-next";

[[noreturn]] void fail_to(const char* action, const fs::path& path) {
  throw std::runtime_error(fmt::format("{}: cannot {}: {}", path.string(), action, std::strerror(errno)));
}

fs::path made_folder(fs::path folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    throw std::runtime_error(
        fmt::format("{}: cannot make this folder: {}", folder.string(), error.message()));
  return folder;
}

/// A link is told by the last name in its target. What is neither a link nor a file has no hash.
std::string hash_of_file(const fs::path& path) {
  if (fs::is_symlink(path)) {
    const std::string target = fs::read_symlink(path).filename();
    return fmt::format("link-{:016x}", XXH64(target.data(), target.size(), 0));
  }
  if (!fs::is_regular_file(path)) return {};
  std::ifstream file(path, std::ios::binary);
  // Each piece's hash seeds the next, so their size is part of the record's format.
  std::vector<char> piece(1 << 18);
  XXH64_hash_t hash = 0;
  while (file.read(piece.data(), std::ssize(piece)).gcount() > 0)
    hash = XXH64(piece.data(), file.gcount(), hash);
  return fmt::format("{:016x}", hash);
}

/// JSON holds only UTF-8, and a file's name may be any bytes. So those past ASCII are written as in a URL.
std::string percent_encoded(const std::string& name) {
  std::string text;
  for (const unsigned char byte : name)
    text += byte == '%' || byte > 127 ? fmt::format("%{:02X}", byte) : fmt::format("{:c}", byte);
  return text;
}

std::string percent_decoded(const std::string& text) {
  std::string name;
  for (std::size_t i = 0; i < text.size(); i += text[i] == '%' ? 3 : 1)
    name +=
        text[i] == '%' ? static_cast<char>(std::strtol(text.substr(i + 1, 2).c_str(), nullptr, 16)) : text[i];
  return name;
}

}  // namespace

bool stays_inside(const fs::path& name) {
  return name.is_relative() && std::find(name.begin(), name.end(), "..") == name.end();
}

OutputFolder::Descriptor::Descriptor(const fs::path& path, int flags)
    : number(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
  if (number < 0) fail_to("open", path);
}

OutputFolder::Descriptor::~Descriptor() { close(number); }

OutputFolder::OutputFolder(fs::path path, const std::vector<std::string>& stems)
    : path_(std::move(path)), lock_(made_folder(path_), O_RDONLY | O_DIRECTORY) {
  // The lock ends with the process. A file system that has no locks gives another error.
  if (flock(lock_.number, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw std::runtime_error(path_.string() +
                             ": another run of stereo is using this folder: wait for it, or choose another");
  cli::require_writable(path_ / record_name);
  read_record(stems);
}

void OutputFolder::read_record(const std::vector<std::string>& stems) {
  using nlohmann::json;
  json files;
  const bool has_record = fs::exists(path_ / record_name);
  if (has_record) {
    const auto record = json::parse(std::ifstream(path_ / record_name), nullptr, false);
    if (!record.is_object() || record.value("format", json()) != folder_format ||
        !record.value("job", json()).is_string())
      throw std::runtime_error(
          (path_ / record_name).string() +
          ": it is damaged, another program's, or from a later version: choose another folder");
    job_ = record["job"];
    has_colmap_ = record.value("colmap", json()) == true;
    files = record.value("files", json());
  }
  if (!files.is_object()) {
    for (const fs::path& name : recognise_outputs(path_, has_record, has_colmap_, stems))
      hashes_[name] = hash_of_file(path_ / name);
    return;
  }
  std::ifstream journal(path_ / journal_name);
  for (std::string line; std::getline(journal, line);) {
    if (const auto entry = json::parse(line, nullptr, false); entry.is_object()) files.update(entry);
  }
  for (const auto& [key, hash] : files.items()) {
    const fs::path name = percent_decoded(key);
    if (hash.is_string() && !hash.get<std::string>().empty() && stays_inside(name)) hashes_[name] = hash;
  }
}

void OutputFolder::save_record() {
  auto files = nlohmann::json::object();
  for (const auto& [name, hash] : hashes_) files[percent_encoded(name)] = hash;
  const nlohmann::json record{
      {"format", folder_format}, {"job", job_}, {"colmap", has_colmap_}, {"files", files}};
  save_text(path_ / record_name, record.dump() + '\n');
  fs::remove(path_ / journal_name);
}

bool OutputFolder::is_foreign(const fs::path& name) const {
  if (!fs::exists(fs::symlink_status(path_ / name))) return false;
  const auto listed = hashes_.find(name);
  return listed == hashes_.end() || listed->second != hash_of_file(path_ / name);
}

void OutputFolder::require_writable(const fs::path& name) const {
  if (is_foreign(name))
    throw std::runtime_error(fmt::format(
        "{}: it would be replaced, but {}: move it, or choose another folder", (path_ / name).string(),
        hashes_.contains(name) ? "it has changed since stereo wrote it" : "stereo did not write it"));
}

void OutputFolder::start(const std::string& job, bool resumes, bool with_colmap) {
  if (!resumes && !job_.empty() && job_ != job)
    fmt::print(stderr, "{} holds the result of other images or settings, which this replaces\n",
               path_.string());
  if (!resumes) clear();
  job_ = job;
  has_colmap_ = with_colmap || (resumes && has_colmap_);
  save_record();
}

void OutputFolder::write(const fs::path& name, const std::function<void(const fs::path&)>& make) {
  const fs::path staged = made_folder((path_ / name).parent_path()) / staging_name;
  fs::remove(staged);
  make(staged);
  try {
    const std::string hash = hash_of_file(staged);
    // At every moment, what has the name is listed. So the old file goes first, and the new one comes last.
    require_writable(name);
    fs::remove(path_ / name);
    const std::string line = nlohmann::json::object({{percent_encoded(name), hash}}).dump() + '\n';
    const Descriptor journal(path_ / journal_name, O_WRONLY | O_APPEND | O_CREAT | O_DSYNC);
    if (::write(journal.number, line.data(), line.size()) != std::ssize(line))
      fail_to("write", path_ / journal_name);
    hashes_[name] = hash;
    fs::rename(staged, path_ / name);
  } catch (...) {
    fs::remove(staged);
    throw;
  }
}

void OutputFolder::remove(const fs::path& name) {
  if (!is_foreign(name)) fs::remove(path_ / name);
  hashes_.erase(name);
}

void OutputFolder::clear(const fs::path& within) {
  std::vector<fs::path> names;
  for (const auto& [name, hash] : hashes_) {
    if (within.empty() || name.parent_path() == within) names.push_back(name);
  }
  for (const fs::path& name : names) {
    remove(name);
    fs::remove((path_ / name).replace_filename(staging_name));
    // A folder that still holds something stays.
    for (fs::path folder = name.parent_path(); !folder.empty(); folder = folder.parent_path())
      rmdir((path_ / folder).c_str());
  }
}

}  // namespace cli
