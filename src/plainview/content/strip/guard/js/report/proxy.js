// Reports to the proxy, which answers them itself.

import { XMLHttpRequest, fetch, parseJson, responseText, setTimeout, then, toJson } from "../page/natives.js";
import { answerOf, openRequest, sendRequest } from "../page/natives.js";
import { proxiedOrigin, settings } from "../settings.js";

/** @typedef {"text" | "frame" | "typing" | "picture"} Topic */

const RETRY_MS = 1000;
const MAX_ATTEMPTS = 3;

/** @param {Topic} topic */
const reportUrl = (topic) => proxiedOrigin + settings.scanPath + (topic === "text" ? "" : "?" + topic);

/** @param {object} report */
const signed = (report) => toJson({ ...report, key: settings.key, url: location.href });

/**
 * `onAnswer` gets nothing if the proxy can't be reached.
 * @type {(topic: Topic, report: object, onAnswer: (answer?: any) => void, attempt?: number) => void}
 */
export function askProxy(topic, report, onAnswer, attempt = 1) {
  const retry = () =>
    attempt < MAX_ATTEMPTS ? setTimeout(() => askProxy(topic, report, onAnswer, attempt + 1), RETRY_MS) : onAnswer();
  /** @param {Response} response */
  const read = (response) =>
    response.ok ? then(responseText(response), (text) => onAnswer(parseJson(text)), retry) : retry();
  const options = /** @type {RequestInit} */ ({
    __proto__: null,
    method: "POST",
    body: signed(report),
    credentials: "omit",
  });
  then(fetch(reportUrl(topic), options), read, retry);
}

/**
 * Returns the proxy's answer, or at once and with nothing if the page's policy forbids waiting.
 * @type {(topic: Topic, report: object) => string}
 */
export function tellProxyNow(topic, report) {
  try {
    const request = new XMLHttpRequest();
    openRequest(request, "POST", reportUrl(topic), false);
    sendRequest(request, signed(report));
    return answerOf(request);
  } catch {
    askProxy(topic, report, () => {});
    return "";
  }
}
