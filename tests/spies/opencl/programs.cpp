// Sources, builds and binaries.
#include <mutex>
#include <vector>

#include "devices.hpp"
#include "division.hpp"
#include "prelude.hpp"

namespace spy {
namespace {

/// PoCL compiles everything again when asked for a binary. So a stand-in's binary is this mark and then the
/// source, by which PoCL finds the real one in its own cache.
constexpr std::string_view binary_mark = "\177stand-in\n";

std::mutex binaries_mutex;
std::map<cl_program, std::string> binaries;

cl_program program_of(cl_context context, const std::string& source, cl_int* status) {
  std::string seen = stand_in() ? prelude_for(source) + with_inexact_division(source) : source;
  if (acts_as("no-blocks") && source.find("KERNEL(blocks)") != std::string::npos) seen = "#error no blocks";
  const char* text = seen.c_str();
  cl_program program = driver.clCreateProgramWithSource(context, 1, &text, nullptr, status);
  if (stand_in()) {
    const std::scoped_lock lock(binaries_mutex);
    binaries[program] = std::string(binary_mark) + source;
  }
  return program;
}

cl_program create_from_source(cl_context context, cl_uint count, const char** texts, const size_t* lengths,
                              cl_int* status) {
  report("compile");
  std::string source;
  for (cl_uint i = 0; i < count; ++i)
    source.append(texts[i], lengths && lengths[i] > 0 ? lengths[i] : std::strlen(texts[i]));
  return program_of(context, source, status);
}

cl_program create_from_binary(cl_context context, cl_uint count, const cl_device_id* devices,
                              const size_t* sizes, const unsigned char** contents, cl_int* verdicts,
                              cl_int* status) {
  if (count != 1) return refuse(CL_INVALID_DEVICE, status);
  cl_device_id device = undisguised(devices[0]);
  if (!stand_in())
    return driver.clCreateProgramWithBinary(context, 1, &device, sizes, contents, verdicts, status);
  const std::string binary(contents[0], contents[0] + sizes[0]);
  const bool is_ours = binary.starts_with(binary_mark);
  if (verdicts) verdicts[0] = is_ours ? CL_SUCCESS : CL_INVALID_BINARY;
  return is_ours ? program_of(context, binary.substr(binary_mark.size()), status)
                 : refuse(CL_INVALID_BINARY, status);
}

cl_int get_program_info(cl_program program, cl_program_info name, size_t size, void* value,
                        size_t* full_size) {
  if (!stand_in() || (name != CL_PROGRAM_BINARY_SIZES && name != CL_PROGRAM_BINARIES))
    return driver.clGetProgramInfo(program, name, size, value, full_size);
  const std::scoped_lock lock(binaries_mutex);
  const std::string& binary = binaries[program];
  if (name == CL_PROGRAM_BINARY_SIZES) return reply(Answer(binary.size()).bytes, size, value, full_size);
  if (value && size < sizeof(char*)) return CL_INVALID_VALUE;
  if (char* place = value ? *static_cast<char**>(value) : nullptr) binary.copy(place, binary.size());
  if (full_size) *full_size = sizeof(char*);
  return CL_SUCCESS;
}

bool is_opencl_1_1(cl_device_id device) { return identity_of(device) && identity_of(device)->is_opencl_1_1; }

cl_int build_program(cl_program program, cl_uint count, const cl_device_id* devices, const char* given,
                     void (*notify)(cl_program, void*), void* data) {
  std::string options = given ? given : "";
  std::vector<cl_device_id> real;
  for (cl_device_id device : std::span(devices, count)) {
    if (is_opencl_1_1(device) && options.find("-cl-std=CL1.2") != std::string::npos)
      return CL_INVALID_BUILD_OPTIONS;
    real.push_back(undisguised(device));
  }
  if (stand_in()) {
    // PoCL has no OpenCL C 2.0.
    if (const size_t at = options.find("CL2.0"); at != std::string::npos) options.replace(at, 5, "CL3.0");
    // Without doubles, 0.1 is a float.
    options += " -cl-single-precision-constant";
    if ((stand_in()->get<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_DENORM) == 0)
      options += " -cl-denorms-are-zero";
  }
  return driver.clBuildProgram(program, count, devices ? real.data() : nullptr, options.c_str(), notify,
                               data);
}

cl_int get_build_info(cl_program program, cl_device_id device, cl_program_build_info name, size_t size,
                      void* value, size_t* full_size) {
  const cl_int status =
      driver.clGetProgramBuildInfo(program, undisguised(device), name, size, value, full_size);
  // PoCL has no log of a build that the layer has refused.
  if (status == CL_INVALID_PROGRAM && name == CL_PROGRAM_BUILD_LOG && is_opencl_1_1(device))
    return reply(Answer("this device has only OpenCL C 1.1").bytes, size, value, full_size);
  return status;
}

}  // namespace

void intercept_programs(cl_icd_dispatch& layer) {
  layer.clCreateProgramWithSource = create_from_source;
  layer.clCreateProgramWithBinary = create_from_binary;
  layer.clGetProgramInfo = get_program_info;
  layer.clBuildProgram = build_program;
  layer.clGetProgramBuildInfo = get_build_info;
}

}  // namespace spy
