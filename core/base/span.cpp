#include "base/span.hpp"

#include <utility>

namespace anygpu::detail {
namespace {

thread_local SpanListener* active = nullptr;

}  // namespace

Span::Span(Activity activity, std::string_view name) : listener_(active), activity_(activity) {
  if (listener_) listener_->open_span(name);
}

Span::~Span() {
  if (listener_) listener_->close_span(activity_);
}

ListenerScope::ListenerScope(SpanListener* listener) : previous_(std::exchange(active, listener)) {}

ListenerScope::~ListenerScope() { active = previous_; }

SpanListener* active_listener() { return active; }

}  // namespace anygpu::detail
