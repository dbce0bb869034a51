// Opens what content/seal.py sealed.

import { Map, Uint8Array, atob, min } from "../page/natives.js";
import { settings } from "../settings.js";

export const SEAL_START = "pv-1-";
// A flagged label has a notice in front of its seal.
const SEAL = new RegExp(`(?:${settings.redacted.replace(/[[\]]/g, "\\$&")})?pv-1-((?:[\\w.]{2,}-)+)x-`, "g");
const TAG_BYTES = 9;

const IV = new Int32Array([
  0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
]);
const SIGMA = Uint8Array.from(
  "0123456789abcdefea489fd61c02b753b8c052fdae3671947931dcbe265a40f8905724afe1bc683d" +
    "2c6a0b834d75fe19c51fed4a0763928bdb7ec13950f4862a6fe9b308c2d714a5a2847615fb9e3cd0",
  (digit) => parseInt(digit, 16),
);
const state = new Int32Array(8);
const work = new Int32Array(16);
const block = new Int32Array(16);
const stateBytes = new Uint8Array(state.buffer);
const blockBytes = new Uint8Array(block.buffer);
const key = Uint8Array.from(settings.key.match(/../g) ?? [], (pair) => parseInt(pair, 16));
const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });
const decodeUtf8 = utf8.decode.bind(utf8);

/** @type {(a: number, b: number, c: number, d: number, step: number) => void} */
function mix(a, b, c, d, step) {
  let va = (work[a] + work[b] + block[SIGMA[step]]) | 0;
  let vd = work[d] ^ va;
  vd = (vd >>> 16) | (vd << 16);
  let vc = (work[c] + vd) | 0;
  let vb = work[b] ^ vc;
  vb = (vb >>> 12) | (vb << 20);
  work[a] = va = (va + vb + block[SIGMA[step + 1]]) | 0;
  vd ^= va;
  work[d] = vd = (vd >>> 8) | (vd << 24);
  work[c] = vc = (vc + vd) | 0;
  vb ^= vc;
  work[b] = (vb >>> 7) | (vb << 25);
}

/**
 * BLAKE2s (RFC 7693). The result is valid until the next call.
 * @param {Uint8Array} message not empty
 */
function blake2s(message) {
  state.set(IV);
  state[0] ^= 0x01010020;
  for (let start = 0; start < message.length; start += 64) {
    const end = min(start + 64, message.length);
    for (let i = 0; i < 64; i++) blockBytes[i] = start + i < end ? message[start + i] : 0;
    work.set(state);
    work.set(IV, 8);
    work[12] ^= end;
    if (end === message.length) work[14] = ~work[14];
    for (let step = 0; step < 160; step += 16) {
      mix(0, 4, 8, 12, step);
      mix(1, 5, 9, 13, step + 2);
      mix(2, 6, 10, 14, step + 4);
      mix(3, 7, 11, 15, step + 6);
      mix(0, 5, 10, 15, step + 8);
      mix(1, 6, 11, 12, step + 10);
      mix(2, 7, 8, 13, step + 12);
      mix(3, 4, 9, 14, step + 14);
    }
    for (let i = 0; i < 8; i++) state[i] ^= work[i] ^ work[i + 8];
  }
  return stateBytes;
}

/** @type {(purpose: number, size: number) => Uint8Array} */
function keyedMessage(purpose, size) {
  const message = new Uint8Array(key.length + 1 + size);
  message.set(key);
  message[key.length] = purpose;
  return message;
}

/** @type {(payload: string) => string | undefined} */
function decrypt(payload) {
  const encoded = payload.replaceAll("-", "").replaceAll("_", "+").replaceAll(".", "/");
  if (encoded.length % 4 === 1 || encoded.length < 12) return undefined;
  const raw = atob(encoded);
  const head = key.length + 1;
  const plain = keyedMessage(0, raw.length - TAG_BYTES);
  const seed = keyedMessage(1, TAG_BYTES + 4);
  for (let i = 0; i < TAG_BYTES; i++) seed[head + i] = raw.charCodeAt(i);
  for (let i = 0; i < raw.length - TAG_BYTES; i++) {
    if (i % 32 === 0) {
      for (let byte = 0; byte < 4; byte++) seed[head + TAG_BYTES + byte] = (i / 32) >>> (8 * byte);
      blake2s(seed);
    }
    plain[head + i] = raw.charCodeAt(TAG_BYTES + i) ^ stateBytes[i % 32];
  }
  const tag = blake2s(plain);
  for (let i = 0; i < TAG_BYTES; i++) if (tag[i] !== raw.charCodeAt(i)) return undefined;
  return decodeUtf8(plain.subarray(head));
}

/** @type {Map<string, string>} */
const opened = new Map();

/** @type {(seal: string, payload: string) => string} */
function openSeal(seal, payload) {
  let text = opened.get(seal);
  if (text === undefined) opened.set(seal, (text = decrypt(payload) ?? seal));
  return text;
}

/** @type {(text: string, escape?: (text: string) => string) => string} */
export function unseal(text, escape) {
  if (!text.includes(SEAL_START)) return text;
  return text.replace(SEAL, escape ? (seal, payload) => escape(openSeal(seal, payload)) : openSeal);
}

/** @type {(text: string) => string} */
export const withoutSeals = (text) => (text.includes(SEAL_START) ? text.replace(SEAL, "") : text);
