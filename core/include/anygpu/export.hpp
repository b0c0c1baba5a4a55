#pragma once

#ifndef _WIN32
#define ANYGPU_API __attribute__((visibility("default")))
#elif defined(ANYGPU_BUILDING)
#define ANYGPU_API __declspec(dllexport)
#else
#define ANYGPU_API __declspec(dllimport)
#endif

namespace anygpu::detail {
struct Access;
}  // namespace anygpu::detail
