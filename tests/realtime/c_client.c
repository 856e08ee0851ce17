/* Compiled as C99, which shows that the header is C and that its names link. */

#include "taper/stream.h"

bool play_in_c(const char* path, double knob, float* samples, size_t frames, TaperError* error) {
  TaperModel* model = taper_model_load(path, NULL, error);
  if (model == NULL) return false;
  TaperProcessorOptions options = taper_processor_default_options();
  options.knobs = &knob;
  options.knob_count = 1;
  TaperProcessor* processor = taper_processor_create(model, &options, error);
  taper_model_free(model);
  if (processor == NULL) return false;
  taper_processor_process(processor, samples, samples, frames);
  taper_processor_free(processor);
  return true;
}
