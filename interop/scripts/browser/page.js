// Sends to a queue with stomp.js, receives from it, and posts what happened back to the test.
/* global StompJs */

const { url, queue, subprotocol } = Object.fromEntries(new URLSearchParams(location.search));
const report = (result) => fetch("/result", { method: "POST", body: JSON.stringify(result) });
const received = [];

const client = new StompJs.Client({
  webSocketFactory: () => new WebSocket(url, subprotocol),
  reconnectDelay: 0,
  splitLargeFrames: true,
  onStompError: (frame) => report({ error: frame.headers.message }),
  onWebSocketError: () => report({ error: "the socket failed" }),
  onConnect: (connected) => {
    client.subscribe(queue, (message) => {
      const isBinary = message.headers.kind === "binary";
      received.push(isBinary ? Array.from(message.binaryBody) : message.body);
      message.ack();
      if (received.length === 4) {
        report({ subprotocol: client.webSocket.protocol, version: connected.headers.version, received });
      }
    }, { ack: "client-individual" });
    client.publish({ destination: queue, body: "größe 🚢", skipContentLengthHeader: true });
    client.publish({ destination: queue, binaryBody: Uint8Array.of(0, 255, 10), headers: { kind: "binary" } });
    client.publish({ destination: queue, body: "x".repeat(300_000) });
  },
});
client.activate();
