#include "compiler.hpp"

#include "base/fail.hpp"
#include "device/kernel_source.hpp"
#include "profile/span.hpp"

namespace anygpu::detail::opencl {
namespace {

// No finite-math or fast-math flags: attention masks hold -inf. -w keeps drivers off the user's stderr.
constexpr const char* build_options = "-cl-std=CL1.2 -w";

std::vector<std::byte> binary_of(cl_program program) {
  std::size_t size = 0;
  if (cl().GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) != CL_SUCCESS)
    return {};
  std::vector<std::byte> binary(size);
  std::array<std::byte*, 1> places{binary.data()};
  if (cl().GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof places, static_cast<void*>(places.data()),
                          nullptr) != CL_SUCCESS)
    return {};
  return binary;
}

}  // namespace

Owned<cl_kernel> Compiler::kernel_for(const KernelVariant& variant) {
  const std::scoped_lock lock(mutex_);
  Owned<cl_program>& program = programs_[variant];
  if (!program) program = build(variant);
  return create("create a kernel", cl().CreateKernel, program.get(), variant.name.c_str());
}

Owned<cl_program> Compiler::from_binary(const std::vector<std::byte>& binary) const {
  const std::size_t size = binary.size();
  const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program(
      cl().CreateProgramWithBinary(context_, 1, &device_.handle, &size, &data, nullptr, nullptr));
  const bool built = program && cl().BuildProgram(program.get(), 1, &device_.handle, build_options, nullptr,
                                                  nullptr) == CL_SUCCESS;
  return built ? std::move(program) : nullptr;
}

Owned<cl_program> Compiler::build(const KernelVariant& variant) {
  Span span(Activity::cache_hit, variant.name);
  const DeviceInfo& info = device_.capabilities.info;
  const std::string source = kernel_source(variant, opencl_c);
  const std::string key = fmt::format("{}\n{}\n{}\n{}", info.name, info.driver, build_options, source);
  if (const auto binary = cache_.load(key)) {
    if (Owned<cl_program> program = from_binary(*binary)) return program;
  }

  span.change_to(Activity::compile);
  const char* text = source.c_str();
  Owned<cl_program> program =
      create("create a program", cl().CreateProgramWithSource, context_, 1, &text, nullptr);
  if (cl().BuildProgram(program.get(), 1, &device_.handle, build_options, nullptr, nullptr) != CL_SUCCESS) {
    fail<DeviceError>(
        "{} could not compile the {} kernel: {}", info.id, variant.name,
        text_info(cl().GetProgramBuildInfo, program.get(), device_.handle, CL_PROGRAM_BUILD_LOG));
  }
  if (cache_.is_usable()) unsaved_[key] = program.get();
  // PoCL's binary holds machine code only once the kernel has run, and asking for it compiles again. So on a
  // CPU it is saved when the device closes, which does not delay the first result.
  if (info.is_gpu) save_binaries();
  return program;
}

void Compiler::save_binaries() {
  for (const auto& [key, program] : std::exchange(unsaved_, {})) {
    if (const std::vector<std::byte> binary = binary_of(program); !binary.empty()) cache_.store(key, binary);
  }
}

Compiler::~Compiler() {
  try {
    save_binaries();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next process only compiles again.
  }
}

}  // namespace anygpu::detail::opencl
