// rhea, over TCP or WebSocket as AMQP_URL says.

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { once } from "node:events";
import { describe, it } from "node:test";
import { setTimeout } from "node:timers/promises";
import rhea from "rhea";

import { close, connect, drain, receiver, send } from "./client.js";

const SIGN_INS = { PLAIN: { username: "ann", password: "secret" }, ANONYMOUS: { username: "anonymous" }, none: {} };
const selecting = (address, selector) => ({ source: { address, filter: rhea.filter.selector(selector) } });

describe("rhea", { concurrency: true, timeout: 60_000 }, () => {
  for (const [sasl, options] of Object.entries(SIGN_INS)) {
    it(`signs in with ${sasl}`, async (test) => {
      const { connection, queue } = await connect(test, options);
      await send(connection, queue, { body: "hello" });
      assert.deepEqual(await drain(connection, queue), ["hello"]);
    });
  }

  it("keeps the types of bodies", async (test) => {
    const { connection, queue } = await connect(test);
    const bodies = ["größe 🚢", -7, 0.5, true, new Date(1e12), Buffer.of(0, 255), [1, ["a"]], { a: { b: 2 } }];
    await send(connection, queue, ...bodies.map((body) => ({ body })));
    assert.deepEqual(await drain(connection, queue), bodies);
  });

  it("keeps properties and several data sections", async (test) => {
    const { connection, queue } = await connect(test);
    const fields = {
      message_id: 42,
      correlation_id: "c",
      subject: "größe",
      content_type: "application/octet-stream",
      durable: true,
      priority: 8,
      application_properties: { text: "船", number: 3, flag: false },
    };
    const parts = [Buffer.of(1, 2), Buffer.of(3)];
    await send(connection, queue, { ...fields, body: rhea.message.data_sections(parts) });
    const message = await (await receiver(connection, { source: queue })).take();
    assert.deepEqual(Object.fromEntries(Object.keys(fields).map((name) => [name, message[name]])), fields);
    assert.deepEqual(message.body.content, parts);
  });

  it("sends and receives pre-settled", async (test) => {
    const { connection, queue } = await connect(test);
    const sender = connection.open_sender({ target: queue, snd_settle_mode: 1 });
    await once(sender, "sendable");
    sender.send({ body: "once" });
    const { next, close } = await receiver(connection, { source: queue, snd_settle_mode: 1 });
    const { message, delivery } = await next();
    assert.deepEqual([message.body, delivery.remote_settled], ["once", true]);
    await close();
    assert.deepEqual(await drain(connection, queue), []);
  });

  it("releases, modifies and rejects", async (test) => {
    const { connection, queue } = await connect(test);
    await send(connection, queue, { body: "poison", durable: true, application_properties: { test: queue } });
    const { next } = await receiver(connection, { source: queue });
    const counts = [];
    for (const [outcome, details] of [["release"], ["modified", { delivery_failed: true }], ["reject"]]) {
      const { message, delivery } = await next();
      counts.push(message.delivery_count ?? 0);
      delivery[outcome](details);
    }
    assert.deepEqual(counts, [0, 0, 1]);
    const letters = await receiver(connection, selecting("ActiveMQ.DLQ", `test = '${queue}'`));
    assert.equal((await letters.take()).body, "poison");
  });

  it("drains its credit", async (test) => {
    const { connection, queue } = await connect(test);
    await send(connection, queue, { body: 1 }, { body: 2 });
    const { link } = await receiver(connection, { source: queue });
    const bodies = [];
    link.on("message", ({ message }) => bodies.push(message.body));
    link.add_credit(10);
    link.drain_credit();
    await once(link, "receiver_drained");
    assert.deepEqual([bodies, link.credit], [[1, 2], 0]);
  });

  for (const [size, max_frame_size] of [[20_000, 512], [5_000_000, 65_536]]) {
    it(`passes ${size} bytes in frames of ${max_frame_size}`, async (test) => {
      const { connection, queue } = await connect(test, { max_frame_size });
      const content = Buffer.alloc(size, "seven b");
      await send(connection, queue, { body: rhea.message.data_section(content), durable: true });
      const [body] = await drain(connection, queue);
      assert.ok(content.equals(body.content));
    });
  }

  it("selects", async (test) => {
    const { connection, queue } = await connect(test);
    await send(connection, queue, ...["red", "blue"].map((body) => ({ body, application_properties: { body } })));
    const blue = await receiver(connection, selecting(queue, "body = 'blue'"));
    assert.equal((await blue.take()).body, "blue");
    await blue.close();
    assert.deepEqual(await drain(connection, queue), ["red"]);
  });

  it("gets a reply at a dynamic address", async (test) => {
    const [{ connection, queue }, server] = [await connect(test), (await connect(test)).connection];
    const replies = await receiver(connection, { source: { dynamic: true } });
    await send(connection, queue, { body: "ping", reply_to: replies.link.source.address });
    const request = await (await receiver(server, { source: queue })).take();
    await send(server, undefined, { to: request.reply_to, body: "pong" });
    assert.equal((await replies.take()).body, "pong");
  });

  it("resumes a durable subscription", async (test) => {
    const { connection, queue } = await connect(test);
    const address = `topic://${queue}`;
    const subscription = { name: "news", source: { address, durable: 2, expiry_policy: "never" } };
    const first = (await connect(test, { container_id: queue })).connection;
    await (await receiver(first, subscription)).detach();
    await close(first);
    await send(connection, address, { body: "kept", durable: true });
    const second = (await connect(test, { container_id: queue })).connection;
    assert.equal((await (await receiver(second, subscription)).take()).body, "kept");
  });

  it("is told why a link is refused", async (test) => {
    const { connection, queue } = await connect(test);
    const link = connection.open_receiver(selecting(queue, "a = = 1"));
    await once(link, "receiver_error");
    assert.equal(link.error.condition, "amqp:invalid-field");
    assert.deepEqual(await drain(connection, queue), []);
  });

  it("is kept alive while idle", async (test) => {
    const { connection, queue } = await connect(test, { idle_time_out: 1000 });
    const dropped = once(connection, "disconnected").then(() => "dropped");
    assert.equal(await Promise.race([dropped, setTimeout(3000, "kept")]), "kept");
    assert.deepEqual(await drain(connection, queue), []);
  });
});
