// A sample sort. Each rank sorts its part, and evenly spaced samples of all parts say where to cut them.
// Equal keys are told apart by their positions, which keeps the sort stable and the new parts even.

#include "anywarp/sort.hpp"

#include "anywarp/merge.hpp"
#include "anywarp/transfer.hpp"
#include "ranks.hpp"

namespace anywarp::mpi::detail {
namespace {

namespace local = anywarp::detail;

/// A cut is off by less than one spacing in each rank, so a part by a 32nd of the mean.
constexpr std::size_t samples_per_pair_of_ranks = 64;

Columns columns_in(const Part& part) {
  Columns columns;
  for (const Field& field : part.fields) columns.push_back(part.view.field(field));
  return columns;
}

Pairs pairs_in(const std::vector<Part>& parts) {
  return {columns_in(parts[0]), parts.size() > 1 ? columns_in(parts[1]) : Columns{}};
}

Part allocate_like(Stream& stream, const Part& model, std::size_t count) {
  return {allocate(stream, count, model.view.width, model.view.dtype), model.fields};
}

struct Range {
  std::size_t begin, end;
};

class SampleSort {
 public:
  SampleSort(Stream& stream, const RanksState& ranks, Order order)
      : stream_(stream), ranks_(ranks), order_(order) {}

  std::vector<RawView> run(const std::vector<Part>& input) const {
    std::vector<Part> parts;
    for (const Part& part : input) parts.push_back(allocate_like(stream_, part, part.view.size()));
    local::sort(stream_, pairs_in(input), pairs_in(parts), {order_});
    const Starts starts = ranks_.meet(describe(input), input[0].view.size());
    if (ranks_.size > 1 && starts.back() > 0) {
      const std::vector<std::uint64_t> cuts = find_cuts(parts[0], starts);
      const std::vector<std::uint64_t> all_cuts = ranks_.gather(cuts);
      std::vector<Range> leaving;
      Starts arriving{0};
      for (int peer = 0; peer < ranks_.size; ++peer) {
        const std::uint64_t* theirs = &all_cuts[peer * cuts.size() + ranks_.rank];
        leaving.push_back({cuts[peer], cuts[peer + 1]});
        arriving.push_back(arriving.back() + theirs[1] - theirs[0]);
      }
      for (Part& part : parts) part = trade(part, leaving, arriving);
      local::sort(stream_, pairs_in(parts), pairs_in(parts), {order_});
    }
    std::vector<RawView> views;
    for (const Part& part : parts) views.push_back(part.view);
    return views;
  }

 private:
  std::string describe(const std::vector<Part>& parts) const {
    std::string call = order_ == Order::ascending ? "mpi::sorted" : "descending mpi::sorted";
    for (const Part& part : parts) call += fmt::format(" [{} bytes]", part.view.width);
    for (const Field& field : parts[0].fields) call += fmt::format(" {}", name_of(field.type));
    return call;
  }

  /// Sends a range to each rank, and gives what they sent, in their order.
  Part trade(const Part& part, const std::vector<Range>& leaving, const Starts& arriving) const {
    const std::size_t width = part.view.width;
    const auto sent = std::make_unique_for_overwrite<std::byte[]>(part.view.size() * width);
    const auto received = std::make_unique_for_overwrite<std::byte[]>(arriving.back() * width);
    read(stream_, part.view, sent.get(), part.view.size());
    std::vector<Message> sends;
    std::vector<Message> receives;
    for (int peer = 0; peer < ranks_.size; ++peer) {
      sends.push_back(
          {peer, {sent.get() + leaving[peer].begin * width, sent.get() + leaving[peer].end * width}});
      receives.push_back(
          {peer, {received.get() + arriving[peer] * width, received.get() + arriving[peer + 1] * width}});
    }
    ranks_.exchange(sends, receives);
    Part result = allocate_like(stream_, part, arriving.back());
    write(stream_, received.get(), arriving.back(), result.view);
    return result;
  }

  /// The first key of each new part but the first, and its position among the sorted parts.
  std::pair<Part, std::vector<std::int64_t>> find_splitters(const Part& keys, const Starts& starts) const {
    const std::size_t count = ranks_.size;
    const std::size_t spacing =
        std::max<std::size_t>(starts.back() / (samples_per_pair_of_ranks * count * count), 1);
    std::vector<std::int64_t> sampled;
    Starts arriving{0};
    for (std::size_t peer = 0; peer < count; ++peer) {
      for (std::size_t at = starts[peer]; at < starts[peer + 1]; at += spacing)
        sampled.push_back(static_cast<std::int64_t>(at));
      arriving.push_back(sampled.size());
    }
    const Part own{keys.view.slice(0, 0, keys.view.size(), spacing), keys.fields};
    const Array<std::int64_t> positions = upload(stream_, sampled);
    const std::vector<Part> samples{trade(own, std::vector<Range>(count, {0, own.view.size()}), arriving),
                                    part_of(positions)};
    local::sort(stream_, pairs_in(samples), pairs_in(samples), {order_});

    const Part splitters = allocate_like(stream_, keys, count - 1);
    const Array<std::int64_t> places(stream_, count - 1);
    for (std::size_t peer = 1; peer < count; ++peer) {
      const std::size_t chosen = sampled.size() * peer / count;
      local::copy(stream_, samples[0].view.at(chosen), splitters.view.at(peer - 1));
      anywarp::copy(stream_, positions.at(chosen), places.at(peer - 1));
    }
    return {splitters, download(stream_, places)};
  }

  /// Where the keys for each rank start, and then their count.
  std::vector<std::uint64_t> find_cuts(const Part& keys, const Starts& starts) const {
    const auto [splitters, places] = find_splitters(keys, starts);
    const Array<std::int64_t> bounds(stream_, {2, places.size()});
    search(stream_, Bound::lower, columns_in(keys), columns_in(splitters), bounds.at(0).raw(), {order_});
    search(stream_, Bound::upper, columns_in(keys), columns_in(splitters), bounds.at(1).raw(), {order_});
    const std::vector<std::int64_t> equal = download(stream_, bounds);
    std::vector<std::uint64_t> cuts{0};
    for (std::size_t i = 0; i < places.size(); ++i)
      cuts.push_back(std::clamp(places[i] - static_cast<std::int64_t>(starts[ranks_.rank]), equal[i],
                                equal[places.size() + i]));
    cuts.push_back(keys.view.size());
    return cuts;
  }

  Stream& stream_;
  const RanksState& ranks_;
  Order order_;
};

}  // namespace

std::vector<RawView> sort(Stream& stream, const Ranks& ranks, const std::vector<Part>& parts, Order order) {
  return ranks.state().or_end_job([&] {
    const Shape& shape = parts[0].view.shape;
    if (shape.rank() != 1)
      reject("mpi::sorted: expected keys of one axis, but their shape is {}", to_string(shape));
    return SampleSort(stream, ranks.state(), order).run(parts);
  });
}

}  // namespace anywarp::mpi::detail
