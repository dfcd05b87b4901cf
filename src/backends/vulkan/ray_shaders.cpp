#include "backends/vulkan/ray_shaders.hpp"

#include <spirv/unified1/spirv.h>

#include <array>
#include <vector>

#include "codegen/spirv/module.hpp"

namespace anywarp::backends::vulkan {
namespace {

using codegen::spirv::Member;
using codegen::spirv::Module;
using codegen::spirv::Name;
using codegen::spirv::Operands;
using codegen::spirv::Type;

constexpr Type hit_type(DType::u32, hit_bytes / 4);
constexpr u32 infinity_bits = 0x7F800000;

std::string finish(Module& module, std::string_view stage) {
  module.require("RayTracingKHR", "SPV_KHR_ray_tracing");
  module.statement("OpReturn");
  return module.text(stage, "GLSL450");
}

class RayGeneration {
 public:
  std::string print() {
    const Name index = ray_index();
    const std::vector<Name> ray = load_ray(index);
    const Name payload = module_.variable("%hit", "RayPayloadKHR", module_.type(hit_type));
    const Name zero = module_.number(0);
    const std::array miss{module_.number(infinity_bits), module_.number(~0U), zero, zero};
    module_.statement("OpStore", {payload, module_.construct(hit_type, miss)});

    const Name is_cast = is_sound(ray);
    module_.statement("OpSelectionMerge", {"%done", "None"});
    module_.statement("OpBranchConditional", {is_cast, "%cast", "%done"});
    module_.label("%cast");
    trace(ray, payload);
    module_.statement("OpBranch", {"%done"});
    module_.label("%done");

    store_hit(index, module_.emit("OpLoad", hit_type, {payload}));
    return finish(module_, "RayGenerationKHR");
  }

 private:
  enum Argument : u8 { scene, rays, hits, near, far, first_will_do };
  static constexpr std::array<Type, 6> argument_types{Type(DType::u32, 2), DType::u64, DType::u64,
                                                      DType::f32,          DType::f32, DType::u32};
  static constexpr std::string_view in_buffer = "PhysicalStorageBuffer";

  Name argument(Argument which) {
    std::vector<Member> members;
    std::size_t offset = 0;
    for (const Type type : argument_types) {
      members.push_back({module_.type(type), offset});
      offset += type.bytes();
    }
    const Name block =
        module_.variable("%arguments", "PushConstant", module_.block_type("%Arguments", members));
    const Type type = argument_types.at(which);
    return module_.emit("OpLoad", type, {module_.member("PushConstant", block, type, which)});
  }

  Name ray_index() {
    const Name id = module_.load_built_in("LaunchIdKHR", {DType::u32, 3});
    const Name size = module_.load_built_in("LaunchSizeKHR", {DType::u32, 3});
    const Name row = module_.emit("OpIMul", DType::u32,
                                  {module_.extract(id, DType::u32, 1), module_.extract(size, DType::u32, 0)});
    const Name index = module_.emit("OpIAdd", DType::u32, {row, module_.extract(id, DType::u32, 0)});
    return module_.emit("OpUConvert", DType::u64, {index});
  }

  /// A pointer to one element of an array, as a block of scalars with four bytes each.
  Name element(Argument array, const Name& index, u64 bytes, DType scalar, Operands decorations) {
    std::vector<Member> members;
    for (std::size_t offset = 0; offset < bytes; offset += 4)
      members.push_back({module_.type(scalar), offset});
    const Name block = module_.block_type(array == rays ? "%Ray" : "%Hit", members, decorations);
    const Name offset = module_.emit("OpIMul", DType::u64, {index, module_.constant(DType::u64, bytes)});
    const Name address = module_.emit("OpIAdd", DType::u64, {argument(array), offset});
    return module_.emit("OpConvertUToPtr", module_.pointer_type(in_buffer, block), {address});
  }

  std::vector<Name> load_ray(const Name& index) {
    const Name ray = element(rays, index, ray_bytes, DType::f32, {"NonWritable"});
    std::vector<Name> floats;
    for (u32 i = 0; i < ray_bytes / 4; ++i)
      floats.push_back(
          module_.emit("OpLoad", DType::f32, {module_.member(in_buffer, ray, DType::f32, i), "Aligned 4"}));
    return floats;
  }

  void store_hit(const Name& index, const Name& words) {
    const Name hit = element(hits, index, hit_bytes, DType::u32, {});
    for (u32 i = 0; i < hit_type.count; ++i) {
      module_.statement("OpStore", {module_.member(in_buffer, hit, DType::u32, i),
                                    module_.extract(words, DType::u32, i), "Aligned 4"});
    }
  }

  Name is_sound(const std::vector<Name>& ray) {
    const auto test = [&](std::string_view opcode, const Name& a, const Name& b) {
      return module_.emit(opcode, DType::boolean, {a, b});
    };
    Name sound = module_.constant(DType::boolean, 0);
    for (const Name& along : std::span(ray).last(3))
      sound = test("OpLogicalOr", sound, test("OpFUnordNotEqual", along, module_.constant(DType::f32, 0)));
    const Name all_set = module_.number(infinity_bits);
    for (const Name& number : ray) {
      const Name bits = module_.emit("OpBitcast", DType::u32, {number});
      const Name exponent = module_.emit("OpBitwiseAnd", DType::u32, {bits, all_set});
      sound = test("OpLogicalAnd", sound, test("OpINotEqual", exponent, all_set));
    }
    return sound;
  }

  void trace(const std::vector<Name>& ray, const Name& payload) {
    constexpr Type point(DType::f32, 3);
    const Name zero = module_.number(0);
    const Name stops_early = module_.emit("OpINotEqual", DType::boolean, {argument(first_will_do), zero});
    const Name flags = module_.emit(
        "OpSelect", DType::u32,
        {stops_early, module_.number(SpvRayFlagsOpaqueKHRMask | SpvRayFlagsTerminateOnFirstHitKHRMask),
         module_.number(SpvRayFlagsOpaqueKHRMask)});
    const Name structure =
        module_.emit("OpConvertUToAccelerationStructureKHR",
                     module_.declare("%Scene", "OpTypeAccelerationStructureKHR"), {argument(scene)});
    const Name every_instance = module_.number(0xFF);
    module_.statement("OpTraceRayKHR",
                      {structure, flags, every_instance, zero, zero, zero,
                       module_.construct(point, std::span(ray).first(3)), argument(near),
                       module_.construct(point, std::span(ray).last(3)), argument(far), payload});
  }

  Module module_;
};

}  // namespace

std::string ray_generation_shader() { return RayGeneration().print(); }

std::string miss_shader() {
  Module module;
  return finish(module, "MissKHR");
}

std::string closest_hit_shader() {
  constexpr Type pair(DType::f32, 2);
  Module module;
  const auto bits = [&](const Name& number) { return module.emit("OpBitcast", DType::u32, {number}); };
  const Name weights =
      module.emit("OpLoad", pair, {module.variable("%weights", "HitAttributeKHR", module.type(pair))});
  const std::array hit{
      bits(module.load_built_in("RayTmaxKHR", DType::f32)), module.load_built_in("PrimitiveId", DType::u32),
      bits(module.extract(weights, DType::f32, 0)), bits(module.extract(weights, DType::f32, 1))};
  module.statement("OpStore", {module.variable("%hit", "IncomingRayPayloadKHR", module.type(hit_type)),
                               module.construct(hit_type, hit)});
  return finish(module, "ClosestHitKHR");
}

}  // namespace anywarp::backends::vulkan
