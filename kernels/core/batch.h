// The unit of work that enters and leaves an engine.
#pragma once

#include "kernels/core/secret.h"
#include "kernels/core/words.h"

namespace bireme {

// Rows of secret numbers, of equal and public width. Move-only, and wiped when destroyed.
class Batch {
 public:
  // All rows start at zero.
  Batch(size_t rows, size_t width) : rows_(rows), width_(width), words_(rows * width) {}
  Batch(Batch&&) = default;
  Batch& operator=(Batch&&) = default;

  size_t rows() const { return rows_; }
  // In words.
  size_t width() const { return width_; }
  Words row(size_t i) { return Words(words_).subspan(i * width_, width_); }
  ConstWords row(size_t i) const { return ConstWords(words_).subspan(i * width_, width_); }
  // Keeps the first `rows` rows. Requires: there are as many.
  void Truncate(size_t rows) { rows_ = rows; }

 private:
  size_t rows_;
  size_t width_;
  SecretVector<Word> words_;
};

}  // namespace bireme
