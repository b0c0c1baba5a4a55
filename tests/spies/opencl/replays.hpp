#pragma once

#include <optional>

#include "spy.hpp"

namespace spy {

inline constexpr cl_command_queue_properties queue_recordable_qcom = 1U << 30;
inline constexpr cl_device_info recordable_queue_max_size_qcom = 0x41DE;

/// Notes whether a new queue is one of Qualcomm's recordable ones.
void note_queue(cl_command_queue queue, bool is_recordable);

/// Takes a launch if its queue is recordable, and returns its status.
std::optional<cl_int> record_launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                                    const size_t* global, const size_t* local, bool has_events);

}  // namespace spy
