// The walk over a kernel's instructions, and its branches and loops.

#include <fmt/core.h>

#include <map>

#include "base/fail.hpp"
#include "codegen/dialect.hpp"
#include "codegen/spirv/access.hpp"
#include "codegen/spirv/matrices.hpp"
#include "ir/nesting.hpp"

namespace anywarp::codegen::spirv {
namespace {

/// The label of one part of the branch or loop that `opener` starts.
Name label_of(std::string_view part, ir::Id opener) { return fmt::format("%{}{}", part, opener); }

class Printer {
 public:
  Printer(const ir::Program& program, const Features& features)
      : program_(program), kernel_(program, features), nesting_(program) {}

  std::string print() {
    for (ir::Id id = 0; id < program_.code.size(); ++id) {
      const ir::Instruction& instruction = program_.code[id];
      if (ir::is_leaf(instruction.op)) continue;
      if (!is_reachable_ && !closes_region(instruction.op)) {
        if (ir::is_marker(instruction.op)) id = nesting_.end_of_whole(id);
        continue;
      }
      note_origin(instruction);
      if (ir::is_control(instruction.op)) {
        print_control(id, instruction);
      } else {
        kernel_.define(id, print_operation(id, instruction));
      }
    }
    if (is_reachable_) module_.statement("OpReturn");
    set_modes();
    return fmt::format("; {}\n{}", ir::entry_name(program_),
                       module_.text("GLCompute", kernel_.has_vulkan_memory_model() ? "Vulkan" : "GLSL450"));
  }

 private:
  static bool closes_region(Op op) { return op == Op::begin_else || op == Op::end_if || op == Op::end_loop; }

  void set_modes() {
    const Features& features = kernel_.features;
    const bool doubles = kernel_.usage.float64;
    const auto set = [&](bool wanted, std::string_view mode, unsigned width) {
      if (!wanted) return;
      module_.require(mode);
      module_.set_mode(fmt::format("{} {}", mode, width));
    };
    module_.set_mode(fmt::format("LocalSize {} 1 1", program_.block.volume()));
    set(features.preserve_nan_float32, "SignedZeroInfNanPreserve", 32);
    set(features.preserve_nan_float64 && doubles, "SignedZeroInfNanPreserve", 64);
    set(features.preserve_subnormal_float32, "DenormPreserve", 32);
    set(features.preserve_subnormal_float64 && doubles, "DenormPreserve", 64);
    if (features.reconverge_warps && kernel_.usage.warp_operations) {
      module_.require_extension("SPV_KHR_subgroup_uniform_control_flow");
      module_.set_mode("SubgroupUniformControlFlowKHR");
    }
    if (kernel_.has_vulkan_memory_model()) module_.require("VulkanMemoryModel");
  }

  void note_origin(const ir::Instruction& instruction) {
    if (instruction.file != nullptr) module_.comment(location_of(instruction));
  }

  /// Gives the name of its result, if it has one.
  Name print_operation(ir::Id id, const ir::Instruction& instruction) {
    const Op op = instruction.op;
    if (ir::is_arithmetic(op)) return compute(kernel_, instruction);
    if (ir::is_atomic(op)) return accesses_.atomic(instruction);
    const bool of_matrix = program_.storages[instruction.storage].role != detail::FragmentRole::none;
    switch (op) {
      case Op::variable: {
        Name variable =
            module_.variable(fmt::format("%variable{}", id), "Function", module_.type(instruction.type));
        module_.statement("OpStore", {variable, kernel_.operand(instruction, 0)});
        return variable;
      }
      case Op::read: return module_.emit("OpLoad", instruction.type, {kernel_.operand(instruction, 0)});
      case Op::load: return of_matrix ? matrices_.load_component(instruction) : accesses_.load(instruction);
      case Op::word: return loaded_words_.at(instruction.operands[0]).at(instruction.immediate);
      case Op::fragment_length: return matrices_.length(instruction);
      case Op::shuffle:
      case Op::ballot: return exchange(kernel_, instruction);
      case Op::assign:
        module_.statement("OpStore", {kernel_.operand(instruction, 0), kernel_.operand(instruction, 1)});
        break;
      case Op::store:
        of_matrix ? matrices_.store_component(instruction) : accesses_.store(instruction);
        break;
      case Op::load_words: loaded_words_[id] = accesses_.load_words(instruction); break;
      case Op::store_words: accesses_.store_words(instruction); break;
      case Op::load_fragment:
      case Op::store_fragment: matrices_.move(instruction, accesses_.point(instruction)); break;
      case Op::add_product: matrices_.add_product(instruction); break;
      case Op::block_barrier:
      case Op::warp_barrier:
      case Op::block_fence:
      case Op::device_fence: synchronise(kernel_, op); break;
      default:
        fail(ErrorCode::unsupported, "{}: SPIR-V has no {}", program_.name,
             ir::trait::operations.at(static_cast<std::size_t>(op)).name);
    }
    return {};
  }

  void print_control(ir::Id id, const ir::Instruction& instruction) {
    switch (instruction.op) {
      case Op::begin_if: return begin_if(id, instruction);
      case Op::begin_else:
        jump(label_of("endif", open_branches_.back()));
        return begin_block(label_of("else", open_branches_.back()));
      case Op::end_if:
        jump(label_of("endif", open_branches_.back()));
        begin_block(label_of("endif", open_branches_.back()));
        return open_branches_.pop_back();
      case Op::begin_loop: return begin_loop(id, instruction.immediate);
      case Op::end_loop: return end_loop(nesting_.closed_by(id));
      case Op::break_loop: return jump(label_of("break", nesting_.loop_around(id)));
      case Op::continue_loop: return jump(label_of("continue", nesting_.loop_around(id)));
      default: module_.statement("OpReturn"); is_reachable_ = false;
    }
  }

  void begin_if(ir::Id id, const ir::Instruction& branch) {
    const bool has_else = program_.code[nesting_.end_of(id)].op == Op::begin_else;
    const Name condition = kernel_.operand(branch, 0);
    const Name taken = label_of("then", id);
    const Name other = label_of(has_else ? "else" : "endif", id);
    module_.statement("OpSelectionMerge", {label_of("endif", id), "None"});
    module_.statement("OpBranchConditional", {condition, taken, other});
    targets_.insert({taken, other});
    open_branches_.push_back(id);
    begin_block(taken);
  }

  void begin_loop(ir::Id id, u64 hint) {
    const char* control = hint == ir::always_unroll  ? "Unroll"
                          : hint == ir::never_unroll ? "DontUnroll"
                                                     : "None";
    jump(label_of("loop", id));
    begin_block(label_of("loop", id));
    module_.statement("OpLoopMerge", {label_of("break", id), label_of("continue", id), control});
    jump(label_of("body", id));
    begin_block(label_of("body", id));
  }

  /// SPIR-V wants the branch back to the header even where nothing reaches it.
  void end_loop(ir::Id loop) {
    jump(label_of("continue", loop));
    module_.label(label_of("continue", loop));
    module_.statement("OpBranch", {label_of("loop", loop)});
    begin_block(label_of("break", loop));
  }

  /// Ends the current block, unless it has ended.
  void jump(const Name& target) {
    if (!std::exchange(is_reachable_, false)) return;
    module_.statement("OpBranch", {target});
    targets_.insert(target);
  }

  void begin_block(const Name& label) {
    module_.label(label);
    is_reachable_ = targets_.contains(label);
    if (!is_reachable_) module_.statement("OpUnreachable");
  }

  const ir::Program& program_;
  Kernel kernel_;
  Module& module_ = kernel_.module;
  Accesses accesses_{kernel_};
  Matrices matrices_{kernel_};
  ir::Nesting nesting_;
  std::map<ir::Id, std::vector<Name>> loaded_words_;
  std::vector<ir::Id> open_branches_;
  /// The labels to which some block branches.
  std::unordered_set<Name> targets_;
  /// False from the end of a block to the next label that can be reached. Nothing in between is printed.
  bool is_reachable_ = true;
};

}  // namespace

bool has(const Features& features, const ir::Instruction& instruction, ir::Space space) {
  const Op op = instruction.op;
  if (ir::is_arithmetic(op)) return has_arithmetic(features, instruction);
  if (ir::is_atomic(op) && is_float(instruction.source)) {
    return op == Op::atomic_add && space == ir::Space::global &&
           (instruction.source == DType::f32 ? features.atomic_add_float32 : features.atomic_add_float64);
  }
  return op != Op::match && op != Op::match_bit && op != Op::prefetch;
}

std::string print(const ir::Program& program, const Features& features) {
  return Printer(program, features).print();
}

}  // namespace anywarp::codegen::spirv
