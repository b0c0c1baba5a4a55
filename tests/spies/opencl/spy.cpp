#include "spy.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace spy {

bool acts_as(std::string_view role) {
  const char* roles = std::getenv("SPY_ACTS_AS");
  return roles && (',' + std::string(roles) + ',').find(',' + std::string(role) + ',') != std::string::npos;
}

void report(std::string_view event) {
  const char* quiet = std::getenv("SPY_QUIET");
  if (quiet && quiet == std::string_view("1")) return;
  // In one call, so that the lines of several threads do not mix.
  std::fputs(("spy: " + std::string(event) + '\n').c_str(), stderr);
}

cl_int reply(std::string_view bytes, size_t size, void* value, size_t* full_size) {
  if (value && size < bytes.size()) return CL_INVALID_VALUE;
  if (value) bytes.copy(static_cast<char*>(value), size);
  if (full_size) *full_size = bytes.size();
  return CL_SUCCESS;
}

}  // namespace spy

cl_int clGetLayerInfo(cl_layer_info param_name, size_t /*param_value_size*/, void* param_value,
                      size_t* param_value_size_ret) {
  if (param_name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (param_value) *static_cast<cl_layer_api_version*>(param_value) = CL_LAYER_API_VERSION_100;
  if (param_value_size_ret) *param_value_size_ret = sizeof(cl_layer_api_version);
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch, cl_uint* num_entries_ret,
                   const cl_icd_dispatch** layer_dispatch_ret) {
  static cl_icd_dispatch layer;
  *num_entries_ret = std::min<cl_uint>(num_entries, sizeof layer / sizeof(void*));
  std::memcpy(&spy::driver, target_dispatch, *num_entries_ret * sizeof(void*));
  layer = spy::driver;
  spy::intercept_devices(layer);
  spy::intercept_memory(layer);
  spy::intercept_programs(layer);
  spy::intercept_kernels(layer);
  spy::intercept_queues(layer);
  spy::intercept_replays(layer);
  *layer_dispatch_ret = &layer;
  return CL_SUCCESS;
}
