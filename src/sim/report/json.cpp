#include "sim/report/json.hpp"

#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "sim/report/figures.hpp"

namespace anywarp::inspect {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format = 1;

// Each `fields` lists a struct's members once, for both directions.

template <class Visit>
void fields(SourceLine& where, Visit& visit) {
  visit("file", where.file)("line", where.line);
}

template <class Visit>
void fields(Counters& counters, Visit& visit) {
  for (const CounterField& field : counter_fields()) visit(std::string(field.name), counters.*field.member);
  visit.derived("active_lanes", counters.active_lanes());
}

template <class Visit>
void fields(Request& request, Visit& visit) {
  visit("bytes", request.bytes)("offsets", request.offsets)("cost", request.cost)("ideal", request.ideal);
}

template <class Visit>
void fields(Line& line, Visit& visit) {
  fields(line.where, visit);
  fields(line.counters, visit);
  visit("worst_global", line.worst_global)("worst_shared", line.worst_shared);
}

template <class Visit>
void fields(Finding& finding, Visit& visit) {
  fields(finding.where, visit("kind", finding.kind));
  visit("waste", finding.waste)("message", finding.message);
}

template <class Visit>
void fields(Fault& fault, Visit& visit) {
  fields(fault.where, visit("kind", fault.kind));
  visit("other", fault.other)("block", fault.block)("thread", fault.thread)("count", fault.count)(
      "message", fault.message);
}

template <class Visit>
void fields(Launch& launch, Visit& visit) {
  visit("kernel", launch.kernel)("gpu", launch.gpu)("grid", launch.grid)("block", launch.block)(
      "shared_bytes", launch.shared_bytes);
  visit("inspected", launch.inspected)("finished", launch.finished)("sampled_blocks", launch.sampled_blocks);
  visit("shared_is_modelled", launch.shared_is_modelled);
  fields(launch.counters, visit);
  visit.derived("arithmetic_intensity", launch.counters.arithmetic_intensity());

  const auto resource = [&](const char* name, unsigned Resources::* member) {
    std::optional<unsigned> value =
        launch.resources ? std::optional(*launch.resources.*member) : std::nullopt;
    visit(name, value);
    if (!value) return;
    if (!launch.resources) launch.resources.emplace();
    *launch.resources.*member = *value;
  };
  resource("registers", &Resources::registers);
  resource("spill_store_bytes", &Resources::spill_store_bytes);
  resource("spill_load_bytes", &Resources::spill_load_bytes);
  const std::optional<Occupancy> occupancy = launch.occupancy();
  visit.derived("occupancy_percent", occupancy ? Json(occupancy->percent) : Json());
  visit.derived("blocks_per_sm", occupancy ? Json(occupancy->blocks) : Json());
  visit.derived("limiter", occupancy ? Json(occupancy->limiter) : Json());

  Json accuracy;
  for (const CounterField& field : counter_fields())
    accuracy[std::string(field.name)] = accuracy_of(launch, field.name);
  for (const char* figure : {"active_lanes", "arithmetic_intensity", "registers", "spill_store_bytes",
                             "spill_load_bytes", "occupancy_percent"})
    accuracy[figure] = accuracy_of(launch, figure);
  visit.derived("accuracy", accuracy);
  visit("findings", launch.findings)("faults", launch.faults)("lines", launch.lines);
}

template <class Visit>
void fields(Options& options, Visit& visit) {
  visit("kernels", options.kernels)("launch_skip", options.launch_skip)("launch_count", options.launch_count);
  visit("sample_blocks", options.sample_blocks)("max_steps", options.max_steps);
}

template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_same_v<T, std::string> ||
                std::is_same_v<T, decltype(Request::offsets)>;

struct Writer {
  template <class T>
  static Json write(T& value) {
    if constexpr (Plain<T>) {
      return value;
    } else if constexpr (std::is_same_v<T, Dim3>) {
      return {value.x, value.y, value.z};
    } else if constexpr (requires { value.has_value(); }) {
      return value ? write(*value) : Json();
    } else if constexpr (requires { value.begin(); }) {
      Json list = Json::array();
      for (auto& element : value) list.push_back(write(element));
      return list;
    } else {
      Writer writer;
      fields(value, writer);
      return writer.object;
    }
  }

  template <class T>
  Writer& operator()(const std::string& name, T& value) {
    object[name] = write(value);
    return *this;
  }
  void derived(const char* name, Json value) { object[name] = std::move(value); }

  Json object;  // NOLINT(bugprone-exception-escape): the library's destructor
};

struct Reader {
  template <class T>
  static void read(const Json& json, T& value) {
    if constexpr (Plain<T>) {
      json.get_to(value);
    } else if constexpr (std::is_same_v<T, Dim3>) {
      value = {json.at(0).get<std::uint64_t>(), json.at(1).get<std::uint64_t>(),
               json.at(2).get<std::uint64_t>()};
    } else if constexpr (requires { value.has_value(); }) {
      if (!json.is_null()) read(json, value.emplace());
    } else if constexpr (requires { value.begin(); }) {
      for (const Json& element : json) read(element, value.emplace_back());
    } else {
      Reader reader{json};
      fields(value, reader);
    }
  }

  template <class T>
  Reader& operator()(const std::string& name, T& value) {
    read(object.at(name), value);
    return *this;
  }
  void derived(const char* /*name*/, const Json& /*value*/) {}

  const Json& object;
};

template <class T>
std::string to_line(T value) {
  return Writer::write(value).dump(-1, ' ', false, Json::error_handler_t::replace);
}

template <class T>
T from_line(const std::string& line) {
  T value{};
  Reader::read(Json::parse(line), value);
  return value;
}

}  // namespace

std::string to_json_line(const Launch& launch) { return to_line(launch); }
std::string to_json_line(const Options& options) { return to_line(options); }
Launch launch_from_json(const std::string& line) { return from_line<Launch>(line); }
Options options_from_json(const std::string& line) { return from_line<Options>(line); }

std::string Report::json() const {
  std::string text = fmt::format("{{\"format\": {}, \"launches\": [", format);
  for (const Launch& launch : launches)
    text += (&launch == launches.data() ? "\n" : ",\n") + to_json_line(launch);
  return text + fmt::format("\n], \"host_faults\": {}}}\n", to_line(host_faults));
}

Report Report::from_json(const std::string& text) try {
  const Json json = Json::parse(text);
  if (json.at("format") != format)
    reject("expected a report of format {}, but it has {}", format, json["format"].get<int>());
  Report report;
  Reader{json}("launches", report.launches);
  if (json.contains("host_faults")) Reader{json}("host_faults", report.host_faults);
  return report;
} catch (const Json::exception& error) {
  reject("the text is not a report of the inspector: {}", error.what());
}

}  // namespace anywarp::inspect
