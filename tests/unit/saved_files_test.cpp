#include <rapidcheck.h>

#include "base/format.hpp"
#include "formats/snapshot_file.hpp"
#include "formats/snapshot_json.hpp"
#include "unit/support.hpp"

namespace gpufacts::saved_files_test {

std::string any_of(const std::vector<std::string>& choices) { return *rc::gen::elementOf(choices); }

std::size_t below(std::size_t end) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, end)); }

std::string any_way_of_saving(const std::string& clean) {
  const std::string pasted =
      any_of({"", "\n\n", "ada@node:~/{a,b}$ nvidia-smi -q -x\n", "PS C:\\> type <a>\n", "Here it is:\n\n```xml\n"}) +
      clean + any_of({"", "ada@node:~$ ", "\n```\nThanks {again}!\n", "\nPS C:\\> \n"});
  const std::string line_end = any_of({"\n", "\r\n"});
  const std::string encoding = any_of({"8", "16LE", "16BE"});
  std::string bytes = below(2) == 0        ? ""
                      : encoding == "8"    ? "\xEF\xBB\xBF"
                      : encoding == "16LE" ? "\xFF\xFE"
                                           : "\xFE\xFF";
  for (const char original : pasted) {
    for (const char letter : original == '\n' ? line_end : std::string{original}) {
      if (encoding == "16BE") bytes += '\0';
      bytes += letter;
      if (encoding == "16LE") bytes += '\0';
    }
  }
  return bytes;
}

TEST(SavedFiles, HoweverTheyAreSavedTheyReadTheSame) {
  EXPECT_TRUE(rc::check([] {
    const std::string clean = test_data(any_of({"snapshot-v1.json", "odd-machine.xml"}));
    RC_ASSERT(parse_snapshot(any_way_of_saving(clean)) == parse_snapshot(clean));
  }));
}

TEST(SavedFiles, OneThatIsCutOffIsRefused) {
  EXPECT_TRUE(rc::check([] {
    const std::string whole = test_data(any_of({"snapshot-v1.json", "odd-machine.xml"}));
    const std::string part = whole.substr(0, 100 + below(trim(whole).size() - 100));
    RC_ASSERT(static_cast<bool>(fails_with(ErrorCode::bad_input, "cut off", [&] { parse_snapshot(part); })));
  }));
}

TEST(SavedFiles, XmlWithAnyValueSurvivesTheRoundTripThroughJson) {
  EXPECT_TRUE(rc::check([] {
    std::string xml = test_data("odd-machine.xml");
    const std::size_t end = xml.find("</", below(xml.rfind("</")));
    const std::size_t start = xml.rfind('>', end) + 1;
    xml.replace(start, end - start,
                any_of({"", "N/A", "-1", "0", "7", "1e400", "99999999999999999999", "1.5", "Yes", "\xFF\x1B", "&#0;"}) +
                    any_of({"", " MiB", " W", " C"}));
    const Snapshot snapshot = parse_snapshot(xml);
    RC_ASSERT(parse_snapshot(json_text(to_json(snapshot))) == snapshot);
  }));
}

TEST(SavedFiles, RowsAreCountedOverTheWholeFile) {
  const auto many = [](const std::string& part, int times, std::string_view separator = "") {
    return join(std::vector<std::string>(static_cast<std::size_t>(times), part), separator);
  };
  const auto json_gpu = [&](int index) {
    return formatted(R"({{"index": {}, "mig": [{}]}})", index, many("{}", 1025, ","));
  };
  const std::string json =
      formatted(R"({{"format": "gpufacts.snapshot", "version": 1.0, "gpus": [{}, {}]}})", json_gpu(0), json_gpu(1));
  const std::string xml = formatted(
      "<nvidia_smi_log><gpu><processes><process_info/></processes></gpu><gpu><processes>{}</processes></gpu>"
      "</nvidia_smi_log>",
      many("<process_info/>", 65536));
  for (const std::string& text : {json, xml})
    EXPECT_TRUE(fails_with(ErrorCode::bad_input, "than one machine can have", [&] { parse_snapshot(text); }));
}

TEST(SavedFiles, WhereALogIsCutIntoPartsChangesNothing) {
  const auto data = [](const std::string& name) {
    return contents_of(std::string(PROJECT_ROOT "/tests/data/") + name);
  };
  const std::string query = data("cases/query.csv");
  const std::string snapshot = json_text(to_json(parse_snapshot(data("cases/table.txt")))) + "\n";
  for (const std::string& sample :
       {data("cases/table-384.txt"), data("odd-machine.xml"), data("odd-machine.txt"), query, snapshot}) {
    std::string log;
    for (int i = 0; i < 7; ++i) log += sample;
    const SavedMachine whole = parse_machine(TextStream(log));
    for (const std::size_t part_bytes : {700U, 3001U, 20000U}) {
      std::string_view rest = log;
      const auto next = [&] {
        const std::string_view block = rest.substr(0, part_bytes);
        rest.remove_prefix(block.size());
        return block;
      };
      const SavedMachine in_parts = parse_machine(TextStream(next, part_bytes));
      EXPECT_TRUE(in_parts.snapshot == whole.snapshot) << part_bytes << sample.substr(0, 40);
      EXPECT_EQ(in_parts.samples.whole, whole.samples.whole) << part_bytes << sample.substr(0, 40);
    }
  }
}

}  // namespace gpufacts::saved_files_test
