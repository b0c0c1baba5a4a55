#include "os/per_thread.hpp"

#include <utility>
#include <vector>

#include "os/windows/win32.hpp"

namespace anygpu::detail::os {
namespace {

using KeptObjects = std::vector<std::shared_ptr<void>>;

void WINAPI release_kept(void* objects) { delete static_cast<KeptObjects*>(objects); }

/// Windows calls back as each thread ends, so the library must stay loaded.
DWORD open_slot() {
  HMODULE own = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<LPCWSTR>(&release_kept), &own);
  const DWORD slot = FlsAlloc(release_kept);
  if (slot == FLS_OUT_OF_INDEXES) throw std::system_error(last_error());
  return slot;
}

}  // namespace

void* keep_until_thread_ends(std::shared_ptr<void> object) {
  static const DWORD slot = open_slot();
  auto* objects = static_cast<KeptObjects*>(FlsGetValue(slot));
  if (!objects) FlsSetValue(slot, objects = new KeptObjects());
  return objects->emplace_back(std::move(object)).get();
}

}  // namespace anygpu::detail::os
