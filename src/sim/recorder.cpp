#include "sim/recorder.hpp"

#include <fstream>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/system.hpp"
#include "sim/report/figures.hpp"
#include "sim/report/json.hpp"
#include "sim/report/summary.hpp"

namespace anywarp {
namespace sim {
namespace {

struct Inspections {
  static Inspections& all() {
    static Inspections& inspections = *new Inspections;
    return inspections;
  }

  std::mutex mutex;
  std::vector<std::weak_ptr<Recorder>> recorders;
};

std::optional<Exchange> find_exchange() {
  const std::string setting = environment("ANYWARP_INSPECT");
  if (setting.empty() || setting == "off" || setting == "strict") return std::nullopt;
  if (!std::filesystem::exists(Exchange{setting}.options()))
    reject("ANYWARP_INSPECT is '{}'; expected off, strict, or nothing", setting);
  return Exchange{setting};
}

std::shared_ptr<Recorder> make_default() {
  if (const std::optional<Exchange> exchange = find_exchange()) {
    return std::make_shared<Recorder>(
        inspect::options_from_json(read_file(exchange->options())),
        [path = exchange->launches()](inspect::Launch launch) {
          if (!(std::ofstream(path, std::ios::app) << inspect::to_json_line(launch) + '\n' << std::flush))
            fail(ErrorCode::io, "cannot write {}", path.string());
        });
  }
  if (const std::string setting = environment("ANYWARP_INSPECT"); !setting.empty())
    return std::make_shared<Recorder>(
        inspect::Options{.launch_count = 0}, [](inspect::Launch) {}, setting == "strict");
  static auto& kernels = *new std::vector<inspect::Launches>;
  static const u64 process = process_number();
  std::atexit([] {
    if (process_number() == process) std::fputs(inspect::text_of(kernels).c_str(), stderr);
  });
  return std::make_shared<Recorder>(
      inspect::Options{}, [](inspect::Launch launch) { inspect::add_launch(kernels, std::move(launch)); });
}

}  // namespace

Recorder::Recorder(inspect::Options options, std::function<void(inspect::Launch)> sink, bool is_strict)
    : options_(std::move(options)), sink_(std::move(sink)), is_strict_(is_strict) {}

std::shared_ptr<Recorder> Recorder::current() {
  Inspections& inspections = Inspections::all();
  const std::lock_guard lock(inspections.mutex);
  for (auto& recorders = inspections.recorders; !recorders.empty(); recorders.pop_back()) {
    if (auto newest = recorders.back().lock()) return newest;
  }
  static const auto& fallback = *new std::shared_ptr(make_default());
  return fallback;
}

bool Recorder::chooses(const Kernel& kernel) {
  const auto names_it = [&](const std::string& part) {
    return kernel.name.find(part) != std::string::npos || kernel.symbol == part;
  };
  if (!options_.kernels.empty() && std::ranges::none_of(options_.kernels, names_it)) return false;
  const std::lock_guard lock(mutex_);
  const u64 number = matched_++;
  return number >= options_.launch_skip &&
         number - options_.launch_skip < options_.launch_count.value_or(~u64{0});
}

Recorder::Result Recorder::run(LaunchPlan plan, const FindResources& find_resources) {
  plan.observed = chooses(plan.kernel);
  plan.checked = plan.observed || is_strict_;
  plan.sample_blocks = plan.observed ? options_.sample_blocks : 0;
  plan.max_steps = options_.max_steps;
  Outcome outcome = run_grid(plan);
  Result result{std::move(outcome.printed), outcome.finished, {}};
  if (!plan.observed && outcome.faults.entries.empty()) return result;

  inspect::Launch launch = summarise(plan, outcome, plan.observed ? find_resources() : std::nullopt);
  // Faults are in the order of their kinds.
  if (!launch.faults.empty() && (is_strict_ || !outcome.finished ||
                                 outcome.faults.entries.begin()->first.kind <= FaultKind::bad_mbarrier))
    result.faults = launch.faults;
  add(std::move(launch));
  return result;
}

void Recorder::refuse(const LaunchPlan& plan, const std::string& reason) {
  add({.kernel = plan.kernel.name,
       .gpu = std::string(plan.gpu.name),
       .grid = plan.grid,
       .block = plan.block,
       .inspected = false,
       .finished = false,
       .faults = {{.kind = "bad-launch",
                   .where = plan.kernel.lines.front(),
                   .block = {0, 0, 0},
                   .thread = {0, 0, 0},
                   .count = 1,
                   .message = reason}}});
}

void Recorder::add(inspect::Launch launch) {
  const std::lock_guard lock(mutex_);
  sink_ ? sink_(std::move(launch)) : kept_.launches.push_back(std::move(launch));
}

inspect::Report Recorder::report() const {
  const std::lock_guard lock(mutex_);
  return kept_;
}

void report_unsupported(const std::string& message) {
  if (const std::optional<Exchange> exchange = find_exchange())
    std::ofstream(exchange->unsupported()) << message;
}

}  // namespace sim

inspect::Inspection::Inspection(const Options& options)
    : recorder_(std::make_shared<sim::Recorder>(options)) {
  sim::Inspections& inspections = sim::Inspections::all();
  const std::lock_guard lock(inspections.mutex);
  inspections.recorders.push_back(recorder_);
}

inspect::Report inspect::Inspection::report() const { return recorder_->report(); }

}  // namespace anywarp
