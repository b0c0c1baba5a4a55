#include "base/fail.hpp"

namespace anygpu::detail {

void rethrow_within(std::string_view context) {
  try {
    throw;
  } catch (const ModelError& error) {
    fail<ModelError>("{}: {}", context, error.what());
  } catch (const InputError& error) {
    fail<InputError>("{}: {}", context, error.what());
  } catch (const UnsupportedError& error) {
    fail<UnsupportedError>("{}: {}", context, error.what());
  } catch (const DeviceError& error) {
    fail<DeviceError>("{}: {}", context, error.what());
  }
}

}  // namespace anygpu::detail
