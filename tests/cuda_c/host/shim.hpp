#pragma once

// Put before printed CUDA C, this makes it host C++. A kernel that has a barrier becomes a
// coroutine, so that a group's threads take turns on one core.

#include <coroutine>

#define __global__
#define __launch_bounds__(threads)
#define __shared__ static
#define __syncthreads() co_await Barrier()

#define TAPER_UNARY(name) \
  float name##f(float);   \
  double name(double);
#define TAPER_BINARY(name)     \
  float name##f(float, float); \
  double name(double, double);

// Declared here, since <math.h> takes longer to compile than most kernels do.
// clang-format off
extern "C" {
TAPER_UNARY(fabs) TAPER_UNARY(sqrt) TAPER_UNARY(floor) TAPER_UNARY(ceil) TAPER_UNARY(rint)
TAPER_UNARY(exp) TAPER_UNARY(expm1) TAPER_UNARY(log) TAPER_UNARY(log1p) TAPER_UNARY(sin)
TAPER_UNARY(cos) TAPER_UNARY(tanh) TAPER_UNARY(erf) TAPER_UNARY(erfc)
TAPER_BINARY(fmin) TAPER_BINARY(fmax) TAPER_BINARY(pow)
float fmaf(float, float, float);
double fma(double, double, double);
}
// clang-format on

inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline float from_f16(unsigned x) {
  return __builtin_bit_cast(_Float16, static_cast<unsigned short>(x));
}
inline unsigned to_f16(float x) {
  return __builtin_bit_cast(unsigned short, static_cast<_Float16>(x));
}

static struct {
  unsigned x;
} threadIdx, blockIdx;

static std::coroutine_handle<> waiting[1024];
static unsigned waiting_count;

struct Barrier : std::suspend_always {
  void await_suspend(std::coroutine_handle<> thread) {
    waiting[threadIdx.x] = thread;
    ++waiting_count;
  }
};

template <class... Arguments>
struct std::coroutine_traits<void, Arguments...> {
  struct promise_type {
    void get_return_object() {}
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};

template <class T>
T next_argument(const unsigned long long*& slot) {
  T value;
  __builtin_memcpy(&value, slot++, sizeof(T));
  return value;
}

template <class... Arguments>
bool run_grid(void (*kernel)(Arguments...), const unsigned long long* slots, unsigned groups,
              unsigned threads) {
  // Braces take their elements in order, as a call does not.
  struct Call {
    Call(void (*function)(Arguments...), Arguments... arguments) { function(arguments...); }
  };
  for (blockIdx.x = 0; blockIdx.x < groups; ++blockIdx.x) {
    for (unsigned turn = 0; turn == 0 || waiting_count > 0; ++turn) {
      waiting_count = 0;
      for (unsigned i = 0; i < threads; ++i) {
        // The order changes, so that a kernel which relies on one goes wrong.
        threadIdx.x = (blockIdx.x + turn) % 2 == 0 ? threads - 1 - i : i;
        const unsigned long long* slot = slots;
        if (turn == 0) Call{kernel, next_argument<Arguments>(slot)...};
        if (turn > 0) waiting[threadIdx.x].resume();
      }
      if (waiting_count != 0 && waiting_count != threads) return false;
    }
  }
  return true;
}

template <class... Arguments>
constexpr int count_arguments(void (*)(Arguments...)) {
  return sizeof...(Arguments);
}

/// Goes after the kernel. `run` returns false if only some threads of a group reach a barrier.
#define TAPER_EXPORT(kernel)                                                                \
  extern "C" const int argument_count = count_arguments(kernel);                            \
  extern "C" bool run(const unsigned long long* slots, unsigned groups, unsigned threads) { \
    return run_grid(kernel, slots, groups, threads);                                        \
  }
