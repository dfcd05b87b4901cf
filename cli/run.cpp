#include <fmt/core.h>

#include <anywarp/model.hpp>
#include <anywarp/profile.hpp>

#include "files.hpp"

namespace cli {
namespace {

namespace np = aw::np;

/// An .npy file has no bfloat16 or FP8, so floats stand for those.
bool is_in_files(aw::NumberType type) { return type.part <= aw::DType::f16; }

aw::NamedTensors read_inputs(aw::Stream& stream, const aw::Model& model, const Arguments& arguments) {
  aw::NamedTensors inputs;
  for (const std::string& given : arguments.named_inputs) {
    // A name may itself hold the sign, so the model's names are tried first.
    const auto starts = [&](const aw::ModelPort& port) { return given.starts_with(port.name + "="); };
    const auto port = std::ranges::find_if(model.inputs(), starts);
    const bool is_known = port != model.inputs().end();
    const std::size_t sign = is_known ? port->name.size() : given.find('=');
    if (sign == std::string::npos)
      throw std::runtime_error(fmt::format("expected NAME=FILE after --input, but got '{}'", given));
    const aw::io::NpyArray file = aw::io::read_npy(given.substr(sign + 1), {.complex = true});
    aw::Tensor x = np::upload_raw(stream, file.bytes.data(), file.shape, {file.dtype, file.is_complex});
    if (is_known && x.type() == aw::DType::f32 && !is_in_files(port->type.value()))
      x = np::astype(x, port->type.value());
    if (!inputs.emplace(given.substr(0, sign), x).second)
      throw std::runtime_error(fmt::format("the input '{}' is given twice", given.substr(0, sign)));
  }
  return inputs;
}

/// A name with all but letters, digits and a few signs escaped as in a URL. No two give the same.
std::string escaped_name(const std::string& name) {
  std::string text;
  for (const unsigned char c : name) {
    const bool is_plain =
        (c < 128 && std::isalnum(c) != 0) || c == '_' || (!text.empty() && (c == '.' || c == '-'));
    text += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return text;
}

std::string file_name_for(const std::string& name, std::size_t number) {
  constexpr std::size_t longest = 200;
  const std::string stem = escaped_name(name);
  const bool fits = !stem.empty() && stem.size() <= longest;
  return fits ? stem + ".npy" : fmt::format("{}~{}.npy", stem.substr(0, longest), number);
}

void save_tensor(const aw::Tensor& x, const std::filesystem::path& path) {
  const aw::NumberType type = is_in_files(x.type()) ? x.type() : aw::DType::f32;
  std::vector<std::byte> bytes(x.size() * type.bytes());
  x.download(type, bytes.data());
  aw::io::write_npy(path, type.part, x.shape(), bytes, {type.is_complex});
}

std::string error_of(const aw::Tensor& x, const aw::Tensor& reference) {
  if (x.shape() != reference.shape()) return "has the shape " + to_string(x.shape());
  if (x.size() == 0) return "is empty";
  const aw::NumberType wide = result_type(x.type().is_inexact() ? x.type() : aw::DType::f32, aw::DType::f32);
  const aw::Tensor expected = np::astype(reference, wide);
  const aw::Tensor agrees = (x == reference) | (np::isnan(x) & np::isnan(reference));
  const aw::Tensor error = np::where(agrees, 0, np::abs(np::astype(x, wide) - expected));
  const aw::Tensor size = np::where(np::isfinite(expected), np::abs(expected), 0);
  const double squares = np::sum(np::square(error)).item();
  return fmt::format("{:<13.3g}  {:.3g}", np::max(error).item(),
                     squares == 0 ? 0 : std::sqrt(squares / np::sum(np::square(size)).item()));
}

void check_precisions(aw::Stream& stream, const Arguments& arguments, const aw::NamedTensors& inputs) {
  using enum aw::Precision;
  const auto outputs_in = [&](aw::Precision precision) {
    return aw::Model(stream, arguments.input, {precision})(stream, inputs);
  };
  const aw::NamedTensors reference = outputs_in(own);
  std::size_t width = std::string_view("output").size();
  for (const auto& each : reference) width = std::max(width, escaped_name(each.first).size());
  fmt::print("\nprecision  {:<{}}  largest error  relative RMS error\n", "output", width);
  for (const aw::Precision precision : {f16, bf16, fp8, int8}) {
    for (const auto& [name, x] : outputs_in(precision))
      fmt::print("{:<9}  {:<{}}  {}\n", name_of(precision), escaped_name(name), width,
                 error_of(x, reference.at(name)));
  }
}

}  // namespace

void run_model(const Arguments& arguments) {
  for (const std::string& path : {arguments.trace_file, arguments.html_file}) require_writable(path);
  aw::Stream stream(aw::Device::open(arguments.device));
  aw::NamedTensors inputs;
  {
    const aw::Precision precision =
        aw::precision_named(arguments.precision.empty() ? "own" : arguments.precision);
    const aw::Model model(stream, arguments.input, {precision});
    inputs = read_inputs(stream, model, arguments);
    const aw::NamedTensors outputs = model(stream, inputs);
    stream.sync();
    const std::filesystem::path folder = arguments.output;
    std::error_code error;
    if (!folder.empty()) create_directories(folder, error);
    if (error)
      throw std::runtime_error(
          fmt::format("{}: cannot make the folder: {}", arguments.output, error.message()));
    for (std::size_t number = 0; number < model.outputs().size(); ++number) {
      const std::string& name = model.outputs()[number].name;
      const aw::Tensor& x = outputs.at(name);
      const std::filesystem::path path = folder / file_name_for(name, number);
      if (!folder.empty()) save_tensor(x, path);
      fmt::print("{}: {} {}\n", folder.empty() ? escaped_name(name) : path.string(), name_of(x.type()),
                 to_string(x.shape()));
    }
    if (arguments.profiles) {
      const aw::Profiler profiler;
      model(stream, inputs);
      show_profile(profiler.report(), arguments, !arguments.no_probe);
    }
  }
  if (arguments.checks) check_precisions(stream, arguments, inputs);
}

}  // namespace cli
