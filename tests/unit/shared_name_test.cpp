#include <filesystem>
#include <latch>
#include <set>
#include <thread>

#include "base/format.hpp"
#include "os/output_file.hpp"
#include "unit/support.hpp"

namespace gpufacts::shared_name_test {

namespace fs = std::filesystem;

class SharedNames : public ::testing::Test {
 protected:
  SharedNames() {
    std::string pattern = fs::temp_directory_path() / "gpufacts-names-XXXXXX";
    folder = mkdtemp(pattern.data());
  }
  ~SharedNames() override { fs::remove_all(folder); }

  [[nodiscard]] OutputFile task(const std::string& name = "p.json") const {
    OutputFile file(folder / name);
    file.make_way_for_other_tasks();
    return file;
  }
  [[nodiscard]] std::multiset<std::string> all_contents() const {
    std::multiset<std::string> contents;
    for (const auto& entry : fs::directory_iterator(folder)) contents.insert(contents_of(entry.path()));
    return contents;
  }

  fs::path folder;
};

TEST_F(SharedNames, OfTasksThatWriteAtOnceEachKeepsItsResult) {
  constexpr int tasks = 8;
  for (int round = 0; round < 20; ++round) {
    for (const auto& entry : fs::directory_iterator(folder)) fs::remove(entry.path());
    if (round % 2 == 1) task().write("of an earlier job");
    std::latch all_have_started(tasks);
    std::multiset<std::string> results;
    std::vector<std::jthread> threads;
    for (int rank = 0; rank < tasks; ++rank) {
      results.insert(std::to_string(rank));
      threads.emplace_back([&, rank] {
        const OutputFile file = task();
        all_have_started.arrive_and_wait();
        file.write(std::to_string(rank));
      });
    }
    threads.clear();
    ASSERT_EQ(all_contents(), results);
    ASSERT_TRUE(fs::exists(folder / "p.json"));
  }
}

TEST_F(SharedNames, ASecondWriteGoesWhereTheFirstDid) {
  const OutputFile first = task();
  const OutputFile second = task();
  first.write("draft 1");
  second.write("draft 2");
  second.write("final 2");
  first.write("final 1");
  EXPECT_EQ(first.path_beside(), "");
  EXPECT_EQ(contents_of(second.path_beside()), "final 2");
  EXPECT_EQ(all_contents(), (std::multiset<std::string>{"final 1", "final 2"}));
}

TEST_F(SharedNames, TheFileBesideIsAsPrivateAndHasTheExtension) {
  const OutputFile late = task("a.b.json");
  task("a.b.json").write("first");
  const fs::perms only_owner = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder / "a.b.json", only_owner);
  late.write("second");
  EXPECT_TRUE(late.path_beside().starts_with((folder / "a.b-").string()));
  EXPECT_TRUE(late.path_beside().ends_with(formatted("-{}.json", getpid())));
  EXPECT_EQ(fs::status(late.path_beside()).permissions(), only_owner);
}

TEST_F(SharedNames, TheLockOfAKilledTaskIsRemoved) {
  const SharedName name(folder / "p.json");
  const SharedName::Claim held(name);
  ASSERT_TRUE(held.is_granted());
  EXPECT_FALSE(SharedName::Claim(name).is_granted());
  fs::last_write_time(fs::directory_iterator(folder)->path(), fs::file_time_type::clock::now() - std::chrono::hours(1));
  task().write("result");
  EXPECT_EQ(contents_of(folder / "p.json"), "result");
  EXPECT_EQ(all_contents().size(), 1U);
}

}  // namespace gpufacts::shared_name_test
