// A stream's commands that only move memory.

#include "base/parallel.hpp"
#include "runtime/stream_state.hpp"

namespace anywarp::runtime {
namespace {

using driver::Toward;

std::size_t length_of(const RawView& view) { return view.size() * view.width; }
driver::Location start_of(const RawView& view) { return view.buffer->at(view.offset); }

bool is_on_host(const RawView& view) {
  return view.buffer->kind == Buffer::Kind::pinned || view.buffer->kind == Buffer::Kind::mapped;
}

}  // namespace

void StreamState::copy(const RawView& source, const RawView& destination) {
  use(*source.buffer, false);
  use(*destination.buffer, true);
  const std::size_t bytes = length_of(source);
  Label label{Kind::copy, "copy"};
  if (is_on_host(source)) label = {Kind::upload, "upload", {.uploaded = bytes}, true};
  if (is_on_host(destination)) label = {Kind::download, "download", {.downloaded = bytes}, true};
  timed(label, [&] {
    update(*source.buffer, extent_of(source), Toward::device);
    issue([from = start_of(source), to = start_of(destination), bytes](driver::Queue& queue) {
      queue.copy(from, to, bytes);
    });
    update(*destination.buffer, extent_of(destination), Toward::host);
  });
}

void StreamState::zero(const RawView& destination) {
  use(*destination.buffer, true);
  timed({Kind::fill, "zero"}, [&] {
    issue([to = start_of(destination), bytes = length_of(destination)](driver::Queue& queue) {
      queue.fill(to, bytes, 0);
    });
    update(*destination.buffer, extent_of(destination), Toward::host);
  });
}

void StreamState::write(const void* host, const RawView& destination) {
  const auto* bytes = static_cast<const std::byte*>(host);
  if (recording_) {
    const RawView kept = detail::allocate_pinned(device, destination.size(), destination.width);
    copy_on_host(bytes, detail::host_address(kept), length_of(kept));
    return copy(kept, destination);
  }
  use(*destination.buffer, true);
  timed({Kind::upload, "upload", {.uploaded = length_of(destination)}}, [&] {
    staging_.write(bytes, start_of(destination), length_of(destination));
    update(*destination.buffer, extent_of(destination), Toward::host);
  });
}

void StreamState::read(const RawView& source, void* host) {
  refuse_in_graph("download");
  mirror_log_for_report();
  use(*source.buffer, false);
  timed({Kind::download, "download", {.downloaded = length_of(source)}}, [&] {
    update(*source.buffer, extent_of(source), Toward::device);
    staging_.read(start_of(source), static_cast<std::byte*>(host), length_of(source));
  });
  report();
}

}  // namespace anywarp::runtime
