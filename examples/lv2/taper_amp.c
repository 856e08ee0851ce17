/* An LV2 plug-in that plays any mono model. It starts with the one in its bundle, and a host with a
 * worker thread can choose another while it plays. */

#include <lv2/atom/util.h>
#include <lv2/core/lv2.h>
#include <lv2/core/lv2_util.h>
#include <lv2/log/logger.h>
#include <lv2/patch/patch.h>
#include <lv2/state/state.h>
#include <lv2/urid/urid.h>
#include <lv2/worker/worker.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <taper/stream.h>

#define PLUGIN_URI "urn:taper:amp"

/* As taper_amp.ttl numbers them. */
enum { kInput, kOutput, kKnob1, kKnob2, kLatency, kControl, kPortCount };
enum { kPathRoom = 4096 };

typedef struct {
  LV2_URID object, path, urid, set, property, value, model;
} Uris;

typedef struct {
  TaperProcessor* processor;
  void* ports[kPortCount];
  bool starting;
  char bundled_path[kPathRoom];
  Uris uris;
  LV2_Log_Logger logger;
  const LV2_Worker_Schedule* worker;

  /* Between the worker and the thread that saves the state. The audio thread never takes it. */
  pthread_mutex_t choice_lock;
  char chosen_path[kPathRoom];
} Amp;

static Uris map_uris(const LV2_URID_Map* map) {
  return (Uris){.object = map->map(map->handle, LV2_ATOM__Object),
                .path = map->map(map->handle, LV2_ATOM__Path),
                .urid = map->map(map->handle, LV2_ATOM__URID),
                .set = map->map(map->handle, LV2_PATCH__Set),
                .property = map->map(map->handle, LV2_PATCH__property),
                .value = map->map(map->handle, LV2_PATCH__value),
                .model = map->map(map->handle, PLUGIN_URI "#model")};
}

static TaperProcessor* start_processor(const char* path, double rate, TaperError* error) {
  TaperModel* model = taper_model_load(path, NULL, error);
  if (model == NULL) return NULL;
  TaperProcessor* processor = NULL;
  if (taper_model_input_channels(model) == 1 && taper_model_output_channels(model) == 1) {
    TaperProcessorOptions options = taper_processor_default_options();
    options.sample_rate = rate;
    processor = taper_processor_create(model, &options, error);
  } else {
    *error = (TaperError){"the bundled model is not mono"};
  }
  taper_model_free(model);
  return processor;
}

static void cleanup(LV2_Handle instance) {
  Amp* amp = instance;
  taper_processor_free(amp->processor);
  pthread_mutex_destroy(&amp->choice_lock);
  free(amp);
}

static LV2_Handle instantiate(const LV2_Descriptor* descriptor, double rate, const char* bundle,
                              const LV2_Feature* const* features) {
  (void)descriptor;
  Amp* amp = calloc(1, sizeof(Amp));
  if (amp == NULL) return NULL;
  pthread_mutex_init(&amp->choice_lock, NULL);
  LV2_URID_Map* map = lv2_features_data(features, LV2_URID__map);
  lv2_log_logger_init(&amp->logger, map, lv2_features_data(features, LV2_LOG__log));
  if (map != NULL) {
    amp->uris = map_uris(map);
    amp->worker = lv2_features_data(features, LV2_WORKER__schedule);
  }

  snprintf(amp->bundled_path, sizeof amp->bundled_path, "%s/overdrive.aidax", bundle);
  TaperError error;
  amp->processor = start_processor(amp->bundled_path, rate, &error);
  if (amp->processor != NULL) return amp;
  lv2_log_error(&amp->logger, "%s\n", error.message);
  cleanup(amp);
  return NULL;
}

static void connect_port(LV2_Handle instance, uint32_t port, void* data) {
  ((Amp*)instance)->ports[port] = data;
}

static void activate(LV2_Handle instance) { ((Amp*)instance)->starting = true; }

/* Loading is not real-time safe, so a message that names a model goes to the worker. */
static void forward_choice(const Amp* amp, const LV2_Atom* message) {
  const Uris* uris = &amp->uris;
  const LV2_Atom_Object* object = (const LV2_Atom_Object*)message;
  if (message->type != uris->object || object->body.otype != uris->set) return;
  const LV2_Atom_URID* property = NULL;
  const LV2_Atom* path = NULL;
  lv2_atom_object_get_typed(object, uris->property, &property, uris->urid, uris->value, &path,
                            uris->path, 0);
  if (property != NULL && property->body == uris->model && path != NULL && path->size > 0) {
    amp->worker->schedule_work(amp->worker->handle, path->size, LV2_ATOM_BODY_CONST(path));
  }
}

static void run(LV2_Handle instance, uint32_t frames) {
  Amp* amp = instance;
  const LV2_Atom_Sequence* messages = amp->ports[kControl];
  if (messages != NULL && amp->worker != NULL) {
    LV2_ATOM_SEQUENCE_FOREACH(messages, event) { forward_choice(amp, &event->body); }
  }
  taper_processor_set_knob(amp->processor, 0, *(const float*)amp->ports[kKnob1]);
  taper_processor_set_knob(amp->processor, 1, *(const float*)amp->ports[kKnob2]);
  /* Not in activate, which cannot read the knobs: they would ramp from their old values. */
  if (amp->starting) taper_processor_reset(amp->processor);
  amp->starting = false;
  taper_processor_process(amp->processor, amp->ports[kInput], amp->ports[kOutput], frames);
  *(float*)amp->ports[kLatency] = (float)taper_processor_latency(amp->processor);
}

/* An empty path stands for the bundled model. After a refusal the old model plays on. */
static bool choose_model(Amp* amp, const char* path) {
  pthread_mutex_lock(&amp->choice_lock);
  TaperError error;
  TaperModel* model = taper_model_load(path[0] != '\0' ? path : amp->bundled_path, NULL, &error);
  const bool chosen = model != NULL && taper_processor_set_model(amp->processor, model, &error);
  taper_model_free(model);
  if (chosen) {
    snprintf(amp->chosen_path, sizeof amp->chosen_path, "%s", path);
  } else {
    lv2_log_error(&amp->logger, "%s\n", error.message);
  }
  pthread_mutex_unlock(&amp->choice_lock);
  return chosen;
}

static LV2_Worker_Status work(LV2_Handle instance, LV2_Worker_Respond_Function respond,
                              LV2_Worker_Respond_Handle handle, uint32_t size, const void* path) {
  (void)respond, (void)handle, (void)size;
  return choose_model(instance, path) ? LV2_WORKER_SUCCESS : LV2_WORKER_ERR_UNKNOWN;
}

/* The processor takes a new model by itself, so the worker has nothing to send back. */
static LV2_Worker_Status work_response(LV2_Handle instance, uint32_t size, const void* body) {
  (void)instance, (void)size, (void)body;
  return LV2_WORKER_SUCCESS;
}

static LV2_State_Status save(LV2_Handle instance, LV2_State_Store_Function store,
                             LV2_State_Handle state, uint32_t flags,
                             const LV2_Feature* const* features) {
  (void)flags;
  Amp* amp = instance;
  const LV2_State_Map_Path* paths = lv2_features_data(features, LV2_STATE__mapPath);
  if (paths == NULL) return LV2_STATE_ERR_NO_FEATURE;
  LV2_State_Status status = LV2_STATE_SUCCESS;
  pthread_mutex_lock(&amp->choice_lock);
  if (amp->chosen_path[0] != '\0') {
    char* path = paths->abstract_path(paths->handle, amp->chosen_path);
    status = store(state, amp->uris.model, path, strlen(path) + 1, amp->uris.path,
                   LV2_STATE_IS_POD | LV2_STATE_IS_PORTABLE);
    free(path);
  }
  pthread_mutex_unlock(&amp->choice_lock);
  return status;
}

static LV2_State_Status restore(LV2_Handle instance, LV2_State_Retrieve_Function retrieve,
                                LV2_State_Handle state, uint32_t flags,
                                const LV2_Feature* const* features) {
  Amp* amp = instance;
  const LV2_State_Map_Path* paths = lv2_features_data(features, LV2_STATE__mapPath);
  if (paths == NULL) return LV2_STATE_ERR_NO_FEATURE;
  size_t size = 0;
  uint32_t type = 0;
  const char* stored = retrieve(state, amp->uris.model, &size, &type, &flags);
  if (stored == NULL) return choose_model(amp, "") ? LV2_STATE_SUCCESS : LV2_STATE_ERR_UNKNOWN;
  if (type != amp->uris.path) return LV2_STATE_ERR_BAD_TYPE;
  char* path = paths->absolute_path(paths->handle, stored);
  const bool chosen = choose_model(amp, path);
  free(path);
  return chosen ? LV2_STATE_SUCCESS : LV2_STATE_ERR_UNKNOWN;
}

static const void* extension_data(const char* uri) {
  static const LV2_Worker_Interface worker = {work, work_response, NULL};
  static const LV2_State_Interface state = {save, restore};
  if (strcmp(uri, LV2_WORKER__interface) == 0) return &worker;
  if (strcmp(uri, LV2_STATE__interface) == 0) return &state;
  return NULL;
}

LV2_SYMBOL_EXPORT const LV2_Descriptor* lv2_descriptor(uint32_t index) {
  static const LV2_Descriptor descriptor = {.URI = PLUGIN_URI,
                                            .instantiate = instantiate,
                                            .connect_port = connect_port,
                                            .activate = activate,
                                            .run = run,
                                            .cleanup = cleanup,
                                            .extension_data = extension_data};
  return index == 0 ? &descriptor : NULL;
}
