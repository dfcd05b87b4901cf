#pragma once

#include <anywarp/anywarp.hpp>
#include <anywarp/io/npy.hpp>

#include "commands.hpp"

// Between .npy files and a device.

namespace cli {

namespace aw = anywarp;

/// Calls `work(values)` with a view of the file's elements, in their own type and shape.
template <class Work>
void with_file(aw::Stream& stream, const std::string& path, Work work) {
  aw::io::NpyArray file = aw::io::read_npy(path);
  aw::visit_dtype(file.dtype, [&]<class T>(T) {
    const aw::View<T> values =
        aw::upload(stream, std::span(reinterpret_cast<const T*>(file.bytes.data()), file.shape.size()));
    file.bytes = std::vector<std::byte>();
    work(values.reshape(file.shape));
  });
}

/// Opens the device, and calls `work(stream, values)` on the command's input.
template <class Work>
void with_input(const Arguments& arguments, Work work) {
  aw::Stream stream(aw::Device::open(arguments.device));
  with_file(stream, arguments.input, [&](const auto& values) { work(stream, values); });
}

template <class T>
void save(aw::Stream& stream, const aw::View<T>& values, const std::string& path) {
  const std::vector<T> host = aw::download(stream, values);
  aw::io::write_npy(path, aw::dtype_of<T>, values.shape(), std::as_bytes(std::span(host)));
}

/// The 64-bit type of the same kind.
template <class T>
using Widened = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;

}  // namespace cli
