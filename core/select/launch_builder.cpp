#include "select/launch_builder.hpp"

#include <bit>

#include "base/fail.hpp"
#include "select/legalize.hpp"
#include "select/loop_budget.hpp"
#include "select/split.hpp"

namespace anygpu::detail {

std::string_view kernel_type(DataType type) {
  switch (compute_type(type)) {
    case DataType::int32: return "i32";
    case DataType::uint32: return "u32";
    case DataType::int64: return "i64";
    case DataType::uint64: return "u64";
    case DataType::float64: return "f64";
    default: return "f32";
  }
}

LaunchBuilder::LaunchBuilder(std::string_view kernel, const Instruction& instruction,
                             const Function& function, const Target& target)
    : function_(function),
      target_(target),
      stores_single_elements_(instruction.is<Rivals>() || instruction.is<Admit>()),
      has_f16_math_(target.tuning.f16_math && instruction.has_f16_factors &&
                    instruction.panels.kind == Panels::plain),
      uses_float16_(has_f16_math_ ||
                    (target.tuning.f16_math && function.form_of(instruction.output) == DataType::float16)) {
  launch_.kernel.name = kernel;
  launch_.group_size = target.tuning.group_size;
  define("LANES", target.tuning.lanes);

  const View& result = instruction.output;
  param("rows", result.layout.axes(0, -1).count());
  param("columns", result.size(-1));
  output("y", result);
  const Expression& terms = instruction.epilogue.expression;
  expression("EPILOGUE", instruction.epilogue, "t", "OPERAND");
  define_code("EPILOGUE_TYPE", fmt::format("{}v", kernel_type(terms.back().type)));
  define("TYPE", kernel_type(terms[0].fn == Fn::result ? terms[0].type : DataType::float32));
  define("INT16_INPUTS", has_int16_inputs(instruction));
}

void LaunchBuilder::define(std::string_view name, std::string_view value) {
  launch_.kernel.settings.push_back({std::string(name), std::string(value)});
}

void LaunchBuilder::define(std::string_view name, Index value) { define(name, fmt::to_string(value)); }

void LaunchBuilder::define_code(std::string_view name, std::string body, std::string_view parameters) {
  launch_.kernel.code.push_back({std::string(name), std::move(body), std::string(parameters)});
}

void LaunchBuilder::param(std::string_view name, Index value) {
  if (!std::in_range<std::int32_t>(value)) {
    fail<UnsupportedError>("a tensor is too large for the kernels' 32-bit indices (the parameter '{}' is {})",
                           name, value);
  }
  fields_ += fmt::format(" int {};", name);
  launch_.params.push_back(static_cast<std::int32_t>(value));
}

// For a number n below 2^31, n / value is the high word of 2n * magic, shifted right.
void LaunchBuilder::divisor(std::string_view name, Index value) {
  param(name, value);
  const auto divisor = static_cast<std::uint64_t>(std::max<Index>(value, 1));
  const int shift = static_cast<int>(std::bit_width(divisor - 1));
  const std::uint64_t magic = ((std::uint64_t{1} << (31 + shift)) + divisor - 1) / divisor;
  divisors_.emplace_back(launch_.params.size(), divisor);
  param(fmt::format("{}_magic", name), static_cast<std::int32_t>(magic));
  param(fmt::format("{}_shift", name), shift);
}

// A phone's GPU takes a dozen instructions for the high word of a product. (n + 0.5) * (1 / value) in float32
// truncates to the same quotient while n is small, however the product is rounded.
bool LaunchBuilder::choose_quotients() {
  const Processor processor = target_.capabilities.processor;
  if (processor == Processor::cpu || processor == Processor::desktop_gpu || largest_dividend_ >= 1 << 21)
    return false;
  for (const auto& [position, divisor] : divisors_)
    launch_.params[position] =
        std::bit_cast<std::int32_t>(static_cast<float>(1 / static_cast<double>(divisor)));
  return true;
}

void LaunchBuilder::float_param(std::string_view name, float value) {
  fields_ += fmt::format(" float {};", name);
  launch_.params.push_back(std::bit_cast<std::int32_t>(value));
}

void LaunchBuilder::input(std::string_view name, const View& view, Index walked_axes) {
  const bool repeats = view.layout.stride(-1) == 0 || view.size(-1) == 1;
  operand(name, view, walked_axes, false,
          repeats                                              ? "broadcast"
          : has_vector_rows(view.layout, target_.capabilities) ? "vector"
                                                               : "strided");
}

void LaunchBuilder::scalar_input(std::string_view name, const View& view, Index walked_axes) {
  operand(name, view, walked_axes, false, "broadcast");
}

bool LaunchBuilder::octet_input(std::string_view name, const View& view, Index walked_axes) {
  const bool is_octets = function_.form_of(view) == DataType::float16 && has_aligned_rows(view.layout, 8);
  is_octets ? operand(name, view, walked_axes, false, "vector", "octets") : input(name, view, walked_axes);
  return is_octets;
}

void LaunchBuilder::use_matrix_cores() {
  launch_.needs_full_subgroups = true;
  has_f16_math_ = false;
  uses_float16_ = target_.capabilities.has_f16_math;
}

void LaunchBuilder::scalar_output(std::string_view name, const View& view) {
  operand(name, view, 0, true, "strided");
}

void LaunchBuilder::output(std::string_view name, const View& view) {
  // A CPU checks each store for next to nothing, which saves it a variant.
  const bool whole_vectors = !target_.tuning.is_one_core() && !stores_single_elements_ &&
                             has_vector_rows(view.layout, target_.capabilities) &&
                             view.size(-1) % target_.tuning.lanes == 0;
  operand(name, view, view.rank() - 1, true, whole_vectors ? "vector" : "strided");
}

bool has_depth(const Window& window, const Layout& input, const Layout& output) {
  return input.size(1) != 1 || output.size(1) != 1 || window.size[0] != 1 || window.pad[0] != 0;
}

void LaunchBuilder::window(const Window& window, const Layout& input, const Layout& output) {
  define("HAS_DEPTH", has_depth(window, input, output));
  param("pitch_n", input.stride(0));
  for (Index axis = 0; axis < 3; ++axis) {
    const auto add = [&](std::string_view name, Index value) {
      param(fmt::format("{}_{}", name, "zyx"[axis]), value);
    };
    add("in", input.size(1 + axis));
    add("pitch", input.size(1 + axis) == 1 ? 0 : input.stride(1 + axis));
    divisor(fmt::format("out_{}", "zyx"[axis]), output.size(1 + axis));
    divisor(fmt::format("window_{}", "zyx"[axis]), window.size[axis]);
    add("stride", window.stride[axis]);
    add("dilation", window.dilation[axis]);
    add("pad", window.pad[axis]);
  }
}

void LaunchBuilder::operand(std::string_view name, const View& view, Index walked_axes, bool written,
                            std::string_view mode, std::string_view role) {
  const DataType type = compute_type(view.type);
  const Capabilities& capabilities = target_.capabilities;
  const DataType form = function_.form_of(view);
  const auto [first_byte, bytes] = byte_range_of(view, form);
  const int lanes = mode == "vector" ? 4 : 1;
  if (mode == "vector" && !has_aligned_rows(view.layout, lanes)) {
    if (bits_of(form) < 8) mode = "strided";
  } else if (mode == "vector" && capabilities.vector_alignment == 1 &&
             capabilities.processor != Processor::cpu) {
    mode = "aligned";  // Where vectors may lie anywhere, it pays to tell a GPU's compiler when they are.
  }
  const bool texel = !written && role.empty() && target_.tuning.texel_loads &&
                     may_be_texels(name, view, mode) &&
                     std::cmp_less_equal(bytes / size_of(form) / lanes, capabilities.max_texels);
  if (role.empty()) role = written ? "target" : role_of_input(form, mode, texel);
  uses_half_texels_ |= role == "half_texels";
  note_dividend(view.layout.axes(0, walked_axes).count());
  uses_narrow_stores_ |= written && mode == "strided" && is_narrow(form);
  note_type(type);
  launch_.bindings.push_back({first_byte, bytes, launch_.params.size(), form, texel ? lanes : 0, written});
  storages_.push_back(view.storage);
  param(fmt::format("{}_offset", name),
        view.layout.offset - static_cast<Index>(first_byte * 8 / bits_of(form)));
  param(fmt::format("{}_step", name), view.layout.stride(-1));
  operands_ += fmt::format(" \\\n  X({}, {}, {}, {}, {}, {}, {})", name, kernel_type(type),
                           storages_.size() - 1, role, is_narrow(form) ? name_of(form) : "wide", mode,
                           address_of(name, view.layout.axes(0, walked_axes).coalesced()));
}

std::string_view LaunchBuilder::role_of_input(DataType form, std::string_view mode, bool is_texels) const {
  const bool has_pointers = target_.capabilities.has_pointers;
  const bool is_halves =
      uses_float16_ && form == DataType::float16 && mode == (has_pointers ? "aligned" : "vector");
  if (!is_texels) return is_halves ? "halves" : "source";
  if (is_halves) return "half_texels";
  return form == DataType::float32 || form == DataType::float16 ? "texels" : "code_texels";
}

bool LaunchBuilder::may_be_texels(std::string_view name, const View& view, std::string_view mode) const {
  const DataType form = function_.form_of(view);
  if (!target_.capabilities.has_pointers) return bits_of(form) >= 8 && bits_of(form) <= 32;
  // OpenCL leaves it undefined what an image holds while a kernel writes to its buffer. So each image
  // constrains the memory plan, and only the factors of products are images.
  if (view.storage == storages_[0]) return false;
  const bool is_factor =
      name == "a" || name == "b" || name == "partners" || name == "pixels" || name == "weights";
  const bool is_float = form == DataType::float32 || form == DataType::float16;
  return is_factor && mode == "aligned" &&
         (is_float || (form == DataType::uint32 && function_.is_constant(view))) &&
         padded_bytes(function_.storages[view.storage].bytes()) <= target_.capabilities.max_textured_bytes;
}

void LaunchBuilder::note_type(DataType type) {
  uses_float64_ |= type == DataType::float64;
  uses_int64_ |= type == DataType::int64 || type == DataType::uint64;
}

/// The offset of row `i`. Only operands that do not coalesce pay for divisions.
std::string LaunchBuilder::address_of(std::string_view name, const Layout& walk) {
  // The divisors of more axes might not fit in the 1,024 bytes that OpenCL guarantees for arguments.
  const bool multiplies = walk.rank() <= 4;
  std::string address = fmt::format("p.{}_offset", name);
  std::string number = "i";
  for (Index axis = walk.rank() - 1; axis >= 0; --axis) {
    const std::string size = fmt::format("{}_size{}", name, axis);
    const std::string stride = fmt::format("{}_stride{}", name, axis);
    if (axis > 0) multiplies ? divisor(size, walk.shape[axis]) : param(size, walk.shape[axis]);
    std::string rest =
        multiplies ? fmt::format("QUOTIENT({}, {})", number, size) : fmt::format("{} / p.{}", number, size);
    if (walk.strides[axis] != 0) {
      param(stride, walk.strides[axis]);
      address += fmt::format(" + {} * p.{}",
                             axis > 0 ? fmt::format("({} - {} * p.{})", number, rest, size) : number, stride);
    }
    number = std::move(rest);
  }
  return address;
}

std::string LaunchBuilder::term_text(const Expression& terms, std::size_t position, std::string_view prefix) {
  const Term& term = terms[position];
  const std::string_view type = kernel_type(term.type);
  if (term.fn == Fn::result || term.fn == Fn::partner) return std::string(info_of(term.fn).name);
  if (term.fn == Fn::literal) {
    // A parameter, so that a constant which follows the input's shape does not cause a compile.
    const std::string name = fmt::format("{}c{}", prefix, position);
    param(name, static_cast<std::int32_t>(term.bits));
    if (size_of(term.type) == 4) return fmt::format("literal_{}(p.{})", type, name);
    param(name + "_high", static_cast<std::int32_t>(term.bits >> 32));
    return fmt::format("literal_{0}(p.{1}, p.{1}_high)", type, name);
  }
  const FnInfo& info = info_of(term.fn);
  const DataType argument = terms[term.args[0]].type;
  const std::string_view name = term.fn != Fn::convert                       ? info.name
                                : is_float(argument) && !is_float(term.type) ? "truncate"
                                                                             : "cast";
  const bool is_native =
      term.is_approximate || (target_.capabilities.divides_exactly && term.type == DataType::float32 &&
                              (term.fn == Fn::div || term.fn == Fn::sqrt));
  return fmt::format("{}{}_{}(v{})", is_native ? "own_" : "", name,
                     info.compares ? kernel_type(argument) : type,
                     fmt::join(std::span(term.args).first(info.arity), ", v"));
}

void LaunchBuilder::expression(std::string_view name, const Epilogue& terms, std::string_view prefix,
                               std::string_view loader) {
  for (std::size_t i = 0; i < terms.operands.size(); ++i)
    input(fmt::format("{}{}", prefix, i), terms.operands[i]);
  std::string lines;
  for (std::size_t i = 0; const Term& term : terms.expression) {
    note_type(term.type);
    epilogue_iterations_ += loop_budget::of_term(term);
    const std::string value = term.fn == Fn::operand ? fmt::format("{}({}{})", loader, prefix, term.args[0])
                                                     : term_text(terms.expression, i, prefix);
    lines += fmt::format("\\\n  const {}v v{} = {}; ", kernel_type(term.type), i++, value);
  }
  define_code(name, std::move(lines));
  define_code(fmt::format("{}_VALUE", name), fmt::format("v{}", terms.last()));
}

Step LaunchBuilder::finish(Index work_items, Index loop_iterations) {
  param("items", work_items);
  return finish({ceil_div(work_items, launch_.group_size), 1, 1}, loop_iterations);
}

Step LaunchBuilder::finish(const std::array<Index, 3>& groups, Index loop_iterations) {
  const Capabilities& capabilities = target_.capabilities;
  if (uses_int64_ && !capabilities.info.has_int64)
    fail<UnsupportedError>("the device has no 64-bit integers");
  if (uses_float64_ && !capabilities.info.has_float64) fail<UnsupportedError>("the device has no float64");
  for (const Launch::Binding& binding : launch_.bindings) {
    if (binding.bytes <= capabilities.max_binding_bytes) continue;
    fail<UnsupportedError>("an operand that cannot be split spans {} bytes, and the device binds at most {}",
                           binding.bytes, capabilities.max_binding_bytes);
  }
  if (std::ssize(storages_) > capabilities.max_bindings) {
    fail<UnsupportedError>("the kernel needs {} buffers, and the device binds at most {}", storages_.size(),
                           capabilities.max_bindings);
  }
  if (loop_iterations > capabilities.max_loop_iterations) {
    fail<UnsupportedError>("a work-item may need {} loop iterations, and the driver stops at {}",
                           loop_iterations, capabilities.max_loop_iterations);
  }
  note_dividend(std::max(groups[0] * launch_.group_size, groups[2]));
  for (std::size_t axis = 0; axis < 3; ++axis) {
    param(fmt::format("first_{}", "xyz"[axis]), 0);
    launch_.groups[axis] = static_cast<std::uint32_t>(groups[axis]);
  }

  define("GROUP_SIZE", launch_.group_size);
  define("FLOAT_QUOTIENTS", choose_quotients());
  if (!capabilities.has_pointers) {
    define("USES_NARROW_STORES", uses_narrow_stores_);
    define("USES_HALF_TEXELS", uses_half_texels_);
  }
  define("F16_MATH", has_f16_math_);
  define("USES_FLOAT16", uses_float16_);
  define("USES_INT64", uses_int64_);
  define("USES_FLOAT64", uses_float64_);
  define_code("PARAM_FIELDS", std::move(fields_));
  define_code("OPERANDS", std::move(operands_), "(X)");
  return {std::move(launch_), std::move(storages_)};
}

}  // namespace anygpu::detail
