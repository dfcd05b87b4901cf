#include "ranks.hpp"

#include <algorithm>
#include <climits>
#include <cstdlib>

namespace anywarp::mpi {
namespace detail {

RanksState::RanksState(MPI_Comm communicator, const RanksOptions& options)
    : max_message_bytes_(options.max_message_bytes) {
  MPI_Comm_dup(communicator, &communicator_);
  MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(communicator_, &rank);
  MPI_Comm_size(communicator_, &size);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(communicator_, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &local_rank);
  MPI_Comm_free(&machine);
  if (max_message_bytes_ == 0 || max_message_bytes_ > INT_MAX)
    end_job(
        fmt::format("expected max_message_bytes from 1 to {}, but it is {}", INT_MAX, max_message_bytes_));
  meet(fmt::format("start with messages of {} bytes", max_message_bytes_));
}

RanksState::~RanksState() {
  int is_finalised = 0;
  MPI_Finalized(&is_finalised);
  if (is_finalised == 0) MPI_Comm_free(&communicator_);
}

Starts RanksState::meet(std::string_view call, std::size_t count) const {
  struct Greeting {
    /// Its start, and a hash of it all.
    std::array<char, 112> call{};
    std::size_t hash = 0;
    std::size_t count = 0;
  };
  Greeting own{.hash = std::hash<std::string_view>()(call), .count = count};
  call.copy(own.call.data(), own.call.size() - 1);
  std::vector<Greeting> all(size);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, communicator_);
  Starts starts{0};
  for (int other = 0; other < size; ++other) {
    if (all[other].hash != all[0].hash) {
      if (other == rank) end_job(fmt::format("it came to {}, but rank 0 to {}", call, all[0].call.data()));
      MPI_Barrier(communicator_);  // Until that rank has said why.
    }
    starts.push_back(starts.back() + all[other].count);
  }
  return starts;
}

std::vector<std::uint64_t> RanksState::gather(std::span<const std::uint64_t> own) const {
  const auto count = static_cast<int>(own.size());
  std::vector<std::uint64_t> all(own.size() * size);
  MPI_Allgather(own.data(), count, MPI_UINT64_T, all.data(), count, MPI_UINT64_T, communicator_);
  return all;
}

void RanksState::exchange(std::span<const Message> sends, std::span<const Message> receives) const {
  std::vector<MPI_Request> requests;
  const auto post = [&](std::span<const Message> messages, auto start) {
    for (const auto& [peer, bytes] : messages) {
      for (std::size_t first = 0; first < bytes.size(); first += max_message_bytes_) {
        const auto count = static_cast<int>(std::min(max_message_bytes_, bytes.size() - first));
        start(&bytes[first], count, MPI_BYTE, peer, 0, communicator_, &requests.emplace_back());
      }
    }
  };
  post(receives, MPI_Irecv);
  post(sends, MPI_Isend);
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

void RanksState::end_job(std::string_view message) const {
  std::fflush(stdout);
  fmt::print(stderr, "anywarp: rank {} of {}: {}\n", rank, size, message);
  MPI_Abort(MPI_COMM_WORLD, 1);
  std::_Exit(1);
}

}  // namespace detail

Ranks::Ranks(MPI_Comm communicator, const RanksOptions& options)
    : state_(std::make_shared<detail::RanksState>(communicator, options)) {}

int Ranks::rank() const { return state_->rank; }
int Ranks::size() const { return state_->size; }
int Ranks::local_rank() const { return state_->local_rank; }

Device Ranks::open_device(std::string_view id, const DeviceOptions& options) const {
  return state_->or_end_job([&] {
    const char* preferred = std::getenv("ANYWARP_DEVICE");
    const std::string_view api = id == "auto" && preferred != nullptr && *preferred != '\0' ? preferred : id;
    std::vector<DeviceInfo> devices = list_devices().devices;
    std::erase_if(devices,
                  [&](const DeviceInfo& device) { return api != "auto" && name_of(device.api) != api; });
    if (devices.empty()) return Device::open(id, options);
    const DeviceInfo best = *std::ranges::min_element(devices, {}, &DeviceInfo::kind);
    std::erase_if(devices, [&](const DeviceInfo& device) {
      return device.api != best.api || device.kind != best.kind;
    });
    return Device::open(devices[local_rank() % devices.size()].id, options);
  });
}

void run(const std::function<void(const Ranks&)>& job, const RanksOptions& options) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  {
    const Ranks ranks(MPI_COMM_WORLD, options);
    ranks.state().or_end_job([&] { job(ranks); });
    ranks.state().meet("the end of the job");
  }
  MPI_Finalize();
}

}  // namespace anywarp::mpi
