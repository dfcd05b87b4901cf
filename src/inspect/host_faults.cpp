#include "inspect/host_faults.hpp"

#include <algorithm>
#include <fstream>
#include <map>
#include <regex>
#include <sstream>

#include "base/fail.hpp"
#include "base/process.hpp"
#include "sim/code/module.hpp"

namespace anywarp::inspect {
namespace {

/// Of the calls at these addresses and those inlined there, the innermost that lies in the user's own files.
SourceLine line_of_calls(const std::string& addresses, const std::filesystem::path& program) {
  SourceLine best{"<unknown>"};
  const auto addr2line = find_program("addr2line");
  if (!addr2line) warn("addr2line, of binutils, was not found, so a fault on the host has no line");
  if (!addr2line || addresses.empty()) return best;
  std::vector<std::string> command{*addr2line, "--inlines", "--exe", program};
  std::istringstream words(addresses);
  for (std::string address; words >> address;) command.push_back(address);
  const std::filesystem::path log = program.parent_path() / "lines.txt";
  run_process(command, {.log = log});

  const std::regex place(R"((.+):([1-9]\d{0,8})( \(discriminator \d+\))?)");
  int best_interest = -1;
  std::ifstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    std::smatch parts;
    if (!std::regex_match(line, parts, place)) continue;
    const int interest = sim::interest_of(parts.str(1));
    if (interest <= best_interest) continue;
    best_interest = interest;
    best = {std::filesystem::path(parts.str(1)).lexically_normal(),
            static_cast<unsigned>(std::stoul(parts.str(2)))};
  }
  return best;
}

}  // namespace

std::vector<Fault> read_host_faults(const sim::Exchange& exchange, const std::filesystem::path& program) {
  std::vector<Fault> faults;
  std::map<std::string, SourceLine> lines;
  std::ifstream file(exchange.host_faults());
  for (std::string kind, addresses, message; std::getline(file, kind, '\t') &&
                                             std::getline(file, addresses, '\t') &&
                                             std::getline(file, message);) {
    if (!lines.contains(addresses)) lines[addresses] = line_of_calls(addresses, program);
    const SourceLine& where = lines[addresses];
    const auto known = std::ranges::find_if(
        faults, [&](const Fault& fault) { return fault.kind == kind && fault.where == where; });
    if (known != faults.end()) {
      ++known->count;
    } else {
      faults.push_back({kind, where, std::nullopt, {0, 0, 0}, {0, 0, 0}, 1, message});
    }
  }
  return faults;
}

}  // namespace anywarp::inspect
