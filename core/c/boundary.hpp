#pragma once

#include <algorithm>
#include <cstring>
#include <span>

#include "anygpu/anygpu.h"
#include "anygpu/session.hpp"
#include "base/fail.hpp"

struct anygpu_device {
  anygpu::Device device;
};

struct anygpu_tensor {
  anygpu::Tensor tensor;
};

// What all the functions of the C API share: errors in place of exceptions, and the checks of C's arguments.
namespace anygpu::detail::c {

anygpu_error* error_of(const std::exception& error) noexcept;

template <class Action>
anygpu_error* catching(Action action) noexcept {
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    return error_of(error);
  }
}

template <class T>
T& required(T* pointer, std::string_view name) {
  if (!pointer) fail<InputError>("the argument '{}' is null", name);
  return *pointer;
}

template <class T>
std::span<T> array_of(T* items, std::size_t count, std::string_view name) {
  return count == 0 ? std::span<T>() : std::span(&required(items, name), count);
}

template <class T>
const T& item_of(const std::vector<T>& items, std::size_t index, std::string_view what) {
  if (index >= items.size()) fail<InputError>("there is no {} {}: there are {}", what, index, items.size());
  return items[index];
}

/// The caller may have been built with an older header or a newer one.
template <class Struct>
void check_struct_size(const Struct& given) {
  constexpr std::size_t most = 4096;
  if (given.struct_size < sizeof(std::size_t) || given.struct_size > most)
    fail<InputError>("a struct's struct_size is {}; set it to the sizeof the struct", given.struct_size);
}

/// Fields that the caller's struct lacks are zero.
template <class Struct>
Struct received(const Struct* given) {
  Struct known{};
  if (!given) return known;
  check_struct_size(*given);
  const std::span bytes(reinterpret_cast<const std::byte*>(given), given->struct_size);
  const std::size_t shared = std::min(bytes.size(), sizeof known);
  if (std::ranges::any_of(bytes.subspan(shared), [](std::byte each) { return each != std::byte{0}; }))
    fail<UnsupportedError>("an option is set that is newer than this library, which is anygpu {}", version());
  std::memcpy(&known, given, shared);
  return known;
}

/// Fields that this library lacks become zero.
template <class Struct>
void hand_back(Struct known, Struct* place, std::string_view name) {
  check_struct_size(required(place, name));
  known.struct_size = place->struct_size;
  std::memset(place, 0, known.struct_size);
  std::memcpy(place, &known, std::min(known.struct_size, sizeof known));
}

std::map<std::string, Shape> shapes_of(const anygpu_named_shape* shapes, std::size_t count);
SessionOptions session_options(const anygpu_options& options);

}  // namespace anygpu::detail::c
