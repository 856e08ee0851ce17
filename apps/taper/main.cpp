// The command line. CLI11 is slow to compile, so only this file sees it: each command takes a plain
// struct of options and lives in a file of its own.

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "apps/taper/exit_status.hpp"
#include "taper/error.hpp"

namespace taper::app {
namespace {

/// An option whose values are parted by spaces or commas.
template <class Value>
CLI::Option* add_list(CLI::App& command, const std::string& flags, std::vector<Value>& values,
                      const std::string& help) {
  return command.add_option(flags, values, help)->delimiter(',');
}

class CommandLine {
 public:
  CommandLine() {
    parser_.set_version_flag("--version", "taper " TAPER_VERSION);
    parser_.require_subcommand(0, 1);
  }

  template <class Options>
  struct Command {
    CLI::App& flags;
    Options& options;
  };

  /// Adds a command; the caller binds its flags to its options.
  template <class Options>
  Command<Options> add(const std::string& name, const std::string& help,
                       ExitStatus (*action)(const Options&)) {
    const auto options = std::make_shared<Options>();
    CLI::App* flags = parser_.add_subcommand(name, help);
    flags->callback([this, options, action] { status_ = action(*options); });
    return {*flags, *options};
  }

  ExitStatus run(int argc, char** argv) {
    try {
      parser_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      parser_.exit(request);
      return ExitStatus::success;
    }
    if (parser_.get_subcommands().empty()) fmt::print(stderr, "{}", parser_.help());
    return status_;
  }

 private:
  CLI::App parser_{"Taper: tensors and neural networks, checked and timed on every backend",
                   "taper"};
  ExitStatus status_ = ExitStatus::refused;
};

ExitStatus report(const std::exception& error, ExitStatus status) {
  std::string line = error.what();
  std::ranges::replace_if(line, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  fmt::print(stderr, "taper: {}\n", line);
  return status;
}

ExitStatus run_program(int argc, char** argv) {
  try {
    CommandLine command_line;
    const ExitStatus status = command_line.run(argc, argv);
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write to standard output");
    return status;
  } catch (const CLI::ParseError& error) {
    return report(error, ExitStatus::refused);
  } catch (const Error& error) {
    return report(error, ExitStatus::refused);
  } catch (const std::exception& error) {
    return report(error, ExitStatus::failed);
  }
}

}  // namespace
}  // namespace taper::app

int main(int argc, char** argv) { return static_cast<int>(taper::app::run_program(argc, argv)); }
