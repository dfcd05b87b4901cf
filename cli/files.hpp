#pragma once

#include <anywarp/anywarp.hpp>
#include <anywarp/io/npy.hpp>

#include "commands.hpp"

// Between .npy files and a device.

namespace cli {

namespace aw = anywarp;

/// Calls `work` with a zero of the type that holds a file's elements. Booleans are bytes of 0 or 1.
template <class Work>
void visit_file_dtype(aw::DType dtype, Work work) {
  aw::visit_dtype(dtype, [&]<class T>(T zero) {
    if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, aw::half>)
      work(zero);  // No file has the others.
  });
}

/// Calls `work(values)` with a span of the file's elements, in their own type.
template <class Work>
void with_elements(const aw::io::NpyArray& file, Work work) {
  visit_file_dtype(file.dtype, [&]<class T>(T) {
    work(std::span(reinterpret_cast<const T*>(file.bytes.data()), file.shape.size()));
  });
}

/// Likewise with a view of them on the device, in their shape.
template <class Work>
void with_values(aw::Stream& stream, aw::io::NpyArray file, Work work) {
  with_elements(file, [&]<class T>(std::span<const T> elements) {
    const aw::View<T> values = aw::upload(stream, elements);
    file.bytes = std::vector<std::byte>();
    work(values.reshape(file.shape));
  });
}

template <class Work>
void with_file(aw::Stream& stream, const std::string& path, Work work) {
  with_values(stream, aw::io::read_npy(path), work);
}

/// Opens the device, and calls `work(stream, values, dtype)` on the command's input. The dtype is the file's,
/// which tells booleans from bytes.
template <class Work>
void with_input(const Arguments& arguments, Work work) {
  aw::Stream stream(aw::Device::open(arguments.device));
  aw::io::NpyArray file = aw::io::read_npy(arguments.input);
  const aw::DType dtype = file.dtype;
  with_values(stream, std::move(file), [&](const auto& values) { work(stream, values, dtype); });
}

template <class T>
void save(aw::Stream& stream, const aw::View<T>& values, const std::string& path,
          aw::DType dtype = aw::dtype_of<T>) {
  const std::vector<T> host = aw::download(stream, values);
  aw::io::write_npy(path, dtype, values.shape(), std::as_bytes(std::span(host)));
}

/// The 64-bit integer of the same sign. For a half it is a float, and other floats stay.
template <class T>
using Widened = std::conditional_t<aw::Float<T>, decltype(+T{}),
                                   std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>;

}  // namespace cli
