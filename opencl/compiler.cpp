#include "compiler.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/fail.hpp"
#include "base/hash.hpp"
#include "device/kernel_source.hpp"
#include "joint_source.hpp"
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

std::span<const std::byte> bytes_of(const std::string& text) { return std::as_bytes(std::span(text)); }

}  // namespace

void Compiler::build(const std::set<KernelVariant>& variants) {
  const std::scoped_lock lock(mutex_);
  std::vector<KernelVariant> missing;
  std::ranges::copy_if(variants, std::back_inserter(missing), [&](const KernelVariant& variant) {
    return !places_.contains(variant) && !load(variant);
  });
  if (!missing.empty()) compile(missing);
}

Owned<cl_kernel> Compiler::kernel_for(const KernelVariant& variant) {
  const std::scoped_lock lock(mutex_);
  const Place& place = places_.at(variant);
  return create("create a kernel", cl().CreateKernel, programs_.at(place.program).get(),
                place.kernel.c_str());
}

std::string Compiler::key_of(std::string_view text) const {
  const DeviceInfo& info = device_.capabilities.info;
  return fmt::format("{}\n{}\n{}\n{}", info.name, info.driver, build_options, text);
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

bool Compiler::load(const KernelVariant& variant) {
  const auto entry = cache_.load(key_of("place of " + kernel_source(variant, opencl_c)));
  if (!entry) return false;
  const std::string text(reinterpret_cast<const char*>(entry->data()), entry->size());
  const Place place{text.substr(0, text.find(' ')), text.substr(text.find(' ') + 1)};
  const auto binary = programs_.contains(place.program) ? std::nullopt : cache_.load(key_of(place.program));
  if (!binary && !programs_.contains(place.program)) return false;

  const Span span(Activity::cache_hit, variant.name);
  if (binary) {
    Owned<cl_program> program =
        driver_caches_
            ? from_source({reinterpret_cast<const char*>(binary->data()), binary->size()}, variant.name)
            : from_binary(*binary);
    if (!program) return false;
    programs_[place.program] = std::move(program);
  }
  places_[variant] = place;
  return true;
}

Owned<cl_program> Compiler::from_source(const std::string& source, std::string_view kernels) const {
  const char* text = source.c_str();
  Owned<cl_program> program =
      create("create a program", cl().CreateProgramWithSource, context_, 1, &text, nullptr);
  if (cl().BuildProgram(program.get(), 1, &device_.handle, build_options, nullptr, nullptr) != CL_SUCCESS) {
    const std::string log =
        text_info(cl().GetProgramBuildInfo, program.get(), device_.handle, CL_PROGRAM_BUILD_LOG);
    fail<DeviceError>("{} could not compile the kernels {}: {:.1000}", device_.capabilities.info.id, kernels,
                      log);
  }
  return program;
}

void Compiler::compile(const std::vector<KernelVariant>& variants) {
  std::set<std::string_view> kernels;
  for (const KernelVariant& variant : variants) kernels.insert(variant.name);
  const std::string names = fmt::to_string(fmt::join(kernels, ", "));
  const Span span(Activity::compile, names);

  const std::string source = joint_source(variants);
  const std::string name = digest_of(bytes_of(source)).hex();
  cl_program program = (programs_[name] = from_source(source, names)).get();
  for (std::size_t i = 0; i < variants.size(); ++i) places_[variants[i]] = {name, joint_name(variants[i], i)};
  if (!cache_.is_usable()) return;

  const std::vector<std::byte> binary = driver_caches_ ? std::vector<std::byte>() : binary_of(program);
  if (!driver_caches_ && binary.empty()) return;
  cache_.store(key_of(name), driver_caches_ ? bytes_of(source) : binary);
  for (const KernelVariant& variant : variants) {
    cache_.store(key_of("place of " + kernel_source(variant, opencl_c)),
                 bytes_of(name + ' ' + places_[variant].kernel));
  }
}

}  // namespace anygpu::detail::opencl
