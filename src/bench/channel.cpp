#include "bench/channel.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

namespace taper::bench {

Channel::~Channel() { close(socket_); }

void Channel::write(const void* bytes, std::size_t size) const {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count =
        ::send(socket_, static_cast<const char*>(bytes) + done, size - done, MSG_NOSIGNAL);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) throw Closed();
    done += static_cast<std::size_t>(count);
  }
}

void Channel::read(void* bytes, std::size_t size) const {
  const int milliseconds = patience_ ? static_cast<int>(patience_->count() * 1000) : -1;
  for (std::size_t done = 0; done < size;) {
    pollfd readable{.fd = socket_, .events = POLLIN, .revents = 0};
    const int ready = poll(&readable, 1, milliseconds);
    if (ready == 0) throw TimedOut();
    const ssize_t count =
        ready < 0 ? -1 : recv(socket_, static_cast<char*>(bytes) + done, size - done, 0);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) throw Closed();
    done += static_cast<std::size_t>(count);
  }
}

}  // namespace taper::bench
