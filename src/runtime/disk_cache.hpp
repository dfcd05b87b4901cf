#pragma once

#include <filesystem>
#include <string>

namespace anywarp::runtime {

/// Compiled kernels, one file each, safe to share between processes. Nothing here fails: a damaged entry
/// is a miss, and a folder that cannot be written only means compiling again.
class DiskCache {
 public:
  /// The folder is ANYWARP_CACHE_DIR, or "anywarp" in the user's cache folder. "off" turns it off.
  DiskCache();

  /// `key` is all that the binary depends on. Empty on a miss.
  std::string load(const std::string& key) const;
  void store(const std::string& key, const std::string& binary) const;

 private:
  std::filesystem::path path_of(const std::string& key) const;
  void evict() const;

  std::filesystem::path folder_;
};

}  // namespace anywarp::runtime
