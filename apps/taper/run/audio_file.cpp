#include "apps/taper/run/audio_file.hpp"

#include <fmt/format.h>
#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "apps/taper/warning.hpp"
#include "formats/messages.hpp"

namespace taper::app {
namespace {

struct Closer {
  void operator()(SNDFILE* sound) const { sf_close(sound); }
};
using Sound = std::unique_ptr<SNDFILE, Closer>;

class AudioReader : public SignalReader {
 public:
  explicit AudioReader(const std::filesystem::path& path) : name_(formats::printable_path(path)) {
    SF_INFO info{};
    sound_.reset(sf_open(path.c_str(), SFM_READ, &info));
    if (!sound_) fail(name_, ": cannot read it as audio or as .npy: ", sf_strerror(nullptr));
    format_ = {.channels = info.channels,
               .frames = info.frames,
               .sample_rate = info.samplerate,
               .encoding = info.format & SF_FORMAT_SUBMASK};
  }

  const SignalFormat& format() const override { return format_; }

  std::size_t read(std::span<float> samples) override {
    const sf_count_t frames =
        sf_readf_float(sound_.get(), samples.data(), std::ssize(samples) / format_.channels);
    if (sf_error(sound_.get()) != SF_ERR_NO_ERROR) {
      fail(name_, ": the audio is damaged or truncated: ", sf_strerror(sound_.get()));
    }
    return static_cast<std::size_t>(frames);
  }

 private:
  std::string name_;
  Sound sound_;
  SignalFormat format_;
};

int container_of(const std::filesystem::path& path, std::string_view extension) {
  constexpr std::pair<std::string_view, int> kContainers[] = {
      {".wav", SF_FORMAT_WAV},  {".flac", SF_FORMAT_FLAC}, {".aiff", SF_FORMAT_AIFF},
      {".aif", SF_FORMAT_AIFF}, {".caf", SF_FORMAT_CAF},   {".w64", SF_FORMAT_W64},
      {"", SF_FORMAT_WAV}};
  for (const auto& [known, container] : kContainers) {
    if (extension == known) return container;
  }
  fail("cannot write '", formats::printable_path(path),
       "': the name must end in .wav, .flac, .aiff, .aif, .caf, .w64 or .npy");
}

/// Keeps the input's encoding where that is plain samples of 16 bits or more and the container has
/// it, and otherwise takes one that loses as little as possible.
SF_INFO output_info(const std::filesystem::path& path, std::string_view extension,
                    const SignalFormat& format) {
  int container = container_of(path, extension);
  // A WAV file's sizes have 32 bits. RF64 lifts that, and is written as WAV if it was not needed.
  if (container == SF_FORMAT_WAV && format.frames > (1 << 28) / format.channels) {
    container = SF_FORMAT_RF64;
  }
  constexpr int kPlain[] = {SF_FORMAT_PCM_16, SF_FORMAT_PCM_24, SF_FORMAT_PCM_32, SF_FORMAT_DOUBLE};
  const bool is_plain = std::ranges::count(kPlain, format.encoding) != 0;
  SF_INFO info{};
  info.samplerate = *format.sample_rate;
  info.channels = format.channels;
  for (const int encoding :
       {is_plain ? format.encoding : 0, int{SF_FORMAT_FLOAT}, int{SF_FORMAT_PCM_24}}) {
    info.format = container | encoding;
    if (sf_format_check(&info) == SF_TRUE) return info;
  }
  fail("cannot write '", formats::printable_path(path), "': its format cannot hold ",
       format.channels, " channels; write an .npy file");
}

class AudioWriter : public SignalWriter {
 public:
  AudioWriter(const std::filesystem::path& path, SF_INFO info)
      : SignalWriter(path),
        sound_(sf_open(file().draft().c_str(), SFM_WRITE, &info)),
        encoding_(info.format & SF_FORMAT_SUBMASK) {
    if (!sound_) file().fail_to_write(sf_strerror(nullptr));
    sf_command(sound_.get(), SFC_SET_CLIPPING, nullptr, SF_TRUE);
    sf_command(sound_.get(), SFC_RF64_AUTO_DOWNGRADE, nullptr, SF_TRUE);
    // That chunk holds the time, so two runs would never give the same bytes.
    sf_command(sound_.get(), SFC_SET_ADD_PEAK_CHUNK, nullptr, SF_FALSE);
    // Without this, a FLAC file of no frames would have no header.
    sf_command(sound_.get(), SFC_UPDATE_HEADER_NOW, nullptr, 0);
  }

  void commit() override {
    if (const int error = sf_close(sound_.release())) file().fail_to_write(sf_error_number(error));
    file().commit();
    if (overs_ > 0 && encoding_ != SF_FORMAT_FLOAT && encoding_ != SF_FORMAT_DOUBLE) {
      warn("clipped ", formats::counted(overs_, "sample"), ", with a peak of ",
           fmt::format("{:+.2f}", 20 * std::log10(peak_)),
           " dBFS; a float WAV as input, or an .npy as output, keeps them");
    }
  }

 private:
  void write_samples(std::span<const float> samples) override {
    for (const float sample : samples) {
      overs_ += std::abs(sample) > 1 ? 1 : 0;
      peak_ = std::max(peak_, std::abs(sample));
    }
    if (sf_write_float(sound_.get(), samples.data(), std::ssize(samples)) != std::ssize(samples)) {
      file().fail_to_write(sf_strerror(sound_.get()));
    }
  }

  Sound sound_;
  int encoding_;
  std::int64_t overs_ = 0;
  float peak_ = 0;
};

}  // namespace

std::unique_ptr<SignalReader> open_audio(const std::filesystem::path& path) {
  return std::make_unique<AudioReader>(path);
}

std::unique_ptr<SignalWriter> create_audio(const std::filesystem::path& path,
                                           std::string_view extension, const SignalFormat& format) {
  return std::make_unique<AudioWriter>(path, output_info(path, extension, format));
}

}  // namespace taper::app
