#include "glsl.hpp"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include "base/fail.hpp"

namespace anygpu::detail::vulkan {

std::vector<std::uint32_t> compile_glsl(const std::string& source) {
  [[maybe_unused]] static const bool initialized = glslang::InitializeProcess();

  glslang::TShader shader(EShLangCompute);
  const char* text = source.c_str();
  shader.setStrings(&text, 1);
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_1);
  shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_3);

  const auto rules =
      static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);  // NOLINT(*EnumCastOutOfRange)
  if (!shader.parse(GetDefaultResources(), 450, false, rules))
    fail<DeviceError>("glslang could not compile it: {}", shader.getInfoLog());
  glslang::TProgram program;
  program.addShader(&shader);
  if (!program.link(rules)) fail<DeviceError>("glslang could not link it: {}", program.getInfoLog());

  std::vector<std::uint32_t> spirv;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), spirv);
  return spirv;
}

}  // namespace anygpu::detail::vulkan
