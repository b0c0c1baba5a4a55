// Buffers and images: their limits, the heap that they fill, and what a new one holds.
#include <atomic>
#include <vector>

#include "devices.hpp"

namespace spy {
namespace {

std::atomic<cl_ulong> bytes_in_use;

void give_back(cl_mem buffer, void* /*data*/) {
  size_t size = 0;
  driver.clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, nullptr);
  bytes_in_use -= size;
}

cl_ulong largest_real_buffer(cl_context context) {
  cl_device_id device = nullptr;
  driver.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof(cl_device_id), static_cast<void*>(&device),
                          nullptr);
  cl_ulong size = 0;
  driver.clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof size, &size, nullptr);
  return size;
}

cl_mem create_real_buffer(cl_context context, cl_mem_flags flags, size_t size, void* data, cl_int* status) {
  if (data || size == 0 || !(stand_in() || acts_as("garbage")))
    return driver.clCreateBuffer(context, flags, size, data, status);
  // A stand-in may promise more than PoCL has.
  if (size > largest_real_buffer(context))
    return refuse(stand_in() ? CL_MEM_OBJECT_ALLOCATION_FAILURE : CL_INVALID_BUFFER_SIZE, status);
  // It is NaN as float and as half. Filling through a queue would wait for other work, and so hide races.
  std::vector<cl_uchar> garbage(size, 0xff);
  return driver.clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, size, garbage.data(), status);
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void* data, cl_int* status) {
  report("allocate");
  if (stand_in() && size > stand_in()->get<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE))
    return refuse(CL_INVALID_BUFFER_SIZE, status);
  const auto heap = heap_bytes();
  if (!heap) return create_real_buffer(context, flags, size, data, status);

  cl_mem buffer = (bytes_in_use += size) <= *heap ? create_real_buffer(context, flags, size, data, status)
                                                  : refuse(CL_MEM_OBJECT_ALLOCATION_FAILURE, status);
  if (buffer) {
    driver.clSetMemObjectDestructorCallback(buffer, give_back, nullptr);
  } else {
    bytes_in_use -= size;
  }
  return buffer;
}

cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                    const cl_image_desc* shape, void* data, cl_int* status) {
  if (stand_in() && shape->image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER &&
      shape->image_width > stand_in()->get<size_t>(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE))
    return refuse(CL_INVALID_IMAGE_SIZE, status);
  report("image");
  return driver.clCreateImage(context, flags, format, shape, data, status);
}

}  // namespace

void intercept_memory(cl_icd_dispatch& layer) {
  layer.clCreateBuffer = create_buffer;
  layer.clCreateImage = create_image;
}

}  // namespace spy
