// Instructions are taken from the last to the first. So when one's turn comes, all the places are known at
// which groups want its results. It is either computed at each of those, or stored by one group and loaded by
// the rest.

#include "tensor/fusion/dataflow.hpp"
#include "tensor/fusion/group.hpp"
#include "tensor/fusion/hazards.hpp"

namespace anywarp::tensor {
namespace {

/// How large a group may grow, for the sake of its compiler and of the 1 KiB of arguments that any device
/// takes.
struct Budget {
  std::size_t terms;
  /// Of 8 bytes.
  std::size_t argument_words;
  i64 cost;
};
/// Past the first, a group takes no more results to store, so that it has room to finish the expressions it
/// has.
constexpr Budget budget_for_joining{120, 72, 700};
constexpr Budget budget_for_inlining{220, 108, 1500};
constexpr unsigned most_totals = 6;
/// The groups that an instruction may be put off past. Meanwhile it keeps its operands' memory.
constexpr u32 longest_delay = 2;

/// A term that stands for an instruction's result. It is a load, unless the instruction replaces it.
struct Request {
  u32 group;
  u32 term;
  /// Over the group's box, the row-major position among the results.
  Affine index;
  /// Whether it is needed only once for each row, after all of the row's elements.
  bool per_row;
};

/// An instruction's inputs over a group's box.
struct Placement {
  std::array<Affine, 3> at{};
  /// Among the producer's results, where there is one and that is affine.
  std::array<std::optional<Affine>, 3> index{};
};

struct OpenGroup : Group {
  /// Each term that is a load for good, and no request.
  std::vector<u32> loads{};
  std::vector<std::array<i64, max_axes>> stride_patterns{};
  std::size_t argument_words = 0;
  i64 cost = 0;
  unsigned totals = 0;
  bool scatters = false;

  bool fits(const Budget& budget) const {
    return terms.size() < budget.terms && argument_words < budget.argument_words && cost < budget.cost;
  }

  void count_access(const Affine& at) {
    argument_words += 2;
    if (at.axes() == 0 || std::ranges::find(stride_patterns, at.strides) != stride_patterns.end()) return;
    stride_patterns.push_back(at.strides);
    argument_words += std::popcount(at.axes());
  }

  u32 add(const Term& term) {
    if (term.op() == Opcode::number) {
      argument_words += term.operation.type.parts();
    } else if (term.reads_memory() || term.op() == Opcode::position) {
      count_access(term.at);
    }
    terms.push_back(term);
    return static_cast<u32>(terms.size() - 1);
  }
};

class Partition {
 public:
  Partition(const Program& program, const Capabilities& device)
      : program_(program),
        on_cores_(device.serial_warps),
        most_stored_bytes_(std::min(device.max_allocation, device.memory / 4)),
        flows_(find_dataflow(program)),
        requests_(flows_.size()),
        hazards_(program),
        visited_(flows_.size()) {
    for (u32 id = static_cast<u32>(flows_.size()); id-- > 0;) take(id);
  }

  std::vector<Group> groups() {
    return {std::make_move_iterator(groups_.rbegin()), std::make_move_iterator(groups_.rend())};
  }

 private:
  const Instruction& instruction(u32 id) const { return program_.instructions[id]; }

  void take(u32 id) {
    const Instruction& own = instruction(id);
    const bool is_read_later = hazards_.is_read_later(own.output.index, Footprint::of_output(own));
    if (!is_read_later && (requests_[id].empty() || inline_everywhere(id))) return;
    if (!join_a_consumer(id, is_read_later) && !join_a_sibling(id)) start_group(id);
  }

  // What is worth doing.

  /// Whether a kernel can keep a row on the chip between its total and that total's consumers, and still has
  /// enough rows to fill the device. A block passes along a short row in less time than a launch takes.
  bool rows_stay_on_chip(const Box& box, AxisSet folded) const {
    constexpr i64 longest_row = 1 << 16;
    constexpr i64 short_row = 1 << 12;
    const i64 length = box.only(folded).size();
    const i64 rows = box.size() / length;
    if (box.size() <= (on_cores_ ? 1 << 15 : 1 << 14)) return true;
    const bool is_trailing = folded + (folded & -folded) == box.axes() + 1;
    return is_trailing && length <= longest_row && (length <= short_row || rows >= (on_cores_ ? 4 : 64));
  }

  /// How often a request's term is computed.
  double evaluations_of(const Request& request) const {
    const OpenGroup& group = groups_[request.group];
    const AxisSet varies = request.index.axes();
    if (group.folded != 0 && (varies & group.folded) == 0)
      return static_cast<double>(group.box.only(~group.folded).size());
    const auto points = static_cast<double>(group.box.size());
    // A thread takes all of a short last axis of the results.
    const AxisSet last_kept = std::bit_floor(group.box.axes() & ~group.folded);
    if (const i64 extent = group.box.only(last_kept).size();
        extent <= short_axis && (varies & last_kept) == 0)
      return points / static_cast<double>(extent);
    if (group.box.rank == 0 || contains(varies, group.box.rank - 1)) return points;
    // Neighbours along the last axis share it.
    return points /
           static_cast<double>(std::min<i64>(group.box.extents[group.box.rank - 1], on_cores_ ? 1024 : 4));
  }

  /// Whether the request is for one value in each row of a group that could compute that row's totals too.
  bool could_follow_total_in(const Request& request) const {
    const OpenGroup& group = groups_[request.group];
    const AxisSet constant = group.box.axes() & ~request.index.axes();
    return constant != 0 && (group.folded == 0 || group.folded == constant) &&
           rows_stay_on_chip(group.box, constant);
  }

  /// Times are compared as the bytes that memory would move meanwhile.
  bool recomputing_pays(u32 id) const {
    constexpr i64 most_duplicated_cost = 64;
    constexpr i64 most_free_cost = 12;
    const double operations_per_byte = on_cores_ ? 5 : 10;
    const double launch = on_cores_ ? 2e4 : 6e6;
    const Flow& flow = flows_[id];
    const auto& requests = requests_[id];
    if (program_.slots[instruction(id).output.index].bytes > most_stored_bytes_) return true;
    // A compiler can tell where such an index counts up with the lanes, and cannot if it is loaded.
    if (flow.bytes_read == 0 && flow.cost <= most_free_cost && instruction(id).output.type.is_integer())
      return true;
    if (flow.follows_total && requests.size() == 1 && could_follow_total_in(requests[0])) return true;

    const auto size = static_cast<double>(instruction(id).box.size());
    double extra_evaluations = -size;
    std::size_t groups = 0;
    for (auto request = requests.begin(); request != requests.end(); ++request) {
      extra_evaluations += evaluations_of(*request);
      groups +=
          std::ranges::find(requests.begin(), request, request->group, &Request::group) == request ? 1 : 0;
    }
    if (extra_evaluations <= 0 && groups == 1) return true;
    const bool repeats_in_a_group = requests.size() > groups && !flow.expands;
    if (repeats_in_a_group && static_cast<i64>(requests.size()) * flow.cost > most_duplicated_cost)
      return false;
    const double recomputing =
        std::max(extra_evaluations, 0.0) * static_cast<double>(flow.cost) / operations_per_byte +
        static_cast<double>(groups - 1) * static_cast<double>(flow.bytes_read);
    const double storing = size * static_cast<double>(instruction(id).output.type.bytes() * (1 + groups));
    return recomputing <= storing + (flow.follows_total ? 0 : launch);
  }

  bool may_delay_until(u32 id, u32 group) const {
    constexpr i64 negligible_bytes = 1 << 12;
    return groups_.size() - 1 - group <= longest_delay || flows_[id].bytes_read <= negligible_bytes ||
           (flows_[id].expands && is_elementwise(instruction(id).op()));
  }

  /// Whether a write stands in the way of inlining all of an instruction's cone into a group. It is then
  /// better to store this one result than the many at which the cone would be cut.
  bool cone_is_overwritten(u32 id, u32 group) {
    if ((flows_[id].slots_read & hazards_.slots_written()) == 0) return false;
    ++visit_;
    unsigned steps_left = 64;
    return reads_overwritten(id, group, is_elementwise(instruction(id).op()), steps_left);
  }

  bool reads_overwritten(u32 id, u32 group, bool pointwise, unsigned& steps_left) {
    if (std::exchange(visited_[id], visit_) == visit_ || steps_left == 0) return false;
    --steps_left;
    const Instruction& own = instruction(id);
    for (std::size_t input = 0; input < own.inputs.size(); ++input) {
      if (!own.reads_memory(input)) continue;
      const u32 slot = own.inputs[input].index;
      const Footprint read = Footprint::of_input(own, input);
      const auto same_thread = [&](const auto& write) {
        return pointwise && write.footprint.coincides(read);
      };
      if (hazards_.is_overwritten(slot, read, group, same_thread)) return true;
      const Link& link = flows_[id].links[input];
      const bool is_in_cone = link.producer != none && is_elementwise(instruction(link.producer).op()) &&
                              !flows_[link.producer].is_stored &&
                              (link.is_pointwise || flows_[link.producer].expands);
      if (is_in_cone && reads_overwritten(link.producer, group, pointwise && link.is_pointwise, steps_left))
        return true;
    }
    return false;
  }

  // What is allowed.

  /// `point` gives, over `box`, the row-major position in the instruction's own box.
  std::optional<Placement> place(u32 id, u32 group, const Box& box, const Affine& point) const {
    const Instruction& own = instruction(id);
    const bool is_identity = box == own.box && point == Affine::dense(box);
    const auto through = [&](const Affine& at) {
      return is_identity ? at : compose(box, point, own.box, at);
    };
    Placement placement;
    for (std::size_t input = 0; input < own.inputs.size(); ++input) {
      const Input& read = own.inputs[input];
      if (read.source == Input::Source::absent || read.source == Input::Source::number) continue;
      const std::optional<Affine> at = through(read.at);
      if (!at) return std::nullopt;
      placement.at[input] = *at;
      if (read.source != Input::Source::memory) continue;
      const Footprint footprint = Footprint::of_input(own, input);
      const auto same_thread = [&](const Hazards::Access& write) {
        return write.at_in_group == *at && !write.footprint.is_indexed && !footprint.is_indexed &&
               write.footprint.type.bytes() == read.type.bytes();
      };
      if (hazards_.is_overwritten(read.index, footprint, group, same_thread)) return std::nullopt;
      if (const Link& link = flows_[id].links[input]; link.producer != none)
        placement.index[input] = through(link.index);
    }
    return placement;
  }

  bool inline_everywhere(u32 id) {
    const Instruction& own = instruction(id);
    if (!is_elementwise(own.op()) || !recomputing_pays(id)) return false;
    std::vector<Placement> placements;
    for (const Request& request : requests_[id]) {
      const OpenGroup& group = groups_[request.group];
      const bool is_accepted =
          group.is_loop() || (own.op() != Opcode::gather && own.op() != Opcode::locate_checked);
      const std::size_t copies = std::ranges::count(requests_[id], request.group, &Request::group);
      const Budget left{
          budget_for_inlining.terms - std::min(budget_for_inlining.terms, 2 * copies),
          budget_for_inlining.argument_words - std::min(budget_for_inlining.argument_words, 3 * copies),
          budget_for_inlining.cost};
      if (!is_accepted || !group.fits(left) || !may_delay_until(id, request.group) ||
          cone_is_overwritten(id, request.group))
        return false;
      const std::optional<Placement> placement = place(id, request.group, group.box, request.index);
      if (!placement) return false;
      placements.push_back(*placement);
    }
    for (std::size_t i = 0; i < placements.size(); ++i) {
      const Request& request = requests_[id][i];
      replace(request, make_term(id, request.group, placements[i], request.per_row));
    }
    return true;
  }

  /// Of the groups that ask for it, the first to run.
  u32 first_consumer(u32 id) const {
    return requests_[id].empty() ? none : std::ranges::max(requests_[id], {}, &Request::group).group;
  }

  bool join_a_consumer(u32 id, bool is_read_later) {
    const u32 group = first_consumer(id);
    if (group == none || std::ranges::count(requests_[id], group, &Request::group) != 1) return false;
    const Request request = *std::ranges::find(requests_[id], group, &Request::group);
    return join(id, group, request.index, &request, is_read_later || requests_[id].size() > 1);
  }

  /// Independent results of one shape are computed together, so that they share their operands and a launch.
  bool join_a_sibling(u32 id) {
    const Instruction& own = instruction(id);
    const Box results = own.result_box();
    const u32 consumer = first_consumer(id);
    for (u32 number = static_cast<u32>(groups_.size()); number-- > 0;) {
      if (number == consumer || groups_.size() - 1 - number > longest_delay) break;
      const OpenGroup& group = groups_[number];
      std::optional<Affine> index;
      if (group.box.only(~group.folded) == results) {
        index = Affine::dense(group.box, 1, ~group.folded);
      } else if (group.box == own.box) {
        index = Affine::dense(group.box, 1, ~own.folded);
      }
      if (index && join(id, number, *index, nullptr, true)) return true;
    }
    return false;
  }

  /// Computes an instruction in a group, where `index` gives the position among its results. It changes
  /// nothing unless that computes each of them exactly once.
  bool join(u32 id, u32 number, const Affine& index, const Request* request, bool stores) {
    const Instruction& own = instruction(id);
    OpenGroup& group = groups_[number];
    const bool is_fold = is_total(own.op());
    const bool may_join = is_fold ? group.totals < most_totals && !group.scatters
                                  : is_elementwise(own.op()) || (is_scatter(own.op()) && group.folded == 0);
    if (!may_join || !group.is_loop() || !group.fits(budget_for_joining) || !may_delay_until(id, number) ||
        !enumerates(group.box, index, own.result_box().size()))
      return false;

    // It is computed once for each row, if it is constant along some axes. Those are then the folded ones.
    Box box = group.box;
    const AxisSet constant = box.axes() & ~index.axes();
    AxisSet folded = constant;
    if (is_fold && constant == 0) {
      if (group.folded != 0 || box.rank + std::popcount(own.folded) > max_rank) return false;
      const Box added = own.box.only(own.folded);
      for (std::size_t axis = 0; axis < added.rank; ++axis) box.append(added.extents[axis]);
      folded = box.axes() & ~group.box.axes();
    } else if (constant != 0) {
      const bool is_used_in_row = request != nullptr && !request->per_row;
      const bool suits = is_fold ? box.only(constant) == own.box.only(own.folded)
                                 : group.folded != 0 || flows_[id].follows_total;
      if (!suits || group.scatters || (group.folded != 0 && group.folded != constant) ||
          (is_used_in_row && !rows_stay_on_chip(box, constant)))
        return false;
    }

    const std::optional<Affine> point = is_fold ? point_of_total(own, box, folded, index) : index;
    const std::optional<Affine> output = point ? compose(box, *point, own.box, own.output.at) : std::nullopt;
    const Footprint written = Footprint::of_output(own);
    if (!output || (stores && number < hazards_.last_group_for_write(own.output.index, written)) ||
        cone_is_overwritten(id, number))
      return false;
    const std::optional<Placement> placement = place(id, number, box, *point);
    if (!placement) return false;

    if (box != group.box) mark_per_row(number);
    group.box = box;
    group.folded |= folded;
    const bool per_row = !is_fold && constant != 0 && (request == nullptr || request->per_row);
    add_root(id, number, *placement, per_row, request, stores ? output : std::nullopt);
    return true;
  }

  /// Over a group's box, the row-major position among the elements that a total folds.
  static std::optional<Affine> point_of_total(const Instruction& total, const Box& box, AxisSet folded,
                                              const Affine& index) {
    const Affine whole = Affine::dense(total.box);
    Affine across_rows;
    std::array<i64, max_axes> along_row{};
    for (std::size_t axis = 0, kept = 0, along = 0; axis < total.box.rank; ++axis)
      (contains(total.folded, axis) ? along_row[along++] : across_rows.strides[kept++]) = whole.strides[axis];
    std::optional<Affine> point = compose(box, index, total.result_box(), across_rows);
    for (std::size_t axis = 0, along = 0; point && axis < box.rank; ++axis) {
      if (contains(folded, axis)) point->strides[axis] = along_row[along++];
    }
    return point;
  }

  // Doing it.

  void start_group(u32 id) {
    const Instruction& own = instruction(id);
    const auto number = static_cast<u32>(groups_.size());
    groups_.push_back({{own.box, own.folded}});
    add_root(id, number, place(id, number, own.box, Affine::dense(own.box)).value(), false, nullptr,
             own.output.at);
  }

  void add_root(u32 id, u32 number, const Placement& placement, bool per_row, const Request* request,
                const std::optional<Affine>& output) {
    const Instruction& own = instruction(id);
    if (output) note_write(id, number, *output);
    const Term term = make_term(id, number, placement, per_row);
    OpenGroup& group = groups_[number];
    group.totals += is_total(own.op()) ? 1 : 0;
    group.scatters |= is_scatter(own.op());
    Store store{own.operation, {term.operands[0], term.operands[1]}, own.output.index, {}, own.reach};
    if (is_elementwise(own.op()) || is_total(own.op())) {
      if (request != nullptr) replace(*request, term);
      store = {{.type = own.output.type},
               {request != nullptr ? request->term : group.add(term), none},
               store.slot};
    }
    if (!output) return;
    store.at = *output;
    group.stores.push_back(store);
    group.count_access(store.at);
  }

  /// Call it before the instruction's reads are noted, since hazards are added from the last to the first.
  void note_write(u32 id, u32 number, const Affine& at) {
    const u32 slot = instruction(id).output.index;
    const Footprint written = Footprint::of_output(instruction(id));
    for (const Request& other : requests_[id]) {
      if (other.group != number) hazards_.add(slot, {other.group, false, written, {}});
    }
    hazards_.add(slot, {number, true, written, at});
  }

  void replace(const Request& request, const Term& term) {
    OpenGroup& group = groups_[request.group];
    group.argument_words -= 2;
    if (term.reads_memory()) group.count_access(term.at);
    group.terms[request.term] = term;
  }

  /// The group's box has gained folded axes, so all that it had is computed after them.
  void mark_per_row(u32 group) {
    for (auto& requests : requests_) {
      for (Request& request : requests) request.per_row |= request.group == group;
    }
  }

  /// Adds the instruction's operands to the group, and gives its own term.
  Term make_term(u32 id, u32 number, const Placement& placement, bool per_row) {
    const Instruction& own = instruction(id);
    OpenGroup& group = groups_[number];
    group.parts.push_back(id);
    group.cost += cost_of(own.operation);
    Term term{own.operation};
    for (std::size_t input = 0; input < own.inputs.size(); ++input) {
      const Input& read = own.inputs[input];
      if (read.source == Input::Source::absent) continue;
      if (read.source != Input::Source::memory) {
        const Opcode op = read.source == Input::Source::number ? Opcode::number : Opcode::position;
        term.operands[input] = group.add(
            {.operation{.op = op, .type = read.type}, .index = read.index, .at = placement.at[input]});
        continue;
      }
      const Term load{
          .operation{.op = Opcode::load, .type = read.type}, .index = read.index, .at = placement.at[input]};
      if (const std::optional<Affine>& index = placement.index[input]) {
        term.operands[input] = request(flows_[id].links[input], {number, none, *index, per_row}, load);
        continue;
      }
      const Footprint footprint = Footprint::of_input(own, input);
      hazards_.add(read.index, {number, false, footprint, load.at});
      if (footprint.is_indexed) {
        term = {own.operation, term.operands, read.index, load.at, own.reach};
      } else {
        term.operands[input] = add_load(group, load);
      }
    }
    return term;
  }

  static u32 add_load(OpenGroup& group, const Term& load) {
    for (const u32 known : group.loads) {
      const Term& other = group.terms[known];
      if (other.index == load.index && other.at == load.at && other.operation.type == load.operation.type)
        return known;
    }
    return group.loads.emplace_back(group.add(load));
  }

  u32 request(const Link& link, Request wanted, Term load) {
    OpenGroup& group = groups_[wanted.group];
    const NumberType type = load.operation.type;
    auto& requests = requests_[link.producer];
    auto known = std::ranges::find_if(requests, [&](const Request& other) {
      return other.group == wanted.group && other.index == wanted.index;
    });
    if (known == requests.end()) {
      load.operation.type = instruction(link.producer).output.type;
      if (link.part == Opcode::imaginary_part) load.at.offset -= static_cast<i64>(type.bytes());
      wanted.term = group.add(load);
      known = requests.insert(known, wanted);
    }
    known->per_row &= wanted.per_row;
    if (link.part == Opcode::load) return known->term;
    return group.add({.operation{.op = link.part, .type = type}, .operands{known->term, none, none}});
  }

  const Program& program_;
  const bool on_cores_;
  /// A larger temporary is computed again at any cost.
  const u64 most_stored_bytes_;
  const std::vector<Flow> flows_;
  /// For each instruction.
  std::vector<std::vector<Request>> requests_;
  /// From the last to run to the first.
  std::vector<OpenGroup> groups_;
  Hazards hazards_;
  std::vector<u32> visited_;
  u32 visit_ = 0;
};

}  // namespace

std::vector<Group> partition(const Program& program, const Capabilities& device) {
  std::vector<Group> groups = Partition(program, device).groups();
  std::ranges::for_each(groups, sort_terms);
  return groups;
}

}  // namespace anywarp::tensor
