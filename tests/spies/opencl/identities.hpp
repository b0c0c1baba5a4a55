// What the imitated platforms and devices say about themselves.
#pragma once

#include <cstring>
#include <map>
#include <span>
#include <string>

#include "spy.hpp"

namespace spy {

/// The bytes that a clGet...Info function returns.
struct Answer {
  Answer(const char* text) : bytes(text, std::strlen(text) + 1) {}
  template <class T>
  Answer(const T& value) : bytes(reinterpret_cast<const char*>(&value), sizeof value) {}

  std::string bytes;
};

/// Answers by the name of the query, be it of a platform, a device or a kernel. PoCL answers the rest.
struct Identity {
  std::map<cl_uint, Answer> answers;
  bool is_opencl_1_1 = false;
  bool opens = true;

  const Answer* find(cl_uint name) const {
    const auto found = answers.find(name);
    return found == answers.end() ? nullptr : &found->second;
  }

  template <class T>
  T get(cl_uint name) const {
    T value{};
    answers.at(name).bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
};

/// Of the role `arm` or `qualcomm`; otherwise null.
const Identity* stand_in();

/// The devices of the role `crowded`.
std::span<const Identity> crowd();

}  // namespace spy
