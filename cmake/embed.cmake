# Writes OUTPUT, a C++ file that holds the text of every file under ROOT's kernels/, shaders/ and core/profile/page/.
file(GLOB paths RELATIVE "${ROOT}" "${ROOT}/kernels/*" "${ROOT}/shaders/*" "${ROOT}/core/profile/page/*")
set(rows "")
foreach(path IN LISTS paths)
  file(READ "${ROOT}/${path}" text)
  # MSVC takes at most 16 kB in one literal, so each paragraph gets its own.
  string(REPLACE "\n\n" "\n)embedded\" R\"embedded(\n" text "${text}")
  string(APPEND rows "{\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"device/kernel_source.hpp\"
namespace anygpu::detail {
constexpr EmbeddedFile files[] = {\n${rows}};
std::span<const EmbeddedFile> embedded_files() { return files; }
}
")
