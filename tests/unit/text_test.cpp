#include <rapidcheck.h>

#include "base/pci.hpp"
#include "base/time.hpp"
#include "model/throttle.hpp"
#include "unit/support.hpp"

namespace gpufacts::text_test {

TEST(Text, NumbersMustFillTheText) {
  EXPECT_EQ(parse_integer("-12"), -12);
  EXPECT_EQ(parse_integer("0x10dE", 16), 0x10DE);
  EXPECT_EQ(parse_real("2.5"), 2.5);
  for (const char* bad : {"", " 1", "1 ", "1x", "1.0", "9223372036854775808"}) EXPECT_FALSE(parse_integer(bad)) << bad;
  for (const char* bad : {"", "nan", "inf", "1e999", "2,5"}) EXPECT_FALSE(parse_real(bad)) << bad;
}

TEST(Text, AWordHasNoLetterOrDigitBesideIt) {
  EXPECT_TRUE(contains_word("NVIDIA L40", "L40"));
  EXPECT_TRUE(contains_word("L40S, L40-8Q", "L40"));
  EXPECT_FALSE(contains_word("NVIDIA L40S", "L40"));
  EXPECT_FALSE(contains_word("GH20", "H20"));
}

TEST(Text, JoinUndoesSplit) {
  EXPECT_TRUE(rc::check([] {
    const auto text = *rc::gen::container<std::string>(rc::gen::element('a', ',', ' '));
    const auto parts = split(text, ',');
    RC_ASSERT(join({parts.begin(), parts.end()}, ",") == text);
  }));
}

TEST(Text, BadUtf8IsReplacedAndGoodUtf8Kept) {
  EXPECT_EQ(valid_utf8("é€𝄞"), "é€𝄞");
  EXPECT_EQ(valid_utf8("a\xC0\x80z"), "a��z");        // overlong
  EXPECT_EQ(valid_utf8("\xED\xA0\x80"), "���");       // a surrogate
  EXPECT_EQ(valid_utf8("\xF4\x90\x80\x80"), "����");  // past U+10FFFF
  EXPECT_EQ(valid_utf8("\xE2\x82"), "��");            // cut off
  EXPECT_TRUE(
      rc::check([](const std::string& bytes) { RC_ASSERT(valid_utf8(valid_utf8(bytes)) == valid_utf8(bytes)); }));
}

TEST(Text, EveryCharacterSurvivesEncoding) {
  for (char32_t character = 0; character <= 0x10FFFF; character += character < 0x900 ? 1 : 0xFF) {
    if (character >= 0xD800 && character <= 0xDFFF) continue;
    std::string text;
    append_character(text, character);
    std::string_view rest = text;
    ASSERT_EQ(take_character(rest), character);
    ASSERT_EQ(rest, "");
  }
}

TEST(Text, ListsAndCounts) {
  EXPECT_EQ(range_list({}), "");
  EXPECT_EQ(range_list({0, 1, 2, 3, 8, 10, 11}), "0-3,8,10-11");
  EXPECT_EQ(counted(1, "GPU"), "1 GPU");
  EXPECT_EQ(counted(0, "GPU"), "0 GPUs");
}

TEST(Text, TimestampsAreUtcToTheMillisecond) {
  const std::chrono::system_clock::time_point time{std::chrono::microseconds(1'709'251'199'007'999)};
  EXPECT_EQ(utc_timestamp(time), "2024-02-29T23:59:59.007Z");
}

TEST(Pci, AddressesComeInManyForms) {
  for (const char* form : {"00000000:3B:00.0", "0000:3b:00.0", "3b:00.0", "3B:0"}) {
    EXPECT_EQ(PciAddress::parse(form), (PciAddress{0, 0x3B, 0})) << form;
  }
  for (const char* bad : {"", "3b", "0:0:0:0", "100:00.0", "3b:00.8", "3b:00.0.0", "zz:00.0", "-1:00.0"}) {
    EXPECT_FALSE(PciAddress::parse(bad)) << bad;
  }
  EXPECT_EQ((PciAddress{15, 1, 0}.text()), "0000000F:01:00.0");
  EXPECT_EQ((PciAddress{15, 1, 0}.sysfs_name()), "000f:01:00.0");
}

TEST(Pci, WhatIsWrittenCanBeRead) {
  EXPECT_TRUE(rc::check([](std::uint32_t domain, std::uint8_t bus, std::uint8_t slot) {
    const PciAddress address{domain, bus, slot / 8U, slot % 8U};
    RC_ASSERT(PciAddress::parse(address.text()) == address && PciAddress::parse(address.sysfs_name()) == address);
  }));
  EXPECT_EQ(nvidia_device_id(pci_id_text(0x233010DE)), 0x2330U);
  EXPECT_FALSE(nvidia_device_id("0x23301002"));
}

TEST(Units, ValuesReadAsPeopleWriteThem) {
  const std::vector<std::tuple<Value, Unit, std::string>> cases{
      {85520809984L, Unit::bytes, "79.6 GiB"},
      {52428800L, Unit::bytes, "50 MiB"},
      {0L, Unit::bytes, "0 B"},
      {1980000000L, Unit::hertz, "1980 MHz"},
      {40L, Unit::celsius, "40 °C"},
      {6L, Unit::hex2, "0x06"},
      {-1L, Unit::hex16, "0xFFFFFFFFFFFFFFFF"},
      {91.471, Unit::watts, "91.5 W"},
      {99.96, Unit::watts, "100 W"},
      {0.7, Unit::percent, "0.7%"},
      {98.4, Unit::percent, "98%"},
      {0.0025, Unit::seconds, "2.50 ms"},
      {66.908e12, Unit::flops, "66.9 TFLOP/s"},
      {2.138e12, Unit::flops, "2.14 TFLOP/s"},
      {1978.9e12, Unit::ops, "1979 TOP/s"},
      {3352.3e9, Unit::bytes_per_second, "3352 GB/s"},
      {true, Unit::yes_no, "yes"},
      {false, Unit::enabled, "disabled"},
  };
  for (const auto& [value, unit, text] : cases) EXPECT_EQ(display(value, unit), text);
}

TEST(Throttling, ReasonsAreNamedGravestFirst) {
  using namespace throttle;
  EXPECT_EQ(describe(0), "none");
  EXPECT_EQ(describe(idle), "idle");
  EXPECT_EQ(describe(idle | power_cap | thermal_cap), "thermal cap, power cap");
  EXPECT_EQ(describe(hardware_slowdown | power_brake), "power brake");
  EXPECT_EQ(describe(hardware_slowdown), "hardware slowdown");
  EXPECT_EQ(describe(power_cap | 0x4000), "power cap, reason 0x4000");
}

}  // namespace gpufacts::text_test
