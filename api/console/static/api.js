// Requests to the API. The token lives in this tab's sessionStorage, and travels only in a header.

import { redraw } from "./dom.js";

const TOKEN = "stoker.token";
const SLOW_MS = 8000;
const PATIENCE_MS = 90_000;
const overdue = new Set();

class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (value) => sessionStorage.setItem(TOKEN, value),
  forget: () => sessionStorage.removeItem(TOKEN),
};

export const isSlow = () => overdue.size > 0;

// A number cannot hold every integer of 16 digits, so those keep their text. Reviving is slow, and seldom needed.
function parse(text) {
  const exact = (_, value, { source }) =>
    /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? JSON.rawJSON(source) : value;
  return JSON.parse(text, /[:,[]-?\d{16}/.test(text) ? exact : undefined);
}

async function exchange(url, options) {
  const control = new AbortController();
  const timers = [
    setTimeout(() => (overdue.add(control), redraw()), SLOW_MS),
    setTimeout(() => control.abort(), PATIENCE_MS),
  ];
  try {
    const response = await fetch(url, { ...options, cache: "no-store", signal: control.signal });
    return [response, await response.text()];
  } catch {
    const what = control.signal.aborted ? "Stoker did not answer." : "Stoker cannot be reached.";
    throw new ApiError(0, options.method === "GET" ? what : `${what} It may have got the request all the same.`);
  } finally {
    timers.forEach(clearTimeout);
    overdue.delete(control);
  }
}

async function request(method, url, body, secret = token.get()) {
  const headers = {};
  if (secret) headers["X-Auth-Token"] = secret;
  if (body) headers["Content-Type"] = "application/json";
  const [response, text] = await exchange(url, { method, headers, body: body && JSON.stringify(body) });
  const answer = response.headers.get("Content-Type")?.startsWith("application/json") ? parse(text) : null;
  if (response.ok && (answer || response.status === 204)) return answer;
  if (response.ok) throw new ApiError(502, "Something other than Stoker answered, such as a proxy.");
  throw new ApiError(response.status, answer?.error?.message ?? `The server answered ${response.status}.`);
}

// For `catch`: null if what the address names does not exist.
export function ifMissing(error) {
  if (error.status === 404 || error.status === 400) return null;
  throw error;
}

function below(base) {
  return {
    get: (path = "") => request("GET", base + path),
    send: (method, path, body) => request(method, base + path, body),
    stack: ({ name, id }) => below(`${base}/stacks/${encodeURIComponent(name)}/${encodeURIComponent(id)}`),
  };
}

const projectUrl = (project) => `../v1/${encodeURIComponent(project)}`;
export const projectApi = (project) => below(projectUrl(project));
export const identify = (project, secret) => request("GET", `${projectUrl(project)}/console`, undefined, secret);
export const loginMethod = async () => (await request("GET", "login.json")).auth;
