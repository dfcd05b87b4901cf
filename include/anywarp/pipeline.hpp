#pragma once

#include <functional>
#include <ranges>

#include "anywarp/reduce.hpp"
#include "anywarp/transfer.hpp"
#include "anywarp/transform.hpp"

namespace anywarp {

struct PipelineOptions {
  /// Of one chunk of the widest array.
  std::size_t chunk_bytes = 32 << 20;
  /// Chunks under way at once, from 1 to 16. Three let one arrive and one leave while one is worked on.
  unsigned streams = 3;
};

namespace detail {

/// An array on the host, with its element type erased.
struct HostColumn {
  std::byte* data;
  std::size_t count;
  std::size_t width;
  DType dtype;
  bool is_output;
  /// Null for pageable memory.
  const RawView* pinned;
};

template <std::ranges::contiguous_range Host>
HostColumn host_column(const Host& host, bool is_output) {
  using T = std::ranges::range_value_t<Host>;
  HostColumn column{reinterpret_cast<std::byte*>(const_cast<T*>(std::ranges::data(host))),
                    static_cast<std::size_t>(std::ranges::size(host)),
                    sizeof(T),
                    fields_of<T>().front().type,
                    is_output,
                    nullptr};
  if constexpr (std::derived_from<Host, HostView<T>>) column.pinned = &host.raw();
  return column;
}

class PipelineState;

}  // namespace detail

/// Takes arrays on the host through a device in chunks, on several streams, so that transfers overlap each
/// other and the work, and the arrays may be larger than the device's memory. An array is any contiguous
/// range. A `HostArray` goes straight over the link, and any other through pinned buffers that the pipeline
/// keeps.
///
/// Its calls return when all is done. It takes one call at a time, and refuses another meanwhile.
class Pipeline {
 public:
  explicit Pipeline(const Device& device, const PipelineOptions& options = {});
  Pipeline(Pipeline&&) noexcept = default;
  Pipeline& operator=(Pipeline&&) noexcept = default;
  ~Pipeline() = default;

  /// `for_each_chunk(std::tie(inputs...), std::tie(outputs...), work)` calls `work(stream, first, views...)`
  /// for each chunk in turn, with the position of its first element and a view of it in each array. `work`
  /// queues on `stream` what writes the outputs' views. All arrays are equally long, and an output may be the
  /// very same memory as an input.
  template <class... Inputs, class... Outputs, class ChunkWork>
  void for_each_chunk(std::tuple<Inputs&...> inputs, std::tuple<Outputs&...> outputs, ChunkWork work) {
    static_assert((std::ranges::output_range<Outputs&, std::ranges::range_value_t<Outputs>> && ...),
                  "an output must be writable");
    std::vector<detail::HostColumn> columns;
    std::apply([&](const auto&... host) { (columns.push_back(detail::host_column(host, false)), ...); },
               inputs);
    std::apply([&](const auto&... host) { (columns.push_back(detail::host_column(host, true)), ...); },
               outputs);
    run(columns, [&](Stream& stream, std::size_t first, const detail::Columns& chunks) {
      auto next = chunks.begin();
      const std::tuple<View<const std::ranges::range_value_t<Inputs>>...,
                       View<std::ranges::range_value_t<Outputs>>...>
          views{View<const std::ranges::range_value_t<Inputs>>(*next++)...,
                View<std::ranges::range_value_t<Outputs>>(*next++)...};
      std::apply([&](const auto&... view) { work(stream, first, view...); }, views);
    });
  }

  /// `transform(inputs..., output, function)`, as `anywarp::transform`.
  template <class... Arguments>
    requires(sizeof...(Arguments) >= 2)
  void transform(Arguments&&... arguments) {
    constexpr std::size_t inputs = sizeof...(Arguments) - 2;
    const auto all = std::tie(arguments...);
    [&]<std::size_t... Input>(std::index_sequence<Input...>) {
      for_each_chunk(std::tie(std::get<Input>(all)...), std::tie(std::get<inputs>(all)),
                     [&](Stream& stream, std::size_t /*first*/, const auto&... views) {
                       anywarp::transform(stream, views..., std::get<inputs + 1>(all));
                     });
    }(std::make_index_sequence<inputs>());
  }

  /// As `anywarp::reduce`, with the identity after a lambda. The grouping of floats depends on `chunk_bytes`
  /// too.
  template <class Total = void, std::ranges::contiguous_range Host, class Operator, class... Identity>
    requires(sizeof...(Identity) <= 1)
  auto reduce(const Host& input, Operator op, const Identity&... identity) {
    using Element = std::ranges::range_value_t<Host>;
    using T = detail::or_default<Total, detail::total_of<Operator, Element>>;
    using Partial =
        std::conditional_t<Float<T> && sizeof(T) < sizeof(float) && BuiltinOperator<Operator>, float, T>;
    const std::size_t length = chunk_length(sizeof(Element));
    const std::size_t chunks = (std::ranges::size(input) + length - 1) / length;
    const View<Partial> totals(detail::allocate_for<Partial>(first_stream(), chunks));  // It may hold tuples.
    for_each_chunk(
        std::tie(input), std::tuple<>(), [&](Stream& stream, std::size_t first, const auto& chunk) {
          copy(stream, anywarp::reduce<Partial>(stream, chunk, op, identity...), totals.at(first / length));
        });
    return static_cast<T>(
        anywarp::reduce<Partial>(first_stream(), totals, op, identity...).read(first_stream()));
  }

 private:
  using RawWork = std::function<void(Stream&, std::size_t, const detail::Columns&)>;

  detail::PipelineState& state() const;
  Stream& first_stream() const;
  std::size_t chunk_length(std::size_t widest) const;
  void run(const std::vector<detail::HostColumn>& columns, const RawWork& work);

  std::shared_ptr<detail::PipelineState> state_;
};

}  // namespace anywarp
