// Tests the broker at AMQP_URL with Qpid Proton for C++, which has no transactions.

#include "client.hpp"

#include <proton/message_id.hpp>
#include <proton/source_options.hpp>
#include <proton/types.hpp>

#include <iostream>
#include <map>
#include <vector>

#define EXPECT(condition) expect(condition, #condition)

namespace {

using Queue = const std::string&;

void expect(bool holds, const std::string& claim) {
    if (!holds) {
        throw std::runtime_error("expected " + claim);
    }
}

void take(Client& client, const proton::value& body) {
    client.receive().then([&client, body] {
        const auto& found = client.message.body();
        expect(found == body, to_string(body).substr(0, 80) + ", not " + to_string(found).substr(0, 80));
        client.delivery.accept();
    });
}

// Empties the queue. A last message marks the end, so that nothing waits for silence.
void expect_queued(Client& client, Queue queue, std::vector<proton::value> bodies) {
    bodies.emplace_back("the end");
    client.send(queue, bodies.back()).subscribe(queue);
    for (const auto& body : bodies) {
        take(client, body);
    }
    client.unsubscribe();
}

proton::receiver_options selecting(const std::string& selector) {
    proton::value filter;
    proton::codec::encoder encoder(filter);
    encoder << proton::codec::start::described() << proton::symbol("apache.org:selector-filter:string") << selector
            << proton::codec::finish();
    proton::source::filter_map filters;
    filters.put("selector", filter);
    return proton::receiver_options().source(proton::source_options().filters(filters));
}

void pass(Queue queue, const std::vector<proton::value>& bodies, const proton::connection_options& options) {
    Client client;
    for (const auto& body : bodies) {
        client.send(queue, body);
    }
    expect_queued(client, queue, bodies);
    client.run(options);
}

void signing_in(Queue queue) {
    using options = proton::connection_options;
    pass(queue, {"plain"},
         options().user("ann").password("secret").sasl_allowed_mechs("PLAIN").sasl_allow_insecure_mechs(true));
    pass(queue, {"anonymous"}, options().sasl_allowed_mechs("ANONYMOUS"));
    pass(queue, {"none"}, options().sasl_enabled(false));
}

void bodies_keep_their_types(Queue queue) {
    const std::map<std::string, proton::value> map{{"a", 1}, {"b", "two"}};
    pass(queue,
         {"größe 🚢", true, int8_t{-1}, uint64_t{1} << 63, 0.5F, proton::symbol("name"), proton::timestamp(7),
          proton::uuid::random(), proton::decimal64(), std::vector<int32_t>{1, 2}, map},
         {});
}

void messages_span_frames(Queue queue) {
    pass(queue, {std::string(20'000, 'x')}, proton::connection_options().max_frame_size(512));
    pass(queue, {proton::binary(std::string(5'000'000, 'y'))}, proton::connection_options().max_frame_size(65'536));
}

void properties_pass_and_can_be_selected(Queue queue) {
    proton::message sent("chosen");
    sent.id(proton::uuid::random());
    sent.subject("größe");
    sent.properties().put("size", int16_t{3});
    Client client;
    client.send(queue, proton::value("passed over")).send(queue, sent).subscribe(queue, selecting("size > 2"));
    take(client, "chosen");
    client.then([&] {
        EXPECT(client.message.id() == sent.id());
        EXPECT(client.message.subject() == "größe");
        EXPECT(client.message.properties().get("size") == proton::scalar(int16_t{3}));
    });
    expect_queued(client.unsubscribe(), queue, {"passed over"});
    client.run();
}

void presettled_messages_are_gone_once_sent(Queue queue) {
    Client client;
    client.send(queue, proton::value("once"), true);
    client.subscribe(queue, proton::receiver_options().delivery_mode(proton::delivery_mode::AT_MOST_ONCE));
    client.receive().then([&] { EXPECT(client.message.body() == "once" && client.delivery.settled()); });
    expect_queued(client.unsubscribe(), queue, {});
    client.run();
}

void only_a_rejected_message_stays_away(Queue queue) {
    proton::message sent("poison");
    sent.durable(true);
    sent.properties().put("test", queue);
    Client client;
    client.send(queue, sent).subscribe(queue);
    for (const auto settle : {&proton::delivery::release, &proton::delivery::modify, &proton::delivery::reject}) {
        client.receive().then([&client, settle] { (client.delivery.*settle)(); });
    }
    take(client.unsubscribe().subscribe("ActiveMQ.DLQ", selecting("test = '" + queue + "'")), "poison");
    expect_queued(client.unsubscribe(), queue, {});
    client.run();
}

void a_reply_reaches_a_dynamic_address(Queue) {
    Client client;
    client.subscribe("", proton::receiver_options().source(proton::source_options().dynamic(true))).then([&] {
        take(client.send(client.receiver.source().address(), proton::value("pong")), "pong");
    });
    client.run();
}

void a_durable_subscription_outlives_its_connection(Queue queue) {
    const auto topic = "topic://" + queue;
    auto source =
        proton::source_options().durability_mode(proton::source::UNSETTLED_STATE).expiry_policy(proton::source::NEVER);
    const auto subscription = proton::receiver_options().name("news").source(source);
    Client first, publisher, second;
    first.subscribe(topic, subscription).then([&] { first.receiver.detach(); }).run({}, queue);
    publisher.send(topic, proton::value("kept")).run();
    take(second.subscribe(topic, subscription), "kept");
    second.run({}, queue);
}

void a_refused_link_leaves_the_connection(Queue queue) {
    Client client;
    client.subscribe(queue, selecting("a = = 1")).until([&] { return !client.refusal.empty(); });
    expect_queued(client, queue, {});
    client.run();
    EXPECT(client.refusal == "amqp:invalid-field");
}

void an_idle_connection_is_kept_alive(Queue queue) {
    Client client;
    expect_queued(client.idle(proton::duration(3'000)), queue, {});
    client.run(proton::connection_options().idle_timeout(proton::duration(2'000)));
}

} // namespace

#define TEST(name) std::pair(#name, name)

int main() {
    const auto tests = {
        TEST(signing_in),
        TEST(bodies_keep_their_types),
        TEST(messages_span_frames),
        TEST(properties_pass_and_can_be_selected),
        TEST(presettled_messages_are_gone_once_sent),
        TEST(only_a_rejected_message_stays_away),
        TEST(a_reply_reaches_a_dynamic_address),
        TEST(a_durable_subscription_outlives_its_connection),
        TEST(a_refused_link_leaves_the_connection),
        TEST(an_idle_connection_is_kept_alive),
    };
    int failures = 0;
    for (const auto& [name, test] : tests) {
        std::cout << name << ": " << std::flush;
        try {
            test(std::getenv("AMQP_PREFIX") + std::string(".") + name);
            std::cout << "ok\n";
        } catch (const std::exception& error) {
            std::cout << "FAILED, " << error.what() << '\n';
            failures++;
        }
    }
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
