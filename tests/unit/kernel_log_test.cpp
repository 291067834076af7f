// The kernel's log, from its text to its verdict. Lines are made up, in the driver's forms.
#include <random>
#include <set>

#include "analysis/health/rules.hpp"
#include "base/format.hpp"
#include "formats/snapshot_file.hpp"
#include "unit/support.hpp"

namespace gpufacts::kernel_log_test {
using health::Verdict;
using enum Verdict;

const WallTime now = *parse_utc_timestamp("2026-03-04T12:00:00.000Z");

std::string xid(int code, const std::string& text = "", const std::string& bus = "2a") {
  return formatted("NVRM: Xid (PCI:0000:{}:00): {}, {}\n", bus, code, text);
}

KernelLog log_of(const std::string& text) { return parse_kernel_log(TextStream(text), {now}); }

health::Check judged(const std::string& log) { return health::judge_log_alone(log_of(log), {}).front(); }

TEST(KernelLog, XidsFollowTheCatalogue) {
  const std::map<Verdict, std::vector<int>> catalogue{
      {pass, {8, 13, 31, 38, 43, 45, 69, 93, 105, 121, 137, 160}},
      {warn, {32, 54, 63, 78, 92, 94, 142, 144, 150, 154, 159, 167, 9000}},
      {fail, {46, 48, 62, 64, 74, 79, 95, 109, 110, 119, 120, 136, 140, 143, 151, 155, 156, 158, 171, 172}}};
  for (const auto& [verdict, codes] : catalogue) {
    for (const int code : codes) {
      EXPECT_EQ(judged(xid(code)).verdict, verdict) << code;
      EXPECT_EQ(contains(judged(xid(code)).advice, "--since"), verdict != pass) << code;
    }
  }
}

TEST(KernelLog, LinesAreJudgedByWhatTheySayAndWhatFollows) {
  const std::string fatal = xid(145, "RLW_REMAP  Fatal   XC1 i0 Link 02");
  const std::string nonfatal = xid(145, "RLW_RXPIPE Nonfatal XC0 i0 Link 05");
  const std::string clean_up = xid(45, "pid=7, name=a, Ch 00000001 caused by previous Xid 145");
  const std::string asks = xid(154, "GPU recovery action changed from 0x0 (None) to 0x1 (PF FLR)");
  const std::string recovery = "GPU recovery action changed from 0x1 (PF FLR) to 0x0 (None)";
  const std::vector<std::pair<Verdict, std::string>> cases{
      {fail, fatal + nonfatal},
      {warn, nonfatal},
      {fail, "NVRM:\u00A0Xid (PCI:0000:2a:00):\u00A079, pasted from a web page"},
      {warn, xid(149, "NETIR_LINK_DOWN  Link-Fatal  XC0 i0 Link 3")},
      {warn, xid(145, "pid=7, name=a Fatal b, RLW_RXPIPE Nonfatal XC0")},
      {warn, nonfatal + clean_up},
      {fail, xid(45, "Ch 00000001 caused by previous Xid 119")},
      {pass, xid(45, "Ch 00000001 caused by previous Xid 31")},
      {fail, asks},
      {pass, xid(154, recovery)},
      {warn, xid(119) + asks + xid(154, recovery)},
      {fail, xid(119) + xid(154, recovery, "3b")},
      {fail, xid(119) + xid(154, recovery) + xid(119)},
      {warn, xid(79) + "Linux version 6.8.0\n"},
      {fail, "Linux version 6.8.0\n" + xid(79)},
      {fail, xid(79) + "[ 11.0] foo: built for Linux version 5.15\n[ 12.0] Linux version [77]: segfault"},
      {pass, "Mar 03 10:00:00 a sudo[1]: COMMAND=/bin/grep NVRM: fallen off the bus"},
      {warn, xid(48) + xid(154, recovery) + xid(45, "Ch 00000001 caused by previous Xid 48")},
      {fail, "Mar 03 10:00:00 a kernel: " + xid(79) + "Mar 03 09:00:00 a kernel: Linux version 6.8.0"},
      {fail, "NVRM: GPU 0000:2a:00.0: GPU has fallen off the bus."},
      {fail, "NVRM: GPU 0000:2a:00.0: rm_init_adapter failed, device minor number 3"},
      {pass, "NVRM: GPU at 0000:2a:00.0 has software scheduler DISABLED with policy BEST_EFFORT."},
  };
  for (const auto& [verdict, log] : cases) EXPECT_EQ(name_of(judged(log).verdict), name_of(verdict)) << log;
}

TEST(KernelLog, TheEvidenceHasTheAddressTheCountAndTheProcess) {
  EXPECT_EQ(
      judged(xid(48, "pid=41, name=train.py, a") + "[   12.3] " + xid(48, "pid='<unknown>', name=<unknown>, a"))
          .evidence,
      "Xid 48 (double-bit ECC error) on 00000000:2A:00.0 2 times, last 12 s after boot, in process 41 (train.py)");
  EXPECT_EQ(judged("NVRM: The NVIDIA GPU 0000:c1:00.0\n NVRM: (PCI ID: 10de:2330) installed in this system has\n"
                   " NVRM: fallen off the bus and is not responding to commands.")
                .evidence,
            "a GPU fell off the bus on 00000000:C1:00.0");
  EXPECT_EQ(judged(xid(79) + "NVRM: GPU 0000:2a:00.0: GPU has fallen off the bus.").evidence,
            "Xid 79 (fell off the bus) on 00000000:2A:00.0");
}

TEST(KernelLog, EachFormOfTimeIsRead) {
  setenv("TZ", "CET-1", 1);
  tzset();
  for (const std::string prefix :
       {"[Tue Mar  3 11:20:30 2026] ", "Mar 03 11:20:30 node kernel: ", "Mar  3 11:20:30 node kernel: [   12.5] ",
        "2026-03-03T10:20:30,000123+00:00 ", "2026-03-03T12:20:30+0200 node kernel: ",
        "kern  :warn  : [Tue Mar  3 11:20:30 2026] ", "\x1B[32m[Tue Mar  3 11:20:30 2026] \x1B[0m\x1B[33m"}) {
    const LogEvent event = log_of(prefix + xid(79)).events.at(0);
    EXPECT_EQ(utc_seconds(event.time.value_or(WallTime())), "2026-03-03T10:20:30Z") << prefix;
  }
  EXPECT_EQ(utc_seconds(*log_of("Dec 31 01:00:00 a kernel: " + xid(79)).events.at(0).time), "2025-12-31T00:00:00Z");
  EXPECT_TRUE(log_of("[Tue Mar  3 11:20:30 2026] NVRM: The NVIDIA GPU 0000:c1:00.0\n"
                     "    NVRM: fallen off the bus and is not responding to commands.")
                  .events.at(0)
                  .time);
  for (const std::string prefix : {"[ 5.000001] ", "4,1,5000001,-;", "<4>[    5.000001] [ T19] "})
    EXPECT_EQ(log_of(prefix + xid(79)).events.at(0).when, "5 s after boot") << prefix;
}

Verdict verdict_on(const std::string& log) { return verdict_of(health::judge_log_alone(log_of(log), {})); }

TEST(KernelLog, FailuresWithoutAnXidCountUntilTheyAreOver) {
  const std::string boot = "[ 0.0] Linux version 6.8.0\n";
  const std::string loaded = "[ 9.0] NVRM: loading NVIDIA UNIX x86_64 Kernel Module  535.1\n";
  const std::string held = "[ 5.0] NVRM: GPU 0000:2a:00.0 is already bound to nouveau.\n";
  const std::string refused = "[ 5.0] Loading of unsigned module is rejected\n";
  const std::string probe = "[ 5.0] nvidia 0000:2a:00.0: probe with driver nvidia failed with error -1\n";
  const std::vector<std::pair<Verdict, std::string>> cases{
      {fail, held},
      {pass, held + loaded},
      {pass, held + boot},
      {pass, "[ 5.0] NVRM: GPU 0000:2a:00.0 is already bound to vfio-pci.\n"},
      {warn, boot + refused},
      {pass, boot + loaded + refused},
      {pass, "[ 5.0] nvidia: module verification failed: signature and/or required key missing - tainting kernel\n"},
      {fail, probe + loaded},
      {pass, probe + boot},
      {fail,
       "4,1,5,-;NVRM: The NVIDIA GPU 0000:2a:00.0 (PCI ID: 10de:2b85)\\x0aNVRM: installed in this system "
       "requires use of the NVIDIA open kernel modules.\n"},
      {warn, "[ 5.0] nvidia-modeset: ERROR: GPU:0: Error while waiting for GPU progress: 0x0000c67d:0 2:0:4048:4040\n"},
  };
  for (const auto& [verdict, log] : cases) EXPECT_EQ(name_of(verdict_on(log)), name_of(verdict)) << log;
}

TEST(KernelLog, ABootWhoseClockIsSetBackClearsNoneOfItsOwnErrors) {
  const std::string boot = "Mar 03 19:00:00 a kernel: Linux version 6.8.0\n";
  const std::string loaded = "Mar 03 19:00:04 a kernel: NVRM: loading NVIDIA UNIX\n";
  const std::string error = "Mar 03 09:10:00 a kernel: " + xid(79);
  EXPECT_EQ(judged(boot + error).verdict, fail);
  EXPECT_EQ(judged(boot + loaded + error + "Mar 03 09:10:01 a kernel: " + xid(45)).verdict, fail);
  EXPECT_EQ(judged(loaded + boot + error).verdict, warn);
}

TEST(KernelLog, HostsAreNeverMixed) {
  for (const std::string form :
       {"Mar 03 10:00:00 {} kernel: ", "{}: [ 5.0] ", "2026-03-03T10:00:00 {} kern.warn kernel: "}) {
    const auto of = [&](const char* host) { return std::string(form).replace(form.find("{}"), 2, host); };
    const health::Check check = judged(of("node1") + xid(79) + of("node2") + "Linux version 6.8.0\n");
    EXPECT_EQ(check.verdict, fail) << form;
    EXPECT_TRUE(check.evidence.starts_with("node1: Xid 79")) << check.evidence;
    EXPECT_EQ(judged(of("node1") + xid(79) + of("node1.lab") + "Linux version 6.8.0\n").verdict, warn) << form;
  }
}

TEST(KernelLog, FoldingAStormChangesNoVerdictAndNoCount) {
  const std::vector<std::string> lines{xid(79),
                                       xid(13, "pid=7, name=a, b"),
                                       xid(48, "", "3b"),
                                       xid(145, "a Fatal b"),
                                       xid(145, "a Nonfatal b"),
                                       "Linux version 6.8.0\n",
                                       xid(154, "changed from 0x1 (a) to 0x0 (None)")};
  std::mt19937 random(28);  // NOLINT(cert-msc51-cpp): the same cases each time
  const auto sorted_evidence = [](const health::Check& check) {
    const std::vector<std::string_view> parts = split(check.evidence, ';');
    std::multiset<std::string> told;
    for (const std::string_view part : parts) {
      // After a boot and a recovery, either may be named.
      told.emplace(trim(part.substr(0, std::min(part.find(", but it has"), part.find(", before the")))));
    }
    return std::pair(check.verdict, told);
  };
  for (int round = 0; round < 300; ++round) {
    std::string text;
    for (int line = 0; line < 12; ++line) text += lines[random() % lines.size()];
    KernelLog folded = log_of(text);
    fold(folded.events);
    EXPECT_EQ(sorted_evidence(health::judge_log_alone(folded, {}).front()), sorted_evidence(judged(text))) << text;
  }
}

TEST(KernelLog, CountingAStormGivesWhatParsingEachLineDoes) {
  const std::vector<std::string> messages{xid(13, "pid={}, name=a, b"),
                                          xid(79, "pid={}, name=c, d"),
                                          xid(48, "pid=0{}", "3b"),
                                          xid(145, "a Fatal {}"),
                                          "NVRM: Xid (PCI:0000:2a:00): 145, a\nNonfatal {}\n",
                                          "Linux version 6.{}\n"};
  std::mt19937 random(31);  // NOLINT(cert-msc51-cpp): the same cases each time
  for (const int direction : {1, -1}) {
    std::string text;
    for (int line = 0; line < 12'000; ++line) {
      const int second = 1800 + direction * line / 10;
      const std::string& message = messages[random() % (line % 500 == 0 ? messages.size() : 3)];
      text += formatted("Mar  3 10:{:02}:{:02} node{} kernel: ", second / 60, second % 60, random() % 2);
      text += std::string(message).replace(message.find("{}"), 2, std::to_string(random() % 1000));
    }
    const auto told = [&](const std::string& saved, std::optional<WallTime> since) {
      KernelLog log = parse_kernel_log(TextStream(saved), {now, since});
      fold(log.events, since);
      std::multiset<std::tuple<std::string, int, std::size_t, std::optional<WallTime>>> events;
      for (const LogEvent& event : log.events) events.emplace(event.host, event.code, event.count, event.time);
      return events;
    };
    // A return inside a line keeps the reader from counting.
    const std::string uncounted = "Mar  3 09:00:00 node0 kernel: a\rb\n" + text;
    const std::optional<WallTime> middle =
        log_of(formatted("Mar  3 10:{}:00 node0 kernel: {}", 30 + 15 * direction, xid(79))).events.at(0).time;
    EXPECT_EQ(told(text, {}), told(uncounted, {}));
    EXPECT_EQ(told(text, middle), told(uncounted, middle));
    EXPECT_GT(told(text, middle).size(), told(text, {}).size());
  }
}

TEST(KernelLog, AResetThatIsNeededAfterAStormStaysNeeded) {
  std::string text;
  for (int line = 0; line < 5000; ++line) text += "[  +0.500000] " + xid(13, "pid=7, name=a, b");
  const std::string needed = xid(154, "GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)");
  text += "[  +0.900000] " + needed + "[  +0.500000] " + xid(154, "changed from 0x1 (a) to 0x0 (None)");
  text += "[  +0.100000] " + needed + "[  +0.100000] " + xid(13, "pid=7, name=a, b");
  EXPECT_EQ(judged(text).verdict, fail);
}

TEST(KernelLog, TextThatIsNoLogIsRefused) {
  for (const char* text :
       {"", "-- No entries --", "dmesg: read kernel buffer failed: Operation not permitted", "{\"gpus\": [1.5]}",
        "<?xml version=\"1.0\" ?>", "[section]\nkey = 1", "[2026-03-03 10:20:30] INFO epoch 1"})
    EXPECT_THROW(log_of(text), Error) << text;
  for (const char* text : {"[    0.123456] ACPI: x", "[Tue Mar  3 11:20:30 2026] ACPI: x", "6,1,0,-;ACPI: x",
                           "Mar 03 11:20:30 a kernel: ACPI: x", "2026-03-03T10:20:30,000123+00:00 ACPI: x"})
    EXPECT_EQ(judged(text).verdict, pass) << text;
}

TEST(KernelLog, NoCutOrMixOfLinesBreaksTheReader) {
  const std::string sample = "\x1B[1m[Tue Mar  3 11:20:30 2026] " +
                             xid(45, "pid=7, name=a, caused by previous Xid 145") +
                             "4,1,5,-;nvidia-nvswitch0: SXid (PCI:0000:07:00.0): 20034, Fatal, Link 3\n" +
                             "2026-03-03T10:20:30.5Z NVRM: GPU 0000:2a:00.0: RmInitAdapter failed! (0x62:0x51:19)\n" +
                             xid(154, "changed from 0x1 (a) to 0x0 (None)");
  for (std::size_t start = 0; start < sample.size(); start += 7) {
    for (std::size_t end = start; end <= sample.size(); end += 3)
      EXPECT_EQ(judged(xid(79, "", "ff") + sample.substr(0, start) + sample.substr(end)).verdict, fail);
  }
}

}  // namespace gpufacts::kernel_log_test
