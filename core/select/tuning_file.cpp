#include "select/tuning_file.hpp"

#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "device/kernel_cache.hpp"
#include "os/files.hpp"
#include "os/paths.hpp"
#include "select/candidates.hpp"

namespace anygpu::detail {
namespace {

using Json = nlohmann::json;

constexpr int format_version = 1;

}  // namespace

TuningFile::TuningFile(const std::filesystem::path& cache_dir, DeviceInfo device)
    : device_(std::move(device)) {
  const std::filesystem::path folder = KernelCache(cache_dir).folder();
  if (folder.empty()) return;
  const std::string identity = device_.name + '\n' + device_.driver;
  path_ = folder / "tuning" / (digest_of(std::as_bytes(std::span(identity))).hex() + ".json");
  const std::optional<std::string> text = os::read_file(path_);
  if (!text) return;
  try {
    const Json file = Json::parse(*text);
    if (const int version = file.at("format"); version != format_version) {
      fail<InputError>(
          "{}: this tuning file is from another release of anygpu (expected format {}, found {}); "
          "delete it and run `anygpu tune` again",
          os::text_of(path_), format_version, version);
    }
    file.at("checked").get_to(checked);
    file.at("winners").get_to(winners);
  } catch (const Json::exception& error) {
    fail<InputError>("{}: this tuning file is damaged ({}); delete it and run `anygpu tune` again",
                     os::text_of(path_), error.what());
  }
}

void TuningFile::save() const {
  if (path_.empty())
    throw Error("there is no cache folder to keep the results in; set ANYGPU_CACHE_DIR to one");
  const Json file{{"format", format_version},
                  {"device", device_.name},
                  {"driver", device_.driver},
                  {"checked", checked},
                  {"winners", winners}};
  const std::string text = file.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
  if (const std::error_code error = os::replace_file(path_, text))
    fail<Error>("{}: cannot write the tuning file: {}", os::text_of(path_), error.message());
}

void TuningFile::apply_to(Target& target) const {
  if (checked.empty() && winners.empty()) return;
  const std::vector<Candidate> candidates = candidates_for(target.capabilities);
  for (const Candidate& candidate : candidates) {
    if (checked.contains(candidate.name)) candidate.apply(target.tuning);
  }
  for (const auto& [signature, name] : winners) {
    const auto candidate = std::ranges::find(candidates, name, &Candidate::name);
    if (candidate == candidates.end()) continue;
    auto tuned = std::make_shared<Target>(target.capabilities, target.tuning);
    candidate->apply(tuned->tuning);
    target.winners[signature] = std::move(tuned);
  }
}

}  // namespace anygpu::detail
