// Open MPI leaks from plug-ins that it has unloaded by the end, so no suppression can name them.
// The leak check is therefore off in a launcher's ranks, and stays on in a job that runs alone.
#include <cstdlib>

// NOLINTNEXTLINE(bugprone-reserved-identifier): LeakSanitizer looks for this name.
extern "C" int __lsan_is_turned_off() { return std::getenv("PMIX_RANK") != nullptr ? 1 : 0; }
