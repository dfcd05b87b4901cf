#include "codegen/spirv/grammar.hpp"

#include <spirv/unified1/GLSL.std.450.h>
#include <spirv/unified1/spirv.h>

#include <unordered_map>

#include "base/fail.hpp"

namespace anywarp::codegen::spirv {
namespace {

struct Numbered {
  const char* name;
  u32 number;
};

// Entries with a plain number are newer than the headers of Debian 12.
// clang-format off
#define OP(name) {"Op" #name, SpvOp##name}
constexpr Numbered known_opcodes[] = {
    OP(Capability), OP(Extension), OP(ExtInstImport), OP(ExtInst), OP(MemoryModel), OP(EntryPoint),
    OP(ExecutionMode), OP(Decorate), OP(MemberDecorate),
    OP(TypeVoid), OP(TypeBool), OP(TypeInt), OP(TypeFloat), OP(TypeVector), OP(TypeArray), OP(TypeRuntimeArray),
    OP(TypeStruct), OP(TypePointer), OP(TypeFunction),
    OP(ConstantTrue), OP(ConstantFalse), OP(Constant), OP(ConstantComposite),
    OP(Function), OP(FunctionEnd), OP(Variable), OP(Load), OP(Store), OP(AccessChain),
    OP(CompositeConstruct), OP(CompositeExtract),
    OP(ConvertFToU), OP(ConvertFToS), OP(ConvertSToF), OP(ConvertUToF), OP(UConvert), OP(SConvert), OP(FConvert),
    OP(ConvertUToPtr), OP(Bitcast),
    OP(SNegate), OP(FNegate), OP(IAdd), OP(FAdd), OP(ISub), OP(FSub), OP(IMul), OP(FMul), OP(UDiv), OP(SDiv),
    OP(FDiv), OP(UMod),
    OP(IsNan), OP(LogicalEqual), OP(LogicalNotEqual), OP(LogicalOr), OP(LogicalAnd), OP(LogicalNot), OP(Select),
    OP(IEqual), OP(INotEqual), OP(ULessThan), OP(SLessThan), OP(ULessThanEqual), OP(SLessThanEqual),
    OP(FOrdEqual), OP(FUnordNotEqual), OP(FOrdLessThan), OP(FOrdLessThanEqual),
    OP(ShiftRightLogical), OP(ShiftRightArithmetic), OP(ShiftLeftLogical), OP(BitwiseOr), OP(BitwiseXor),
    OP(BitwiseAnd), OP(Not), OP(BitFieldUExtract), OP(BitReverse), OP(BitCount),
    OP(ControlBarrier), OP(MemoryBarrier), OP(GroupNonUniformBallot), OP(GroupNonUniformShuffle),
    OP(AtomicLoad), OP(AtomicStore), OP(AtomicExchange), OP(AtomicCompareExchange), OP(AtomicIAdd),
    OP(AtomicSMin), OP(AtomicUMin), OP(AtomicSMax), OP(AtomicUMax), OP(AtomicAnd), OP(AtomicOr), OP(AtomicXor),
    OP(AtomicFAddEXT),
    OP(LoopMerge), OP(SelectionMerge), OP(Label), OP(Branch), OP(BranchConditional), OP(Return), OP(Unreachable),
    OP(TypeAccelerationStructureKHR), OP(ConvertUToAccelerationStructureKHR), OP(TraceRayKHR),
    {"OpTypeCooperativeMatrixKHR", 4456}, {"OpCooperativeMatrixLoadKHR", 4457},
    {"OpCooperativeMatrixStoreKHR", 4458}, {"OpCooperativeMatrixMulAddKHR", 4459},
    {"OpCooperativeMatrixLengthKHR", 4460},
};
#undef OP

#define CAN(name) {#name, SpvCapability##name}
constexpr Numbered known_capabilities[] = {
    CAN(Shader), CAN(PhysicalStorageBufferAddresses), CAN(VulkanMemoryModel), CAN(RayTracingKHR),
    CAN(Int8), CAN(Int64), CAN(Float16), CAN(Float64), CAN(StorageBuffer8BitAccess), CAN(StorageBuffer16BitAccess),
    CAN(Int64Atomics), CAN(AtomicFloat32AddEXT), CAN(AtomicFloat64AddEXT),
    CAN(GroupNonUniform), CAN(GroupNonUniformBallot), CAN(GroupNonUniformShuffle),
    CAN(DenormPreserve), CAN(SignedZeroInfNanPreserve), CAN(RoundingModeRTE),
    CAN(WorkgroupMemoryExplicitLayoutKHR), CAN(WorkgroupMemoryExplicitLayout8BitAccessKHR),
    CAN(WorkgroupMemoryExplicitLayout16BitAccessKHR),
    {"CooperativeMatrixKHR", 6022}, {"BFloat16TypeKHR", 5116}, {"BFloat16CooperativeMatrixKHR", 5118},
    {"Float8EXT", 4212}, {"Float8CooperativeMatrixEXT", 4213},
};
#undef CAN

#define OF(kind, name) {#name, Spv##kind##name}
#define MASK(kind, name) {#name, Spv##kind##name##Mask}
#define EXTENDED(name) {#name, GLSLstd450##name}
constexpr Numbered known_enumerants[] = {
    {"None", 0},
    OF(AddressingModel, PhysicalStorageBuffer64), OF(MemoryModel, GLSL450), OF(MemoryModel, Vulkan),
    OF(ExecutionModel, GLCompute), OF(ExecutionModel, RayGenerationKHR), OF(ExecutionModel, MissKHR),
    OF(ExecutionModel, ClosestHitKHR),
    OF(ExecutionMode, LocalSize), OF(ExecutionMode, DenormPreserve), OF(ExecutionMode, SignedZeroInfNanPreserve),
    OF(ExecutionMode, RoundingModeRTE), OF(ExecutionMode, SubgroupUniformControlFlowKHR),
    OF(StorageClass, Input), OF(StorageClass, Workgroup), OF(StorageClass, Function),
    OF(StorageClass, PushConstant), OF(StorageClass, PhysicalStorageBuffer), OF(StorageClass, RayPayloadKHR),
    OF(StorageClass, IncomingRayPayloadKHR), OF(StorageClass, HitAttributeKHR),
    OF(Decoration, Block), OF(Decoration, ArrayStride), OF(Decoration, Offset), OF(Decoration, BuiltIn),
    OF(Decoration, Restrict), OF(Decoration, Aliased), OF(Decoration, Coherent), OF(Decoration, NonWritable),
    OF(Decoration, NoContraction),
    OF(BuiltIn, WorkgroupId), OF(BuiltIn, LocalInvocationId), OF(BuiltIn, SubgroupId), OF(BuiltIn, SubgroupSize),
    OF(BuiltIn, SubgroupLocalInvocationId), OF(BuiltIn, LaunchIdKHR), OF(BuiltIn, LaunchSizeKHR),
    OF(BuiltIn, RayTmaxKHR), OF(BuiltIn, PrimitiveId),
    MASK(LoopControl, Unroll), MASK(LoopControl, DontUnroll),
    MASK(MemoryAccess, Aligned), MASK(MemoryAccess, MakePointerAvailable),
    MASK(MemoryAccess, MakePointerVisible), MASK(MemoryAccess, NonPrivatePointer),
    EXTENDED(RoundEven), EXTENDED(Trunc), EXTENDED(FAbs), EXTENDED(Floor), EXTENDED(Ceil), EXTENDED(Sin),
    EXTENDED(Cos), EXTENDED(Exp2), EXTENDED(Log2), EXTENDED(Sqrt), EXTENDED(InverseSqrt), EXTENDED(FMin),
    EXTENDED(UMin), EXTENDED(SMin), EXTENDED(FMax), EXTENDED(UMax), EXTENDED(SMax), EXTENDED(Fma),
    EXTENDED(FindUMsb),
    {"BFloat16KHR", 0}, {"Float8E4M3EXT", 4214}, {"Float8E5M2EXT", 4215},
    {"MatrixASignedComponentsKHR", 1}, {"MatrixBSignedComponentsKHR", 2}, {"MatrixCSignedComponentsKHR", 4},
    {"MatrixResultSignedComponentsKHR", 8},
};
#undef OF
#undef MASK
#undef EXTENDED
// clang-format on

template <const auto& Table>
u32 look_up(std::string_view name) {
  static const auto& numbers = *[] {
    auto* all = new std::unordered_map<std::string_view, u32>;
    for (const Numbered& entry : Table) all->emplace(entry.name, entry.number);
    return all;
  }();
  const auto found = numbers.find(name);
  if (found == numbers.end())
    fail(ErrorCode::invalid_kernel, "the SPIR-V assembler does not know '{}'", name);
  return found->second;
}

}  // namespace

u32 opcode_number(std::string_view name) { return look_up<known_opcodes>(name); }
u32 capability_number(std::string_view name) { return look_up<known_capabilities>(name); }
u32 enumerant_number(std::string_view name) { return look_up<known_enumerants>(name); }

}  // namespace anywarp::codegen::spirv
