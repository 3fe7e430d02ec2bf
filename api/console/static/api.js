// Requests to the API. The token lives in this tab's sessionStorage, and travels only in a header.

const TOKEN = "stoker.token";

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

async function request(method, url, body) {
  const headers = {};
  if (token.get()) headers["X-Auth-Token"] = token.get();
  if (body) headers["Content-Type"] = "application/json";
  let response;
  try {
    response = await fetch(url, { method, headers, body: body && JSON.stringify(body), cache: "no-store" });
  } catch {
    throw new ApiError(0, "Stoker cannot be reached.");
  }
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  throw new ApiError(response.status, answer?.error?.message ?? `Stoker answered ${response.status}.`);
}

function below(base) {
  return {
    get: (path = "") => request("GET", base + path),
    send: (method, path, body) => request(method, base + path, body),
    stack: ({ name, id }) => below(`${base}/stacks/${encodeURIComponent(name)}/${encodeURIComponent(id)}`),
  };
}

export const projectApi = (project) => below(`../v1/${encodeURIComponent(project)}`);
export const loginMethod = async () => (await request("GET", "login.json")).auth;
