#pragma once

// The plug-in links nothing of ONNX Runtime's, which hands it a table of functions.
#define ORT_API_MANUAL_INIT
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include "anygpu/error.hpp"

namespace anygpu::ort {

inline constexpr const char* provider_name = "AnyGpuExecutionProvider";

/// Every callback goes through this, since no exception may reach ONNX Runtime.
template <class Action>
OrtStatus* catching(Action action) noexcept {
  try {
    action();
    return nullptr;
  } catch (const InputError& error) {
    return Ort::GetApi().CreateStatus(ORT_INVALID_ARGUMENT, error.what());
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_EP_FAIL, error.what());
  }
}

}  // namespace anygpu::ort
