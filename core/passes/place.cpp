#include <algorithm>
#include <set>

#include "passes/passes.hpp"

namespace anygpu::detail {
namespace {

class Placer {
 public:
  Placer(Function& function, int device_count, const Refusal& refusal)
      : function_(function),
        instructions_(function.instructions),
        uses_(function),
        device_count_(device_count),
        refusal_(refusal),
        reasons_(instructions_.size()) {}

  std::vector<Fallback> place() {
    // All the writers of a storage share a device, so that a transfer moves a whole storage.
    for (const std::vector<int>& writers : uses_.writers) place_by_preference(writers);

    std::vector<bool> seen(instructions_.size());
    for (int position = 0; position < std::ssize(instructions_); ++position) {
      if (!seen[position] && is_movable(position)) move_if_fewer_transfers(island_around(position, seen));
    }

    std::vector<Fallback> fallbacks;
    for (std::size_t position = 0; position < instructions_.size(); ++position) {
      const Instruction& instruction = instructions_[position];
      if (instruction.device == 0) continue;
      const bool refused = !reasons_[position].empty();
      fallbacks.push_back(
          {instruction.first_node(), instruction.device, refused,
           refused ? reasons_[position] : "it lies beside a fallback, and following it saves transfers"});
    }
    return fallbacks;
  }

 private:
  std::optional<std::string> refusal_of(const std::vector<int>& group, int device) const {
    for (const int position : group) {
      if (auto reason = refusal_(instructions_[position], device)) return reason;
    }
    return std::nullopt;
  }

  void assign(const std::vector<int>& group, int device) {
    for (const int position : group) instructions_[position].device = device;
  }

  void place_by_preference(const std::vector<int>& group) {
    int device = 0;
    std::string reasons;
    for (; device < device_count_; ++device) {
      const std::optional<std::string> reason = refusal_of(group, device);
      if (!reason) break;
      reasons += (device > 0 ? "; " : "") + *reason;
    }
    assign(group, device);
    for (const int position : group) reasons_[position] = reasons;
  }

  /// Elementwise work costs about what its transfer does, so only that may leave the preferred device.
  bool is_movable(int position) const {
    const Instruction& instruction = instructions_[position];
    return instruction.device == 0 && instruction.is<Map>() &&
           uses_.writers[instruction.output.storage].size() == 1;
  }

  /// The movable instructions connected to `first`.
  std::vector<int> island_around(int first, std::vector<bool>& seen) const {
    std::vector<int> island{first};
    seen[first] = true;
    for (std::size_t i = 0; i < island.size(); ++i) {
      const std::set<int>& readers = uses_.readers[instructions_[island[i]].output.storage];
      std::vector<int> neighbours(readers.begin(), readers.end());
      for (const View& view : instructions_[island[i]].reads()) {
        neighbours.insert(neighbours.end(), uses_.writers[view.storage].begin(),
                          uses_.writers[view.storage].end());
      }
      for (const int neighbour : neighbours) {
        if (seen[neighbour] || !is_movable(neighbour)) continue;
        seen[neighbour] = true;
        island.push_back(neighbour);
      }
    }
    return island;
  }

  /// Inputs and outputs count as being on the preferred device.
  std::size_t transfers_of(const std::set<StorageId>& storages) const {
    std::size_t count = 0;
    for (const StorageId storage : storages) {
      if (function_.storages[storage].constant) continue;
      const std::vector<int>& writers = uses_.writers[storage];
      std::set<int> devices{writers.empty() ? 0 : instructions_[writers[0]].device};
      for (const int reader : uses_.readers[storage]) devices.insert(instructions_[reader].device);
      if (uses_.is_output[storage]) devices.insert(0);
      count += devices.size() - 1;
    }
    return count;
  }

  void move_if_fewer_transfers(const std::vector<int>& island) {
    std::set<StorageId> touched;
    for (const int position : island) {
      touched.insert(instructions_[position].output.storage);
      for (const View& view : instructions_[position].reads()) touched.insert(view.storage);
    }
    int best = 0;
    std::size_t fewest = transfers_of(touched);
    for (int device = 1; device < device_count_ && fewest > 0; ++device) {
      assign(island, device);
      const std::size_t transfers = transfers_of(touched);
      if (transfers >= fewest || refusal_of(island, device)) continue;
      best = device;
      fewest = transfers;
    }
    assign(island, best);
  }

  const Function& function_;
  std::vector<Instruction>& instructions_;
  Uses uses_;
  int device_count_;
  const Refusal& refusal_;
  std::vector<std::string> reasons_;
};

}  // namespace

std::vector<Fallback> place(Function& function, int device_count, const Refusal& refusal) {
  return Placer(function, device_count, refusal).place();
}

}  // namespace anygpu::detail
