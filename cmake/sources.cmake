# The releases that ANYGPU_FETCH builds from. scripts/requirements/sources.txt names the same ones as Debian packs them.

# Takes a name, a GitHub repository, a tag or commit, the SHA-256 of its archive, and the files that hold its licence.
macro(pin_source name repository revision sha256)
  set(${name}_archive URL "https://github.com/${repository}/archive/${revision}.tar.gz" URL_HASH SHA256=${sha256})
  set(${name}_licences ${ARGN})
endmacro()

pin_source(cli11 CLIUtils/CLI11 v2.4.1
           73b7ec52261ce8fe980a29df6b4ceb66243bb0b779451dbd3d014cfec9fdbb58 LICENSE)
pin_source(flatbuffers google/flatbuffers v23.5.26
           1cce06b17cddd896b6d73cc047e36a254fb8df4d7ea18a46acf16c4c0cd3f3f3 LICENSE)
pin_source(fmt fmtlib/fmt 10.1.1
           78b8c0a72b1c35e4443a7e308df52498252d1cefc2b08c9a97bc9ee6cfe61f8b LICENSE.rst)
pin_source(glslang KhronosGroup/glslang vulkan-sdk-1.4.309.0
           0637ee88ce58a998e4bd9cb76f73f3a8aeadb56f0826faf0dd369710edc263eb LICENSE.txt)
pin_source(googletest google/googletest v1.16.0
           78c676fc63881529bf97bf9d45948d905a66833fbfa5318ea2cd7478cb98f399)
pin_source(highway google/highway 1.2.0
           7e0be78b8318e8bdbf6fa545d2ecb4c90f947df03f7aadc42c1967f019e63343 LICENSE LICENSE-BSD3)
pin_source(json nlohmann/json v3.11.3
           0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406 LICENSE.MIT)
pin_source(libexif libexif/libexif libexif-0_6_25-release
           ee0795432c20d2fdb2a8a579dd6fc0e19d402e36f14f42c03ab60d2345950f09 COPYING)
pin_source(opencl-headers KhronosGroup/OpenCL-Headers v2024.10.24
           159f2a550592bae49859fee83d372acd152328fdf95c0dcd8b9409f8fad5db93 LICENSE)
pin_source(protozero mapbox/protozero v1.8.1
           6c7a896f1dc08435e8cd4f3780ff688cd0bfce6890599b755f6f3cb36398dc25 LICENSE.md LICENSE.from_folly)
pin_source(spirv-headers KhronosGroup/SPIRV-Headers vulkan-sdk-1.4.309.0
           a96f8b4f2dfb18f7432e5c523e220ab0075372a9509e0c25fbff21c76af0de7c LICENSE)
pin_source(stb nothings/stb 5c205738c191bcb0abc65c4febfa9bd25ff35234
           cfeab9f800961882d6d22ddf36e965523b33002f4f937de08321304c9ba72af3 LICENSE)
pin_source(vulkan-headers KhronosGroup/Vulkan-Headers vulkan-sdk-1.4.309.0
           2bc1b4127950badc80212abf1edfa5c3b5032f3425edf37255863ba7592c1969 LICENSE.md LICENSES/Apache-2.0.txt)
pin_source(xxhash Cyan4973/xxHash v0.8.3
           aae608dfe8213dfd05d909a57718ef82f30722c392344583d3f39050c7f29a80 LICENSE)
