#pragma once

#include "history/reader.hpp"
#include "top/feed.hpp"

namespace gpufacts::top {

/// A history. It is opened anew for each look, so that one which is still being written can be followed.
class ReplayFeed : public Feed {
 public:
  /// It starts at that time, or at the last. Throws if the file, the time or the selection is bad.
  ReplayFeed(std::string path, const Selection& selection, std::optional<WallTime> at, double interval);

  /// The machine at the present place.
  Watched look();
  /// By one interval, and over any gap. False at the end.
  bool advance();

  void refresh(Scene& scene) override;
  bool wait(Deadline deadline) override;
  void set_interval(double seconds) override;
  void move(const Move& where, Scene& scene, Choices& choices) override;

 private:
  [[nodiscard]] history::Recalled recall(history::Reader& reader) const;
  void show(history::Reader& reader, Scene& scene) const;
  /// The first event after the present second, or the last before it.
  [[nodiscard]] std::optional<history::Event> event_beside(history::Reader& reader, bool is_later) const;
  void go_to(history::Reader& reader, history::Second time, bool is_later);

  std::string path_;
  history::ChosenGpus gpus_;
  history::Second time_ = 0;
  history::Second step_ = 1;
  bool has_shown_ = false;
};

}  // namespace gpufacts::top
