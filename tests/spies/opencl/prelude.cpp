#include "prelude.hpp"

#include <set>

#include "tokens.hpp"

namespace spy {
namespace {

// `a SPY_BY_RECIPROCAL(b)` is `a * (1 / b)` if b holds floats, and otherwise `a / b`. Constants stay
// constant. A reciprocal that overflowed or were subnormal would break the bound of 2.5 ULP, so such a b
// still divides.
constexpr std::string_view division_by_reciprocal = R"(
#if __OPENCL_C_VERSION__ >= 120
#define SPY_FUNCTION static __attribute__((overloadable))
#else
#define SPY_FUNCTION __attribute__((overloadable))
#endif
#define SPY_RECIPROCAL(T)                                                                      \
  SPY_FUNCTION T spy_divisor(T b) { return isnormal(b) & isnormal(1.0f / b) ? (T)(1.0f) : b; } \
  SPY_FUNCTION T spy_factor(T b) { return isnormal(b) & isnormal(1.0f / b) ? 1.0f / b : (T)(1.0f); }
SPY_RECIPROCAL(float) SPY_RECIPROCAL(float2) SPY_RECIPROCAL(float3)
SPY_RECIPROCAL(float4) SPY_RECIPROCAL(float8) SPY_RECIPROCAL(float16)

#define SPY_IF_FLOAT(b, then, otherwise)                                                                \
  __builtin_choose_expr(                                                                                \
      _Generic((b), float: 1, float2: 1, float3: 1, float4: 1, float8: 1, float16: 1, default: 0), then, \
      otherwise)
#define SPY_CALL(function, b, if_constant) \
  __builtin_choose_expr(__builtin_constant_p(b), if_constant, function(SPY_IF_FLOAT(b, (b), 1.0f)))
#define SPY_BY_RECIPROCAL(b)                           \
  / SPY_IF_FLOAT(b, SPY_CALL(spy_divisor, b, 1), (b)) \
  * SPY_IF_FLOAT(b, SPY_CALL(spy_factor, b, (char)1 / (b)), (char)1)
)";

// A result is computed in double, which leaves an error of half an ULP, and then moved towards zero by one
// ULP less than its bound. The results that the specification fixes stay: zeros, infinities and NaN, those of
// a zero or an infinity, and the powers of 1.
constexpr std::string_view inexact_functions = R"(
SPY_FUNCTION float spy_worsen(float result, int bound, bool is_fixed) {
  return is_fixed || !isnormal(result) || fabs(result) < 2 * FLT_MIN ? result
                                                                     : as_float(as_int(result) - (bound - 1));
}
#define SPY_IS_EDGE(x) (x == 0 || isinf(x))
#define SPY_VECTORS(DEFINE, f)                                                      \
  DEFINE(f, float2, lo, hi) DEFINE(f, float3, s01, s2) DEFINE(f, float4, lo, hi) \
  DEFINE(f, float8, lo, hi) DEFINE(f, float16, lo, hi)
#define SPY_HALVES_1(f, T, low, high) SPY_FUNCTION T f(T x) { return (T)(f(x.low), f(x.high)); }
#define SPY_HALVES_2(f, T, low, high) \
  SPY_FUNCTION T f(T x, T y) { return (T)(f(x.low, y.low), f(x.high, y.high)); }
#define SPY_INEXACT_1(f, bound)                                      \
  SPY_FUNCTION __attribute__((noinline)) float spy_##f(float x) {    \
    return spy_worsen(f((double)x), bound, SPY_IS_EDGE(x));          \
  }                                                                  \
  SPY_VECTORS(SPY_HALVES_1, spy_##f)
#define SPY_INEXACT_2(f, bound)                                                                    \
  SPY_FUNCTION __attribute__((noinline)) float spy_##f(float x, float y) {                         \
    return spy_worsen(f((double)x, (double)y), bound, SPY_IS_EDGE(x) || SPY_IS_EDGE(y) || x == 1); \
  }                                                                                                \
  SPY_VECTORS(SPY_HALVES_2, spy_##f)
)";

// Both stand-ins list cl_khr_subgroups, which needs OpenCL C 2.0. Where PoCL lacks it, each work-item is a
// subgroup of its own.
constexpr std::string_view subgroups_of_one = R"(
#if __OPENCL_C_VERSION__ >= 200 && !defined(cl_khr_subgroups)
#define get_num_sub_groups() (uint)(get_local_size(0) * get_local_size(1) * get_local_size(2))
#define get_sub_group_id() \
  (uint)((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0))
#define get_sub_group_local_id() 0u
#define sub_group_reduce_add(x) (x)
#define sub_group_reduce_max(x) (x)
#endif
)";

struct Builtin {
  std::string_view name;
  int bound;  ///< In ULP, from section 7.4 of the OpenCL 1.2 specification.
  int arguments = 1;
};

constexpr Builtin builtins[] = {
    {"sqrt", 3},  {"rsqrt", 2}, {"cbrt", 2},  {"hypot", 4, 2}, {"pow", 16, 2}, {"powr", 16, 2},
    {"exp", 3},   {"exp2", 3},  {"exp10", 3}, {"expm1", 3},    {"log", 3},     {"log2", 3},
    {"log10", 3}, {"log1p", 2}, {"sin", 4},   {"cos", 4},      {"tan", 5},     {"asin", 4},
    {"acos", 4},  {"atan", 5},  {"sinh", 4},  {"cosh", 4},     {"tanh", 5},    {"atan2", 6, 2},
    {"asinh", 4}, {"acosh", 4}, {"atanh", 5}, {"erf", 16},     {"erfc", 16},
};

std::string redefinition(const std::string& name, const std::string& meaning) {
  return "#undef " + name + "\n#define " + name + ' ' + meaning + '\n';
}

/// Only of those that the source names, since each adds to the time of a build.
std::string inexact_builtins(std::string_view source) {
  std::set<std::string_view> named;
  for (const Token& token : tokens_of(source)) named.insert(token.text);
  std::string text(inexact_functions);
  for (const Builtin& builtin : builtins) {
    if (!named.contains(builtin.name)) continue;
    const std::string name(builtin.name);
    text += "SPY_INEXACT_" + std::to_string(builtin.arguments) + '(' + name + ", " +
            std::to_string(builtin.bound) + ")\n" + redefinition(name, "spy_" + name);
  }
  return text;
}

/// As macros, so that they are errors only where the compiler would see them.
std::string forbidden_names() {
  std::string text = "#undef cl_khr_fp64\n#define SPY_ERROR(words) _Pragma(#words)\n";
  const auto forbid = [&](const std::string& name, const std::string& reason) {
    text += redefinition(name, "SPY_ERROR(GCC error \"'" + name + "' " + reason + "\") " + name);
  };
  const auto reserve = [&](const std::string& name) { forbid(name, "is reserved"); };
  const std::string widths[] = {"", "2", "3", "4", "8", "16"};

  reserve("complex");
  reserve("imaginary");
  for (const std::string& width : widths) {
    forbid("double" + width, "needs cl_khr_fp64");
    forbid("convert_double" + width, "needs cl_khr_fp64");
    reserve("quad" + width);
    reserve("ulonglong" + width);
    if (width.empty()) continue;
    reserve("bool" + width);
    for (const std::string& matrix : {"float" + width + 'x', "double" + width + 'x'}) {
      for (const std::string& columns : widths)
        if (!columns.empty()) reserve(matrix + columns);
    }
  }
  return text;
}

}  // namespace

std::string prelude_for(std::string_view source) {
  return std::string(division_by_reciprocal) + std::string(subgroups_of_one) + inexact_builtins(source) +
         forbidden_names();
}

}  // namespace spy
