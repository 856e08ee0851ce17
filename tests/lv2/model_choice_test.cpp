// What lv2apply does not do: blocks, messages, a worker and saved state.

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <lv2/atom/forge.h>
#include <lv2/patch/patch.h>
#include <lv2/state/state.h>
#include <lv2/worker/worker.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <utility>

#include "tests/support/scratch_folder.hpp"

namespace taper::test {
namespace {

struct SavedState {
  std::uint32_t key = 0;
  std::uint32_t type = 0;
  std::string value;
};

LV2_URID urid_of(const char* uri) {
  static std::vector<std::string> known;
  if (std::ranges::count(known, uri) == 0) known.emplace_back(uri);
  return static_cast<LV2_URID>(std::ranges::find(known, uri) - known.begin()) + 1;
}

/// One instance at 48 kHz, with just enough of a host around it.
class Host {
 public:
  Host() {
    const std::string bundle = std::filesystem::path(TAPER_AMP).parent_path() / "";
    void* entry = dlsym(dlopen(TAPER_AMP, RTLD_NOW), "lv2_descriptor");
    plugin_ = reinterpret_cast<LV2_Descriptor_Function>(entry)(0);
    instance_ = plugin_->instantiate(plugin_, 48000, bundle.c_str(), features_.data());
    std::uint32_t index = 0;
    for (void* port : std::initializer_list<void*>{audio_.data(), audio_.data(), &knob_, &knob_,
                                                   &latency_, messages_.data()}) {
      plugin_->connect_port(instance_, index++, port);
    }
    plugin_->activate(instance_);
    clear_messages();
  }
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host() { plugin_->cleanup(instance_); }

  /// The last frame of the answer to a block of ones.
  float play(std::uint32_t frames) {
    audio_.fill(1);
    plugin_->run(instance_, frames);
    clear_messages();
    return audio_[frames - 1];
  }

  float latency() const { return latency_; }

  LV2_Worker_Status choose(const std::string& path) {
    LV2_Atom_Forge_Frame message;
    lv2_atom_forge_frame_time(&forge_, 0);
    lv2_atom_forge_object(&forge_, &message, 0, urid_of(LV2_PATCH__Set));
    lv2_atom_forge_key(&forge_, urid_of(LV2_PATCH__property));
    lv2_atom_forge_urid(&forge_, urid_of("urn:taper:amp#model"));
    lv2_atom_forge_key(&forge_, urid_of(LV2_PATCH__value));
    lv2_atom_forge_path(&forge_, path.c_str(), static_cast<std::uint32_t>(path.size()));
    lv2_atom_forge_pop(&forge_, &message);
    play(64);
    const std::string job = std::exchange(job_, {});
    return extension<LV2_Worker_Interface>(LV2_WORKER__interface)
        .work(instance_, nullptr, nullptr, static_cast<std::uint32_t>(job.size()), job.data());
  }

  SavedState save() {
    const auto store = [](void* handle, std::uint32_t key, const void* value, std::size_t size,
                          std::uint32_t type, std::uint32_t) {
      *static_cast<SavedState*>(handle) = {key, type, {static_cast<const char*>(value), size}};
      return LV2_STATE_SUCCESS;
    };
    SavedState state;
    extension<LV2_State_Interface>(LV2_STATE__interface)
        .save(instance_, store, &state, 0, features_.data());
    return state;
  }

  LV2_State_Status restore(SavedState state) {
    const auto retrieve = [](void* handle, std::uint32_t key, std::size_t* size,
                             std::uint32_t* type, std::uint32_t*) -> const void* {
      const SavedState& saved = *static_cast<SavedState*>(handle);
      *size = saved.value.size();
      *type = saved.type;
      return key == saved.key ? saved.value.data() : nullptr;
    };
    return extension<LV2_State_Interface>(LV2_STATE__interface)
        .restore(instance_, retrieve, &state, 0, features_.data());
  }

 private:
  template <class Interface>
  const Interface& extension(const char* uri) const {
    return *static_cast<const Interface*>(plugin_->extension_data(uri));
  }

  void clear_messages() {
    lv2_atom_forge_init(&forge_, &map_);
    lv2_atom_forge_set_buffer(&forge_, messages_.data(), messages_.size());
    lv2_atom_forge_sequence_head(&forge_, &sequence_, 0);
  }

  static LV2_Worker_Status schedule(void* job, std::uint32_t size, const void* data) {
    static_cast<std::string*>(job)->assign(static_cast<const char*>(data), size);
    return LV2_WORKER_SUCCESS;
  }
  static char* same_path(void* /*handle*/, const char* path) { return strdup(path); }

  std::string job_;
  LV2_URID_Map map_{nullptr, [](void*, const char* uri) { return urid_of(uri); }};
  LV2_Worker_Schedule worker_{&job_, schedule};
  LV2_State_Map_Path paths_{nullptr, same_path, same_path};
  LV2_Feature offered_[3] = {
      {LV2_URID__map, &map_}, {LV2_WORKER__schedule, &worker_}, {LV2_STATE__mapPath, &paths_}};
  std::array<const LV2_Feature*, 4> features_{&offered_[0], &offered_[1], &offered_[2], nullptr};

  const LV2_Descriptor* plugin_;
  LV2_Handle instance_;
  std::array<float, 4096> audio_{};
  float knob_ = 0.25;
  float latency_ = -1;
  alignas(8) std::array<std::uint8_t, 8192> messages_{};
  LV2_Atom_Forge forge_{};
  LV2_Atom_Forge_Frame sequence_{};
};

// Twice the audio, plus the first knob.
constexpr std::string_view kModel = R"({"in_shape": [2], "samplerate": 44100,
  "layers": [{"type": "dense", "shape": [1], "weights": [[[2], [1]]]}]})";

TEST(Lv2Plugin, FadesToTheModelThatAMessageNamesAndReportsItsLatency) {
  const ScratchFolder folder;
  Host host;
  EXPECT_NEAR(host.play(17), 0.5, 1e-4);
  EXPECT_EQ(host.latency(), 0);
  EXPECT_EQ(host.choose(folder.write("amp.json", kModel)), LV2_WORKER_SUCCESS);
  // The latency, and then half of the fade.
  EXPECT_NEAR(host.play(118 + 1200), (0.5 + 2.25) / 2, 1e-3);
  EXPECT_NEAR(host.play(4096), 2.25, 1e-4);
  EXPECT_EQ(host.latency(), 118);
}

TEST(Lv2Plugin, KeepsItsModelAfterABadChoiceAndInItsSavedState) {
  const ScratchFolder folder;
  Host host;
  host.choose(folder.write("amp.json", kModel));
  EXPECT_EQ(host.choose(folder.write("empty.nam", "")), LV2_WORKER_ERR_UNKNOWN);
  EXPECT_NEAR(host.play(4096), 2.25, 1e-4);

  Host reopened;
  EXPECT_EQ(reopened.restore(host.save()), LV2_STATE_SUCCESS);
  EXPECT_NEAR(reopened.play(300), 2.25, 1e-4);
}

TEST(Lv2Plugin, StateFromBeforeAChoiceBringsBackTheBundledModel) {
  const ScratchFolder folder;
  Host host;
  const SavedState at_first = host.save();
  host.choose(folder.write("amp.json", kModel));
  EXPECT_NEAR(host.play(4096), 2.25, 1e-4);
  EXPECT_EQ(host.restore(at_first), LV2_STATE_SUCCESS);
  EXPECT_NEAR(host.play(4096), 0.5, 1e-4);
  EXPECT_EQ(host.save().value, "");
}

}  // namespace
}  // namespace taper::test
