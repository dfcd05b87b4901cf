#pragma once

#include <fmt/format.h>

#include <optional>

#include "anywarp/error.hpp"
#include "anywarp/mpi.hpp"

namespace anywarp::mpi::detail {

/// Where each rank's part starts in the whole, and then the size of that.
using Starts = std::vector<std::size_t>;

struct Message {
  int peer;
  std::span<std::byte> bytes;
};

/// What halos travel through. Pinned memory is slow to get, so it is kept.
struct Passage {
  Stream stream;
  RawView outgoing{};
  RawView incoming{};
};

class RanksState {
 public:
  RanksState(MPI_Comm communicator, const RanksOptions& options);
  RanksState(const RanksState&) = delete;
  RanksState& operator=(const RanksState&) = delete;
  ~RanksState();

  /// Comes before a call's other messages. It ends the job unless all ranks describe their call alike.
  Starts meet(std::string_view call, std::size_t count = 0) const;
  /// Each rank's words, one rank after another.
  std::vector<std::uint64_t> gather(std::span<const std::uint64_t> own) const;
  /// Between two ranks, messages pair up in their order. Returns when all have arrived.
  void exchange(std::span<const Message> sends, std::span<const Message> receives) const;

  [[noreturn]] void end_job(std::string_view message) const;

  template <class Work>
  auto or_end_job(Work work) const {
    try {
      return work();
    } catch (const std::exception& error) {
      end_job(error.what());
    } catch (...) {
      end_job("an exception that is no std::exception");
    }
  }

  int rank = 0;
  int size = 1;
  int local_rank = 0;
  std::optional<Passage> passage;

 private:
  MPI_Comm communicator_ = MPI_COMM_NULL;
  std::size_t max_message_bytes_;
};

template <class... T>
[[noreturn]] void reject(fmt::format_string<T...> format, T&&... values) {
  throw Error(ErrorCode::invalid_argument, fmt::format(format, std::forward<T>(values)...));
}

}  // namespace anywarp::mpi::detail
