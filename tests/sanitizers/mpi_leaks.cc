// Open MPI leaks from plug-ins that it has unloaded by the end, so no suppression can name them.
// The leak check is therefore off in a launcher's ranks, and stays on in a job that runs alone.
#include <sanitizer/lsan_interface.h>

#include <cstdlib>

int __lsan_is_turned_off() { return std::getenv("PMIX_RANK") != nullptr ? 1 : 0; }
