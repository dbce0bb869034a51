// SHA-256 (FIPS 180-4). The browser's own is asynchronous, and absent from a plain HTTP page.

import { Uint8Array, floor } from "./natives.js";

/** @type {(word: number, by: number) => number} */
const turned = (word, by) => (word >>> by) | (word << (32 - by));

/** @type {(root: number) => number} */
const fractionBits = (root) => ((root % 1) * 2 ** 32) | 0;

/** @param {string} text */
export function sha256(text) {
  const primes = [2];
  for (let number = 3; primes.length < 64; number++) if (primes.every((prime) => number % prime)) primes.push(number);
  const rounds = primes.map((prime) => fractionBits(Math.cbrt(prime)));
  const digest = Int32Array.from(primes.slice(0, 8), (prime) => fractionBits(Math.sqrt(prime)));

  const bytes = new TextEncoder().encode(text);
  const padded = new Uint8Array((floor((bytes.length + 8) / 64) + 1) * 64);
  padded.set(bytes);
  padded[bytes.length] = 0x80;
  const message = new DataView(padded.buffer);
  message.setBigUint64(padded.length - 8, BigInt(bytes.length * 8));

  const words = new Int32Array(64);
  for (let start = 0; start < padded.length; start += 64) {
    let [a, b, c, d, e, f, g, h] = digest;
    for (let i = 0; i < 64; i++) {
      if (i < 16) words[i] = message.getInt32(start + 4 * i);
      else {
        const far = words[i - 15];
        const near = words[i - 2];
        const spread = turned(far, 7) ^ turned(far, 18) ^ (far >>> 3);
        words[i] = words[i - 16] + spread + words[i - 7] + (turned(near, 17) ^ turned(near, 19) ^ (near >>> 10));
      }
      const first = h + (turned(e, 6) ^ turned(e, 11) ^ turned(e, 25)) + ((e & f) ^ (~e & g)) + rounds[i] + words[i];
      const second = (turned(a, 2) ^ turned(a, 13) ^ turned(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      [a, b, c, d, e, f, g, h] = [(first + second) | 0, a, b, c, (d + first) | 0, e, f, g];
    }
    [a, b, c, d, e, f, g, h].forEach((word, i) => (digest[i] += word));
  }
  return [...digest].map((word) => (word >>> 0).toString(16).padStart(8, "0")).join("");
}
