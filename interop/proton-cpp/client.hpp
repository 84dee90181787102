// Qpid Proton for C++, with calls that wait for the broker's answers.
#pragma once

#include <proton/connection.hpp>
#include <proton/connection_options.hpp>
#include <proton/container.hpp>
#include <proton/delivery.hpp>
#include <proton/message.hpp>
#include <proton/messaging_handler.hpp>
#include <proton/receiver_options.hpp>
#include <proton/sender_options.hpp>
#include <proton/tracker.hpp>
#include <proton/transport.hpp>
#include <proton/work_queue.hpp>

#include <cstdlib>
#include <deque>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>

// Runs a list of steps on one connection. Each is tried after every event, until it returns true.
class Client : proton::messaging_handler {
public:
    using Step = std::function<bool()>;

    proton::connection connection;
    proton::receiver receiver;
    // The last that `receive` gave.
    proton::message message;
    proton::delivery delivery;
    // Why the broker closed a receiver.
    std::string refusal;

    Client& then(std::function<void()> action) {
        return until([=] { return action(), true; });
    }

    Client& until(Step step) {
        steps.push_back(std::move(step));
        return *this;
    }

    // Waits until it is accepted, unless the link is pre-settled.
    Client& send(std::string address, proton::message sent, bool is_presettled = false) {
        using mode = proton::delivery_mode;
        then([=] {
            const auto options =
                proton::sender_options().delivery_mode(is_presettled ? mode::AT_MOST_ONCE : mode::AT_LEAST_ONCE);
            sender = connection.open_sender(address, options);
            is_accepted = is_presettled;
        });
        until([this] { return sender.credit() > 0; }).then([=] { sender.send(sent); });
        return until([this] { return is_accepted; });
    }

    Client& subscribe(std::string address, proton::receiver_options options = {}) {
        then([=]() mutable {
            is_attached = false;
            receiver = connection.open_receiver(address, options.credit_window(0).auto_accept(false));
        });
        return until([this] { return is_attached; });
    }

    Client& receive() {
        then([this] {
            has_message = false;
            receiver.add_credit(1);
        });
        return until([this] { return has_message; });
    }

    Client& unsubscribe() {
        return then([this] { receiver.close(); }).until([this] { return !is_attached; });
    }

    Client& idle(proton::duration time) {
        then([=] {
            is_idle = true;
            connection.work_queue().schedule(time, [this] {
                is_idle = false;
                advance();
            });
        });
        return until([this] { return !is_idle; });
    }

    void run(proton::connection_options options = {}, const std::string& container_id = "proton-cpp") {
        proton::container container(*this, container_id);
        container.connect(std::getenv("AMQP_URL"), options);
        container.run();
        if (!steps.empty()) {
            throw std::runtime_error("the connection ended early");
        }
    }

private:
    std::deque<Step> steps;
    proton::sender sender;
    bool is_accepted = false, is_attached = false, has_message = false, is_idle = false;

    void advance() {
        while (!steps.empty() && steps.front()()) {
            steps.pop_front();
        }
        if (steps.empty() && connection.active()) {
            connection.close();
        }
    }

    void note(bool& flag, bool value) {
        flag = value;
        advance();
    }

    void on_connection_open(proton::connection& opened) override {
        connection = opened;
        advance();
    }

    void on_message(proton::delivery& arrival, proton::message& content) override {
        delivery = arrival;
        message = content;
        note(has_message, true);
    }

    void on_sendable(proton::sender&) override { advance(); }
    void on_tracker_accept(proton::tracker&) override { note(is_accepted, true); }
    void on_receiver_open(proton::receiver&) override { note(is_attached, true); }
    void on_receiver_close(proton::receiver&) override { note(is_attached, false); }
    void on_receiver_error(proton::receiver& refused) override { refusal = refused.error().name(); }
};
