// Halos go through pinned memory on a second stream. That one touches only copies, so the caller's stream has
// the slab to itself.

#include "anywarp/transfer.hpp"
#include "ranks.hpp"

namespace anywarp::mpi::detail {
namespace {

namespace local = anywarp::detail;

/// Pinned memory for the elements of `model`, in `kept`, which grows if it must.
RawView pinned_for(const Device& device, const RawView& model, RawView& kept) {
  const std::size_t bytes = model.size() * model.width;
  if (kept.size() < bytes || !kept.buffer) kept = allocate_pinned(device, std::max<std::size_t>(bytes, 1), 1);
  return dense_view(kept.buffer, model.size(), model.width, model.dtype);
}

class HaloExchange {
 public:
  HaloExchange(Stream& stream, RanksState& ranks, const RawView& slab, const HaloOptions& options)
      : stream_(stream),
        ranks_(ranks),
        slab_(slab),
        width_(options.width),
        periodic_(options.periodic),
        own_(slab.shape[0] - 2 * width_) {}

  void run(const std::function<void()>& meanwhile) {
    const std::size_t edge = std::min(width_, own_);
    const RawView edges = planes(2 * edge);
    const RawView halos = planes(2 * width_);
    copy_planes(slab_, width_, edges, 0, edge);
    copy_planes(slab_, width_ + own_ - edge, edges, edge, edge);
    const Event copied = stream_.record();
    meanwhile();

    if (!ranks_.passage || ranks_.passage->stream.device() != stream_.device())
      ranks_.passage = Passage{Stream(stream_.device())};
    Stream& side = ranks_.passage->stream;
    side.wait(copied);
    const RawView outgoing = pinned_for(side.device(), edges, ranks_.passage->outgoing);
    local::copy(side, edges, outgoing);
    side.sync();
    const RawView incoming = pinned_for(side.device(), halos, ranks_.passage->incoming);
    const RawView plane = halos.at(0);
    const Starts starts =
        ranks_.meet(fmt::format("mpi::exchange_halos of {} {}planes of {} x {} bytes", width_,
                                periodic_ ? "periodic " : "", to_string(plane.shape), plane.width),
                    own_);
    if (starts.back() == 0) return;
    trade(starts, plane.size() * plane.width, host_address(outgoing), host_address(incoming));
    local::copy(side, incoming, halos);
    stream_.wait(side.record());

    const std::size_t before = periodic_ ? width_ : std::min(width_, starts[ranks_.rank]);
    const std::size_t after = periodic_ ? width_ : std::min(width_, starts.back() - starts[ranks_.rank + 1]);
    copy_planes(halos, width_ - before, slab_, width_ - before, before);
    copy_planes(halos, width_, slab_, width_ + own_, after);
  }

 private:
  RawView planes(std::size_t count) const {
    std::vector<std::size_t> extents(slab_.shape.begin(), slab_.shape.end());
    extents[0] = count;
    return allocate(stream_, Shape(extents), slab_.width, slab_.dtype);
  }

  void copy_planes(const RawView& from, std::size_t first, const RawView& to, std::size_t place,
                   std::size_t count) const {
    local::copy(stream_, from.slice(0, first, first + count), to.slice(0, place, place + count));
  }

  /// A message for each plane of each rank's halos. Its owner has it in one of its two edges.
  void trade(const Starts& starts, std::size_t plane_bytes, std::byte* edges, std::byte* halos) const {
    const auto total = static_cast<std::int64_t>(starts.back());
    std::vector<Message> sends;
    std::vector<Message> receives;
    for (int receiver = 0; receiver < ranks_.size; ++receiver) {
      for (std::size_t slot = 0; slot < 2 * width_; ++slot) {
        const auto wanted =
            static_cast<std::int64_t>(starts[receiver + (slot < width_ ? 0 : 1)] + slot - width_);
        if (!periodic_ && (wanted < 0 || wanted >= total)) continue;
        const std::size_t plane = (wanted % total + total) % total;
        const auto owner = static_cast<int>(std::ranges::upper_bound(starts, plane) - starts.begin() - 1);
        if (receiver == ranks_.rank) receives.push_back({owner, {halos + slot * plane_bytes, plane_bytes}});
        if (owner != ranks_.rank) continue;
        const std::size_t at = plane - starts[owner];
        sends.push_back(
            {receiver, {edges + (at < width_ ? at : at + 2 * width_ - own_) * plane_bytes, plane_bytes}});
      }
    }
    ranks_.exchange(sends, receives);
  }

  Stream& stream_;
  RanksState& ranks_;
  const RawView& slab_;
  std::size_t width_;
  bool periodic_;
  std::size_t own_;
};

}  // namespace

void exchange_halos(Stream& stream, const Ranks& ranks, const RawView& slab, const HaloOptions& options,
                    const std::function<void()>& meanwhile) {
  ranks.state().or_end_job([&] {
    if (options.width == 0 || slab.shape.rank() == 0 || slab.shape[0] / 2 < options.width)
      reject(
          "mpi::exchange_halos: expected a width of at least 1, and a first axis that holds two halos, but "
          "the width is {} and the shape {}",
          options.width, to_string(slab.shape));
    HaloExchange(stream, ranks.state(), slab, options).run(meanwhile);
  });
}

}  // namespace anywarp::mpi::detail
