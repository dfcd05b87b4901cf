#include "runtime/disk_cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <vector>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/system.hpp"

namespace anywarp::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t size_cap = 256 << 20;
constexpr std::string_view extension = ".awk1";  // Its digit is the format's version.

/// Precedes the binary. It ties the contents to the whole key, which the file's name only hashes.
u64 checksum(const std::string& key, const std::string& binary) {
  return Hash().add_text(binary).add_text(key).value();
}

}  // namespace

DiskCache::DiskCache() {
  const std::string chosen = environment("ANYWARP_CACHE_DIR");
  if (chosen == "off") return;
  if (!chosen.empty()) {
    folder_ = chosen;
  } else if (const std::string root = user_cache_folder(); !root.empty()) {
    folder_ = fs::path(root) / "anywarp";
  }
}

fs::path DiskCache::path_of(const std::string& key) const {
  return folder_ / fmt::format("{:016x}{}", Hash().add_text(key).value(), extension);
}

std::string DiskCache::load(const std::string& key) const {
  if (folder_.empty()) return {};
  const fs::path path = path_of(key);
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  u64 expected = 0;
  if (error || size < sizeof expected || size > size_cap) return {};
  std::string binary(size - sizeof expected, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(reinterpret_cast<char*>(&expected), sizeof expected);
  file.read(binary.data(), static_cast<std::streamsize>(binary.size()));
  if (!file || expected != checksum(key, binary)) return {};
  fs::last_write_time(path, fs::file_time_type::clock::now(),
                      error);  // Eviction takes the least recently used.
  return binary;
}

void DiskCache::store(const std::string& key, const std::string& binary) const {
  if (folder_.empty()) return;
  // Listing the folder at every store would cost more than compiling.
  if (std::random_device()() % 64 == 0) evict();
  const u64 sum = checksum(key, binary);
  try {
    replace_stored_file(path_of(key), std::string(reinterpret_cast<const char*>(&sum), sizeof sum) + binary);
  } catch (const Error&) {
    return;  // The kernel is compiled again next time.
  }
}

void DiskCache::evict() const {
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::uintmax_t size = entry->file_size(error);
    if (!error && entry->path().extension() == extension) {
      entries.emplace_back(entry->last_write_time(error), size, entry->path());
    }
  }
  std::ranges::sort(entries, std::greater());
  std::uintmax_t kept = 0;
  for (const auto& [time, size, path] : entries) {
    kept += size;
    if (kept > size_cap) fs::remove(path, error);
  }
}

}  // namespace anywarp::runtime
