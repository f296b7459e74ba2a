// Requests to the server, each answered once even if the connection is cut on the way.
//
// While an answer is awaited we ping, and the server names the requests that it is still working on. Messages keep
// their order, so an earlier request that is neither answered nor named was lost, and is sent again.

const PING_MS = 400;
const IDLE_PING_MS = 2000;
const SILENCE_MS = 5000;
const ARRAYS = { int8: Int8Array, int16: Int16Array, int32: Int32Array, float32: Float32Array, uint8: Uint8Array };

/** Put back the arrays that travelled beside a message. They may arrive at any alignment, so they are copied. */
function withArrays(value, buffers) {
  if (value === null || typeof value !== "object") return value;
  if ("$buffer" in value) {
    const { buffer, byteOffset, byteLength } = buffers[value.$buffer];
    return new ARRAYS[value.type](buffer.slice(byteOffset, byteOffset + byteLength));
  }
  for (const [key, part] of Object.entries(value)) value[key] = withArrays(part, buffers);
  return value;
}

export class Connection extends EventTarget {
  /** Whether the server has stopped answering. A "change" event tells of it. */
  lost = false;

  #name = Math.random().toString(36).slice(2); // a notebook may show one widget twice, and each hears every answer
  #sent = 0;
  #waiting = new Map();
  #pinged = 0;
  #silentSince = null;
  #timer;

  /** With `heartbeat`, the server is pinged even when nothing is asked of it. */
  constructor(model, heartbeat) {
    super();
    Object.assign(this, { model, heartbeat });
    model.on("msg:custom", (message, buffers) => this.#receive(message, buffers));
    this.#timer = setInterval(() => this.#ping(), PING_MS);
  }

  /** Return a promise of the answer, which has `error` if the work failed. After `signal` aborts, none comes. */
  ask(request, { signal, onProgress, buffers } = {}) {
    const ticket = `${this.#name}-${++this.#sent}`;
    signal?.addEventListener("abort", () => this.#waiting.delete(ticket) && this.#send({ type: "cancel", ticket }));
    return new Promise((resolve) => {
      const waiting = { request: { ...request, ticket }, buffers, resolve, onProgress };
      this.#waiting.set(ticket, waiting);
      this.#post(waiting);
    });
  }

  close() {
    clearInterval(this.#timer);
    for (const ticket of this.#waiting.keys()) this.#send({ type: "cancel", ticket });
    this.#waiting.clear();
  }

  #post(waiting) {
    waiting.number = ++this.#sent;
    this.#send(waiting.request, waiting.buffers);
  }

  #send(message, buffers) {
    try {
      this.model.send(message, undefined, buffers);
    } catch {
      // The connection is closed for good, which the silence that follows will tell.
    }
  }

  #ping() {
    const now = performance.now();
    if (this.#silentSince !== null && now - this.#silentSince > SILENCE_MS) this.#setLost(true);
    const eager = this.#waiting.size > 0 && !this.lost;
    const due = (this.heartbeat || this.lost) && now - this.#pinged > IDLE_PING_MS;
    if (!eager && !due) return;
    this.#pinged = now;
    this.#silentSince ??= now;
    this.#send({ type: "ping", ticket: this.#name, number: ++this.#sent });
  }

  #receive(message, buffers) {
    this.#silentSince = null;
    this.#setLost(false);
    if (message.ticket === this.#name) {
      for (const [ticket, waiting] of this.#waiting) {
        if (message.working[ticket]) waiting.onProgress?.(message.working[ticket]);
        else if (waiting.number < message.number) this.#post(waiting);
      }
    }
    this.#waiting.get(message.ticket)?.resolve(withArrays(structuredClone(message), buffers));
    this.#waiting.delete(message.ticket);
  }

  #setLost(lost) {
    if (lost === this.lost) return;
    this.lost = lost;
    this.dispatchEvent(new Event("change"));
  }
}
