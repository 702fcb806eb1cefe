#include "kernels/offload/card.h"

#include "kernels/offload/flight.h"

namespace bireme::offload {

Result<std::unique_ptr<Card>> Card::Open(std::unique_ptr<gpu::Device> device, int pipes) {
  auto card = std::make_unique<Card>();
  card->device = std::move(device);
  BIREME_ASSIGN_OR_RETURN(card->table_memory, TableMemory::Open(*card->device));
  const Flight::BufferWords words = Flight::MostWords(card->info());
  card->pipes.resize(pipes);
  for (Pipe& pipe : card->pipes) {
    BIREME_ASSIGN_OR_RETURN(pipe.stream, card->device->OpenStream());
    BIREME_ASSIGN_OR_RETURN(pipe.pinned, card->device->Allocate(gpu::Place::kPinned, words.pinned));
    BIREME_ASSIGN_OR_RETURN(pipe.on_device,
                            card->device->Allocate(gpu::Place::kDevice, words.on_device));
  }
  return card;
}

Status Card::Upload(const HostTables& built, Tables& tables) const {
  std::vector<TableMemory::Table> passes;
  for (const SecretVector<uint32_t>& words : built) {
    BIREME_ASSIGN_OR_RETURN(passes.emplace_back(), table_memory->Upload(words));
  }
  tables.on.emplace(this, std::move(passes));
  return {};
}

}  // namespace bireme::offload
