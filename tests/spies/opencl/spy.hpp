// An OpenCL layer that reports on standard error what anygpu asks of the driver, unless SPY_QUIET is 1.
// SPY_ACTS_AS lists roles, with commas between them, that make PoCL seem like another driver:
//
//   arm, qualcomm   a stand-in for that vendor's driver: it has its identity and its limits (identities.cpp),
//                   takes the liberties that OpenCL C allows (prelude.cpp), and includes `garbage`
//   crowded         it lists five devices, of which the best that works comes last
//   garbage         its new buffers are full of 0xff
//   no-timestamps   it refuses queues that can profile
//   idle            it runs no kernel
//   small-groups    its kernels run in groups of at most 64
//   no-blocks       it cannot compile the blocks kernel
//   priorities      it has cl_khr_priority_hints
//   arm-dots        it lists Arm's integer dot product
//
// These are for the replays of recorded launches. The first three need `qualcomm`.
//
//   unordered-replays  it runs a recording backwards
//   full-recordings    it can end no recording after the first
//   failing-replays    it runs out of resources from the third replay on
//   pending-replays    it takes a command buffer to be still running from the third replay on
//   future-replays     its cl_khr_command_buffer has a revision that does not exist yet
//
// SPY_HEAP_MIB sets the size of the device's memory.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_ext.h>
#include <CL/cl_layer.h>

#include <string_view>

namespace spy {

/// The functions below the layer.
inline cl_icd_dispatch driver;

bool acts_as(std::string_view role);

/// Prints "spy: ", then the event, as one line.
void report(std::string_view event);

/// Ends a clGet...Info function.
cl_int reply(std::string_view bytes, size_t size, void* value, size_t* full_size);

/// Ends a clCreate function that fails.
inline std::nullptr_t refuse(cl_int reason, cl_int* status) {
  if (status) *status = reason;
  return nullptr;
}

void intercept_devices(cl_icd_dispatch& layer);
void intercept_memory(cl_icd_dispatch& layer);
void intercept_programs(cl_icd_dispatch& layer);
void intercept_kernels(cl_icd_dispatch& layer);
void intercept_queues(cl_icd_dispatch& layer);
void intercept_replays(cl_icd_dispatch& layer);

}  // namespace spy
