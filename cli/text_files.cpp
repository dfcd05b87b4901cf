#include <fmt/core.h>
#include <unistd.h>

#include <anywarp/io/file.hpp>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "commands.hpp"

namespace cli {

void require_writable(const std::string& path) {
  namespace fs = std::filesystem;
  const fs::file_status before = fs::symlink_status(path);
  if (path.empty() || fs::is_fifo(path)) return;  // Its reader would take an opening for the whole.
  // A file is replaced by another from its folder.
  const bool is_locked_in =
      fs::is_regular_file(before) && access(fs::absolute(path).parent_path().c_str(), W_OK) != 0;
  if (is_locked_in || !std::ofstream(path, std::ios::app))
    throw std::runtime_error(fmt::format("{}: cannot write: {}", path, std::strerror(errno)));
  if (!fs::exists(before)) fs::remove(path);
}

void save_text(const std::string& path, const std::string& text) {
  std::fflush(stdout);
  anywarp::io::write_file(path, text);
}

}  // namespace cli
