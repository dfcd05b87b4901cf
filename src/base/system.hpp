#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

// All that the core needs from the operating system.

namespace anywarp {

/// Empty if the variable is unset.
std::string environment(const char* name);
/// It races with any other thread that reads the environment, so it is a last resort.
void set_environment(const char* name, const std::string& value);

/// Where this user's programs keep caches and settings, or empty if there is no such place.
std::string user_cache_folder();
std::string user_settings_folder();

/// By a clock that all processes share.
double steady_seconds();
std::uint64_t process_number();

std::string processor_name();
/// The cores that this process may run on.
unsigned usable_cores();
/// The one that this thread runs on, or -1.
int current_core();
/// Moves this thread to another core, if it is on that one and may run elsewhere.
void leave_core(int core);
std::size_t physical_memory();

/// Page-aligned memory, in huge pages where it is large. Null if there is none.
void* allocate_pages(std::size_t bytes);
void free_pages(void* pages, std::size_t bytes) noexcept;
/// Whether all these bytes lie in this process's address space.
bool is_mapped(const void* start, std::size_t bytes);

/// A driver's library. It stays loaded, since drivers leave threads and exit handlers behind.
class SharedLibrary {
 public:
  static std::optional<SharedLibrary> open(const std::string& name);

  /// Throws `ErrorCode::no_device` if the library lacks the symbol.
  template <class Function>
  void load(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(find(symbol));
  }

 private:
  SharedLibrary(void* handle, std::string name) : handle_(handle), name_(std::move(name)) {}
  void* find(const char* symbol) const;

  void* handle_;
  std::string name_;
};

}  // namespace anywarp
