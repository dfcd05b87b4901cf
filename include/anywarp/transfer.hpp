#pragma once

#include <ranges>
#include <vector>

#include "anywarp/array.hpp"

// Moving elements. A device view may have any strides; the host side is in row-major order.

namespace anywarp {
namespace detail {
void write(Stream& stream, const void* host, std::size_t count, const RawView& destination);
void copy(Stream& stream, const RawView& source, const RawView& destination);
}  // namespace detail

/// Queues a copy of host elements. They may be changed or freed as soon as the call returns.
template <std::ranges::contiguous_range Host>
void upload(Stream& stream, const Host& host, const View<std::ranges::range_value_t<Host>>& destination) {
  detail::write(stream, std::ranges::data(host), std::ranges::size(host), destination.raw());
}

template <std::ranges::contiguous_range Host>
auto upload(Stream& stream, const Host& host) {
  Array<std::ranges::range_value_t<Host>> array(stream, std::ranges::size(host));
  upload(stream, host, array);
  return array;
}

/// Waits for the stream.
template <class T>
void download(Stream& stream, const View<T>& source, std::span<typename View<T>::element_type> host) {
  detail::read(stream, source.raw(), host.data(), host.size());
}

template <class T>
auto download(Stream& stream, const View<T>& source) {
  std::vector<typename View<T>::element_type> host(source.size());
  download(stream, source, host);
  return host;
}

/// Queues a copy on one device. The source broadcasts to the destination's shape.
template <class T>
void copy(Stream& stream, const View<T>& source, const View<typename View<T>::element_type>& destination) {
  detail::copy(stream, source.raw(), destination.raw());
}

/// Queues a copy from or to pinned memory. Leave that memory alone until the stream has run it.
template <class T>
void copy(Stream& stream, const HostView<T>& source, const View<T>& destination) {
  detail::copy(stream, source.raw(), destination.raw());
}

template <class T>
void copy(Stream& stream, const View<T>& source,
          const HostView<typename View<T>::element_type>& destination) {
  detail::copy(stream, source.raw(), destination.raw());
}

}  // namespace anywarp
