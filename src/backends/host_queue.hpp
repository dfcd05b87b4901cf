#pragma once

#include "anywarp/error.hpp"
#include "driver/driver.hpp"

namespace anywarp::backends {

/// For a device whose memory is the host's, and whose work is done by the time a call returns.
class HostQueue : public driver::Queue {
 public:
  void copy(driver::Location source, driver::Location destination, std::size_t bytes) override;
  void fill(driver::Location destination, std::size_t bytes, u32 word) override;
  std::shared_ptr<driver::Marker> record(bool timed) override;
  void wait_for(const std::shared_ptr<driver::Marker>& /*marker*/) override {}
  void report_fault() const override;
  void* native() const override { return nullptr; }

 protected:
  /// For `report_fault`, of the queue or of a later marker.
  void fail_later(const Error& error);

 private:
  struct Failure;
  struct Marker;

  std::shared_ptr<Failure> failure_;
};

}  // namespace anywarp::backends
