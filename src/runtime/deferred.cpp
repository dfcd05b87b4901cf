#include "runtime/deferred.hpp"

#include <vector>

#include "base/fork.hpp"

namespace anywarp::runtime {
namespace {

struct Enrolled {
  static Enrolled& get() {
    static Enrolled& enrolled = *new Enrolled;
    return enrolled;
  }

  ShortMutex<> mutex;
  std::vector<std::weak_ptr<Deferred>> all;
};

}  // namespace

void enrol(const std::shared_ptr<Deferred>& work) {
  Enrolled& enrolled = Enrolled::get();
  const std::lock_guard lock(enrolled.mutex);
  std::erase_if(enrolled.all, [](const auto& known) { return known.expired(); });
  enrolled.all.push_back(work);
}

void launch_all_deferred() {
  std::unique_lock lock(Enrolled::get().mutex);
  const auto all = Enrolled::get().all;
  lock.unlock();
  for (const auto& known : all) {
    if (const auto work = known.lock()) work->launch();
  }
}

}  // namespace anywarp::runtime
