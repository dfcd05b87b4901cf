#include "backends/vulkan/glsl.hpp"

#ifdef ANYWARP_HAS_GLSLANG
#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>
#include <glslang/build_info.h>
#endif

#include <memory>

#include "base/fail.hpp"

namespace anywarp::backends::vulkan {

#ifdef ANYWARP_HAS_GLSLANG

std::vector<u32> compile_glsl(const std::string& source) {
  [[maybe_unused]] static const int initialised = glslang_initialize_process();
  glslang_input_t input{};
  input.language = GLSLANG_SOURCE_GLSL;
  input.stage = GLSLANG_STAGE_COMPUTE;
  input.client = GLSLANG_CLIENT_VULKAN;
  input.client_version = GLSLANG_TARGET_VULKAN_1_2;
  input.target_language = GLSLANG_TARGET_SPV;
  input.target_language_version = GLSLANG_TARGET_SPV_1_5;
  input.code = source.c_str();
  input.default_version = 450;
  input.default_profile = GLSLANG_NO_PROFILE;
  input.resource = glslang_default_resource();

  const std::unique_ptr<glslang_shader_t, void (*)(glslang_shader_t*)> shader(glslang_shader_create(&input),
                                                                              glslang_shader_delete);
  if (glslang_shader_preprocess(shader.get(), &input) == 0 ||
      glslang_shader_parse(shader.get(), &input) == 0) {
    fail(ErrorCode::invalid_kernel, "glslang rejected the kernel:\n{}",
         glslang_shader_get_info_log(shader.get()));
  }
  const std::unique_ptr<glslang_program_t, void (*)(glslang_program_t*)> program(glslang_program_create(),
                                                                                 glslang_program_delete);
  glslang_program_add_shader(program.get(), shader.get());
  if (glslang_program_link(program.get(), GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_VULKAN_RULES_BIT) == 0) {
    fail(ErrorCode::invalid_kernel, "glslang rejected the kernel:\n{}",
         glslang_program_get_info_log(program.get()));
  }
  glslang_spv_options_t options{};
  options.disable_optimizer = true;  // The driver optimises.
  glslang_program_SPIRV_generate_with_options(program.get(), input.stage, &options);
  std::vector<u32> words(glslang_program_SPIRV_get_size(program.get()));
  glslang_program_SPIRV_get(program.get(), words.data());
  return words;
}

std::string glsl_compiler() {
  return fmt::format("glslang {}.{}.{}", GLSLANG_VERSION_MAJOR, GLSLANG_VERSION_MINOR, GLSLANG_VERSION_PATCH);
}

#else

std::vector<u32> compile_glsl(const std::string& /*source*/) {
  fail(ErrorCode::unsupported,
       "NativeKernel: GLSL needs glslang, and anywarp was built without it: install glslang-dev, and build "
       "again with ANYWARP_USE_GLSLANG on");
}

std::string glsl_compiler() { return {}; }

#endif

}  // namespace anywarp::backends::vulkan
