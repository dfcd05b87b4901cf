#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace cli {

namespace fs = std::filesystem;

/// The folder that `stereo` writes to. It lists a hash of each file that it wrote, and replaces or removes no
/// other. Names are relative to it.
class OutputFolder {
 public:
  /// Makes the folder and locks it. `stems` are those of the scene's views, if there is a scene.
  explicit OutputFolder(fs::path path, const std::vector<std::string>& stems = {});

  const fs::path& path() const { return path_; }
  /// What the results in it are of, or nothing.
  const std::string& job() const { return job_; }

  /// Whether something is there that it did not write, or that has changed since.
  bool is_foreign(const fs::path& name) const;
  /// Throws if `name` is foreign.
  void require_writable(const fs::path& name) const;

  /// Unless it resumes, it removes all its files.
  void start(const std::string& job, bool resumes, bool with_colmap);
  /// `make` writes the file at the path that it is given. It then gets its name, as a whole.
  void write(const fs::path& name, const std::function<void(const fs::path&)>& make);
  /// Removes its own files in a folder within it, or all of them.
  void clear(const fs::path& within = {});
  void remove(const fs::path& name);
  /// From then on, it counts as the user's.
  void disown(const fs::path& name) { hashes_.erase(name); }
  /// Brings stereo.json up to date. Until then, a journal lists the new files, in case the run is killed.
  void save_record();

 private:
  class Descriptor {
   public:
    Descriptor(const fs::path& path, int flags);
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor();

    int number;
  };

  void read_record(const std::vector<std::string>& stems);

  fs::path path_;
  Descriptor lock_;
  std::string job_;
  bool has_colmap_ = false;
  std::map<fs::path, std::string> hashes_;
};

/// Whether a relative name stays inside its folder.
bool stays_inside(const fs::path& name);

/// The files of `stereo` in a folder whose record does not list them, as far as their contents prove it.
/// Without a record, only a pair's can be there.
std::vector<fs::path> recognise_outputs(const fs::path& folder, bool has_record, bool has_colmap,
                                        const std::vector<std::string>& stems);

}  // namespace cli
