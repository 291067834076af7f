// Reads a saved run from standard input, and writes it with findings that were made anew from what it holds.
#include <iostream>
#include <iterator>

#include "analysis/findings.hpp"
#include "formats/run_json.hpp"

int main() {
  using namespace gpufacts;
  Run run = run_from_json(parse_json(std::string(std::istreambuf_iterator<char>(std::cin), {})));
  run.findings = findings_in(run);
  std::cout << json_text(to_json(run)) << "\n";
}
