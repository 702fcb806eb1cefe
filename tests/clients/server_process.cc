#include "tests/clients/server_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <sstream>
#include <stdexcept>

namespace bireme::test {
namespace {

void Require(bool succeeded, std::string_view action) {
  if (!succeeded) throw std::runtime_error(Concat("could not ", action));
}

// From the line "listening ADDRESS ...". Empty if the output ends first.
std::string ReadAddress(int output) {
  std::string line;
  for (char next = 0; read(output, &next, 1) == 1;) {
    line += next;
    if (next != '\n') continue;
    std::string first;
    std::string second;
    std::istringstream(std::exchange(line, "")) >> first >> second;
    if (first == "listening") return second;
  }
  return "";
}

}  // namespace

ServerProcess::ServerProcess(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {BIREME_SERVER, "--listen", "127.0.0.1:0"});
  std::vector<char*> argv(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();

  std::array<int, 2> ends{};
  Require(pipe2(ends.data(), O_CLOEXEC) == 0, "make a pipe");
  output_ = Descriptor(ends[0]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  const int error = posix_spawn(&pid_, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  Require(error == 0, "run " BIREME_SERVER);
  address_ = ReadAddress(output_.get());
  Require(!address_.empty(), "start the server");
}

ServerProcess::~ServerProcess() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void ServerProcess::Freeze() const {
  Require(kill(pid_, SIGSTOP) == 0 && waitpid(pid_, nullptr, WUNTRACED) == pid_, "stop the server");
}

}  // namespace bireme::test
