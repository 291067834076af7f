#pragma once

#include <set>

namespace gpufacts::hosts {

/// Counts the logins that are under way, so that those which a busy sshd has dropped can try again a few at a time.
/// By default, an sshd drops some connections once ten have not yet logged in, and a jump host gets those of all hosts.
class LoginQueue {
 public:
  /// How often one that waits should ask for its turn.
  static constexpr double seconds_between_questions = 0.05;

  /// A login is under way for as long as this exists.
  class Login {
   public:
    explicit Login(LoginQueue& queue);
    Login(const Login&) = delete;
    Login& operator=(const Login&) = delete;
    ~Login();

   private:
    LoginQueue& queue_;
    std::multiset<double>::iterator start_;
  };

  [[nodiscard]] bool has_room() const;
  /// Whether our own logins could be what fills an sshd.
  [[nodiscard]] bool is_crowded() const;

 private:
  std::multiset<double> starts_;  // in steady seconds
};

}  // namespace gpufacts::hosts
