#pragma once

#include "backends/cuda/api.hpp"
#include "driver/driver.hpp"

namespace anywarp::backends::cuda {

class Kernel : public driver::Kernel {
 public:
  Kernel(Handle context, const driver::KernelSource& source, const std::string& binary);

  std::shared_ptr<void> module;
  Handle function = nullptr;
  Dim3 block;
  unsigned dynamic_shared_bytes = 0;
  bool starts_early = false;
};

class Queue : public driver::Queue {
 public:
  /// On a new stream.
  explicit Queue(Handle context);
  /// On the caller's.
  Queue(Handle context, Handle stream) : context_(context), stream_(stream) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() override;

  void launch(const driver::Kernel& kernel, Dim3 blocks,
              std::span<const driver::Argument> arguments) override;
  void copy(driver::Location source, driver::Location destination, std::size_t bytes) override;
  void fill(driver::Location destination, std::size_t bytes, u32 word) override;
  std::unique_ptr<driver::Graph> capture(const std::function<void(driver::Queue&)>& issue) override;
  void replay(const driver::Graph& graph) override;
  std::shared_ptr<driver::Marker> record(bool timed) override;
  void wait_for(const std::shared_ptr<driver::Marker>& marker) override;
  void finish() noexcept override;
  void* native() const override { return stream_; }

 private:
  Handle context_;
  Handle stream_ = nullptr;
  bool owned_ = false;
  // Kept between launches, to spare allocations.
  std::vector<u64> values_;
  std::vector<void*> pointers_;
};

}  // namespace anywarp::backends::cuda
