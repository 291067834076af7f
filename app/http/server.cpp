#include "http/server.hpp"

// Boost 1.74 uses std::exchange without including it.
#include <utility>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <gpufacts/error.hpp>
#include <list>
#include <optional>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/host.hpp"

namespace gpufacts {
namespace {

/// On Windows the option would let a second program take a port that is in use, and a restart does not need it.
bool reuses_address() { return this_system != OperatingSystem::windows; }
namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Tcp = asio::ip::tcp;
using Answer = std::function<Reply(std::string_view)>;

Tcp::endpoint endpoint_in(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  std::string host = address.substr(0, colon);
  if (host.size() > 2 && host.front() == '[' && host.back() == ']') host = host.substr(1, host.size() - 2);
  error_code failure;
  const auto ip = asio::ip::make_address(host.empty() ? "0.0.0.0" : host == "localhost" ? "127.0.0.1" : host, failure);
  const std::int64_t port = colon == std::string::npos ? -1 : parse_integer(address.substr(colon + 1)).value_or(-1);
  if (failure || port < 0 || port > 65535) {
    throw Error(ErrorCode::bad_input,
                formatted("--listen takes an IP address and a port, such as 127.0.0.1:9400, not \"{}\"", address));
  }
  return {ip, static_cast<unsigned short>(port)};
}

}  // namespace

class HttpServer::Connection : public std::enable_shared_from_this<Connection> {
 public:
  /// The list holds the open connections, with the one that has waited longest first.
  Connection(Tcp::socket socket, const Answer& answer, std::list<Connection*>& open)
      : socket_(std::move(socket)),
        timer_(socket_.get_executor()),
        answer_(answer),
        open_(open),
        place_(open.insert(open.end(), this)) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { close(); }

  void read_request() {
    if (!start_deadline()) return;
    parser_.emplace();
    parser_->header_limit(HttpServer::largest_request);
    http::async_read_header(socket_, buffer_, *parser_,
                            [self = shared_from_this()](error_code failure, std::size_t) { self->respond(failure); });
  }

  void close() {
    if (place_) open_.erase(*std::exchange(place_, std::nullopt));
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  bool start_deadline() {
    if (!place_) return false;
    open_.splice(open_.end(), open_, *place_);
    timer_.expires_after(std::chrono::seconds(HttpServer::seconds_for_a_request));
    timer_.async_wait([weak = weak_from_this()](error_code cancelled) {
      if (const auto self = weak.lock(); self && !cancelled) self->close();
    });
    return true;
  }

  Reply reply_to(error_code failure) {
    if (failure == http::error::header_limit || failure == http::error::buffer_overflow)
      return {431, "The request is too large.\n"};
    if (failure && failure != http::error::body_limit) return {400, "That is not HTTP.\n"};
    const auto& request = parser_->get();
    if (request.method() != http::verb::get && request.method() != http::verb::head)
      return {405, "Only GET and HEAD work here.\n"};
    if (failure || !parser_->is_done()) return {413, "A request must not have a body.\n"};
    return answer_(split({request.target().data(), request.target().size()}, '?')[0]);
  }

  void respond(error_code failure) {
    const bool client_has_left = failure == http::error::end_of_stream ||
                                 (failure && failure.category() != make_error_code(http::error::bad_method).category());
    if (client_has_left || !start_deadline()) return;
    Reply reply = reply_to(failure);
    response_ = {};
    response_.result(reply.status);
    response_.set(http::field::content_type, std::string(reply.type));
    if (reply.status == 405) response_.set(http::field::allow, "GET, HEAD");
    if (!failure) response_.version(parser_->get().version());
    response_.keep_alive(!failure && parser_->is_done() && parser_->get().keep_alive());
    response_.content_length(reply.body.size());
    if (parser_->get().method() != http::verb::head) response_.body() = std::move(reply.body);
    http::async_write(socket_, response_, [self = shared_from_this()](error_code unsent, std::size_t) {
      if (!unsent && self->response_.keep_alive()) self->read_request();
    });
  }

  Tcp::socket socket_;
  asio::steady_timer timer_;
  const Answer& answer_;
  std::list<Connection*>& open_;
  std::optional<std::list<Connection*>::iterator> place_;
  boost::beast::flat_buffer buffer_{std::size_t{2} * HttpServer::largest_request};
  std::optional<http::request_parser<http::empty_body>> parser_;
  http::response<http::string_body> response_;
};

class HttpServer::Loop {
 public:
  explicit Loop(const Tcp::endpoint& endpoint) : acceptor_(context_, endpoint, reuses_address()) {}

  [[nodiscard]] Tcp::endpoint endpoint() const { return acceptor_.local_endpoint(); }

  void run(Handlers handlers) {
    handlers_ = std::move(handlers);
    // Caught no earlier, so that they still end a start that hangs in the driver.
    asio::signal_set stop_signals(context_, SIGINT, SIGTERM);
    stop_signals.async_wait([this](error_code, int) { context_.stop(); });
    handlers_.when_ready();
    tick();
    accept();
    context_.run();
  }

 private:
  void tick() {
    handlers_.each_second();
    constexpr std::chrono::seconds second(1);
    second_.expires_after(second - std::chrono::system_clock::now().time_since_epoch() % second);
    second_.async_wait([this](error_code) { tick(); });
  }

  void accept() {
    acceptor_.async_accept([this](error_code failure, Tcp::socket socket) {
      const bool lacks_room = failure || open_.size() >= most_connections;
      if (lacks_room && !open_.empty()) open_.front()->close();
      if (failure) {
        // Out of descriptors, most likely.
        retry_.expires_after(std::chrono::milliseconds(open_.empty() ? 100 : 1));
        return retry_.async_wait([this](error_code) { accept(); });
      }
      socket.set_option(Tcp::no_delay(true), failure);
      std::make_shared<Connection>(std::move(socket), handlers_.answer, open_)->read_request();
      accept();
    });
  }

  Handlers handlers_;
  std::list<Connection*> open_;  // outlives the context, whose handlers own the connections
  asio::io_context context_{1};
  asio::steady_timer retry_{context_};
  asio::steady_timer second_{context_};
  Tcp::acceptor acceptor_;
};

HttpServer::HttpServer(const std::string& address) try : loop_(std::make_unique<Loop>(endpoint_in(address))) {
} catch (const boost::system::system_error& error) {
  throw Error(ErrorCode::bad_input, formatted("cannot listen on {}: {}", address, error.code().message()));
}

HttpServer::~HttpServer() = default;

std::string HttpServer::address() const {
  const Tcp::endpoint local = loop_->endpoint();
  const std::string host = local.address().to_string();
  return formatted("{}:{}", local.address().is_v6() ? "[" + host + "]" : host, local.port());
}

void HttpServer::serve(Handlers handlers) { loop_->run(std::move(handlers)); }

}  // namespace gpufacts
