// Preloaded into a job's ranks. In the folder $MPI_TAP it records all that a rank hands to MPI, and
// all that it hands to its cipher. $MPI_TAP_FAULT has it "flip" a bit of one packet, "replay" one,
// "delay" rank 2 after its first, or grant a "single" thread. $MPI_TAP_FLIP, "CALL RANK NUMBER
// BIT", flips that bit, modulo their count, in what that rank hands to that call for that time,
// from 0.
#include <dlfcn.h>
#include <mpi.h>
#include <openssl/evp.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>
#include <utility>

namespace {

std::string Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

void Record(const char* kind, const void* data, uint64_t size) {
  std::ofstream file(Variable("MPI_TAP") + "/" + kind + "." + Variable("OMPI_COMM_WORLD_RANK"),
                     std::ios::app | std::ios::binary);
  file.write(reinterpret_cast<const char*>(&size), sizeof size);
  file.write(static_cast<const char*>(data), static_cast<std::streamsize>(size));
}

// Returns the data, or a copy with the flip.
const void* Pass(const std::string& call, const void* data, int count, MPI_Datatype type) {
  int type_size = 0;
  PMPI_Type_size(type, &type_size);
  const uint64_t size = static_cast<uint64_t>(count) * type_size;
  Record("sent", data, size);

  std::string chosen_call;
  std::string rank;
  uint64_t number = 0;
  uint64_t bit = 0;
  std::istringstream(Variable("MPI_TAP_FLIP")) >> chosen_call >> rank >> number >> bit;
  static uint64_t seen = 0;
  if (call != chosen_call || rank != Variable("OMPI_COMM_WORLD_RANK") || seen++ != number) {
    return data;
  }
  static std::string copy(static_cast<const char*>(data), size);
  char& byte = copy[bit / 8 % size];
  byte = static_cast<char>(byte ^ 1 << bit % 8);
  std::fputs("flipped\n", stderr);
  return copy.data();
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int MPI_Init_thread(int* argc, char*** argv, int wanted, int* granted) {
  const bool single = Variable("MPI_TAP_FAULT") == "single";
  return PMPI_Init_thread(argc, argv, single ? MPI_THREAD_SINGLE : wanted, granted);
}

int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm world,
              MPI_Request* request) {
  data = Pass("Isend", data, count, type);
  static int large_packets = 0;
  if (count > 1000 && ++large_packets == 3) {
    const std::string fault = Variable("MPI_TAP_FAULT");
    if (fault == "flip") static_cast<char*>(const_cast<void*>(data))[count / 2] ^= 1;
    if (fault == "replay") {
      static const std::string kCopy(static_cast<const char*>(data), count);
      PMPI_Isend(kCopy.data(), count, type, to, tag, world, request);
    }
  }
  const int outcome = PMPI_Isend(data, count, type, to, tag, world, request);
  static bool first = true;
  if (std::exchange(first, false) && Variable("MPI_TAP_FAULT") == "delay" &&
      Variable("OMPI_COMM_WORLD_RANK") == "2") {
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
  return outcome;
}

int MPI_Allgather(const void* data, int count, MPI_Datatype type, void* out, int out_count,
                  MPI_Datatype out_type, MPI_Comm world) {
  data = Pass("Allgather", data, count, type);
  return PMPI_Allgather(data, count, type, out, out_count, out_type, world);
}

int MPI_Ialltoall(const void* data, int count, MPI_Datatype type, void* out, int out_count,
                  MPI_Datatype out_type, MPI_Comm world, MPI_Request* request) {
  int ranks = 0;
  PMPI_Comm_size(world, &ranks);
  data = Pass("Ialltoall", data, count * ranks, type);
  return PMPI_Ialltoall(data, count, type, out, out_count, out_type, world, request);
}

int EVP_CipherUpdate(EVP_CIPHER_CTX* cipher, unsigned char* out, int* out_size,
                     const unsigned char* in, int size) {
  static auto* const real =
      reinterpret_cast<decltype(EVP_CipherUpdate)*>(dlsym(RTLD_NEXT, "EVP_CipherUpdate"));
  if (EVP_CIPHER_CTX_is_encrypting(cipher) == 1 &&
      EVP_CIPHER_CTX_get_nid(cipher) == NID_chacha20_poly1305) {
    Record("sealed", in, size);
  }
  return real(cipher, out, out_size, in, size);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
