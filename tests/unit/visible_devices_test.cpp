#include "analysis/visible_devices.hpp"

#include "base/format.hpp"
#include "unit/support.hpp"

namespace gpufacts::visible_devices_test {

Snapshot machine_with(const std::vector<std::string>& names) {
  Snapshot machine;
  machine.system.set("count", names.size());
  for (const std::string& name : names) {
    Gpu gpu;
    gpu.set("index", machine.gpus.size());
    gpu.set("name", name);
    gpu.set("uuid", formatted("GPU-0a1b2c3d-000{}-4000-8000-00000000a100", machine.gpus.size()));
    machine.gpus.push_back(gpu);
  }
  return machine;
}

using Indices = std::set<std::int64_t>;

TEST(VisibleDevices, FollowWhatARealDriverDid) {
  const std::string table = test_data("h100-visible-devices.tsv");
  for (const std::string_view row : split(trim(std::string_view(table).substr(table.find('\n'))), '\n')) {
    const auto cells = split(row, '\t');
    const std::string value(cells[0].substr(1, cells[0].size() - 2));
    // The table's UUID is a stand-in. Bare, it begins with an index, as the real one may not have.
    if (value.starts_with("0a1b")) continue;
    EXPECT_EQ(gpus_hidden_by({value}, machine_with({"H100"})).empty(), cells[2] == "1") << row;
  }
}

TEST(VisibleDevices, AListEndsAtItsFirstBadItem) {
  const Snapshot four = machine_with({"H100", "H100", "H100", "H100"});
  EXPECT_EQ(gpus_hidden_by({}, four), Indices{});
  EXPECT_EQ(gpus_hidden_by({"3,1"}, four), (Indices{0, 2}));
  EXPECT_EQ(gpus_hidden_by({"1,9,2"}, four), (Indices{0, 2, 3}));
  EXPECT_EQ(gpus_hidden_by({"GPU-0A1B2C3D-0002,GPU-ff,0"}, four), (Indices{0, 1, 3}));
  EXPECT_EQ(gpus_hidden_by({""}, four), (Indices{0, 1, 2, 3}));
}

TEST(VisibleDevices, AnIndexHidesNothingWhereCudaMayCountOtherwise) {
  const Snapshot mixed = machine_with({"GTX 1050 Ti", "RTX 4090"});
  EXPECT_EQ(gpus_hidden_by({"0"}, mixed), Indices{});
  EXPECT_EQ(gpus_hidden_by({"0", "PCI_BUS_ID"}, mixed), Indices{1});
  EXPECT_EQ(gpus_hidden_by({"GPU-0a1b2c3d-0001"}, mixed), Indices{0});

  Snapshot one_lost = machine_with({"H100", "H100", "H100"});
  one_lost.gpus[0].set_fault({Reason::gpu_lost});
  EXPECT_EQ(gpus_hidden_by({"1"}, one_lost), Indices{});
  Snapshot a_part = machine_with({"H100", "H100"});
  a_part.system.set("count", 4);
  EXPECT_EQ(gpus_hidden_by({"1"}, a_part), Indices{});
}

TEST(VisibleDevices, AnInstanceShowsItsGpu) {
  Snapshot machine = machine_with({"H100", "H100"});
  machine.gpus[1].mig.emplace_back().set("uuid", "MIG-77aa");
  EXPECT_EQ(gpus_hidden_by({"MIG-77aa"}, machine), Indices{0});
  EXPECT_EQ(gpus_hidden_by({"MIG-GPU-0a1b2c3d-0001-4000-8000-00000000a100/1/0"}, machine), Indices{0});
}

}  // namespace gpufacts::visible_devices_test
