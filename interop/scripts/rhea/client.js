// rhea, with calls that wait for the broker's answers.

import { on, once } from "node:events";
import { env } from "node:process";
import { URL } from "node:url";
import rhea from "rhea";
import WebSocket from "ws";

const url = new URL(env.AMQP_URL);
const END = "the end";

/** A connection that closes with the test, and a queue that only this test uses. */
export async function connect(test, options = {}) {
  const way = url.protocol === "ws:"
    ? { connection_details: rhea.websocket_connect(WebSocket)(url.href, ["amqp"]) }
    : { host: url.hostname, port: url.port };
  const connection = rhea.create_container().connect({ ...way, reconnect: false, ...options });
  test.after(() => close(connection));
  await once(connection, "connection_open");
  return { connection, queue: `${env.AMQP_PREFIX}.${test.name.replaceAll(/\W/g, "")}` };
}

export async function close(connection) {
  if (connection.is_open()) {
    connection.close();
    await once(connection, "connection_close");
  }
}

export async function send(connection, address, ...messages) {
  const sender = connection.open_sender({ target: { address } });
  await once(sender, "sendable");
  for (const message of messages) {
    sender.send(message);
    await once(sender, "accepted");
  }
  sender.close();
}

/** It asks for one message at a time, and settles only in `take`. */
export async function receiver(connection, options) {
  const link = connection.open_receiver({ credit_window: 0, autoaccept: false, ...options });
  const arrivals = on(link, "message");
  await once(link, "receiver_open");
  const next = async () => {
    link.add_credit(1);
    return (await arrivals.next()).value[0];
  };
  const take = async () => {
    const { message, delivery } = await next();
    delivery.accept();
    return message;
  };
  const end = (how) => () => {
    link[how]();
    return once(link, "receiver_close");
  };
  return { link, next, take, close: end("close"), detach: end("detach") };
}

/** The bodies in a queue. A last message marks the end, so that nothing waits for silence. */
export async function drain(connection, queue) {
  await send(connection, queue, { body: END });
  const { take, close } = await receiver(connection, { source: queue });
  const bodies = [];
  for (let message = await take(); message.body !== END; message = await take()) {
    bodies.push(message.body);
  }
  await close();
  return bodies;
}
