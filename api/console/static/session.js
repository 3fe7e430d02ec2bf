// Who is signed in to which project, and where Flower is.

import { identify, token } from "./api.js";
import { setClock } from "./format.js";

export const session = { auth: null, project: null, user: null, read_only: false, flower_url: null };

// A new token is kept only once the server has accepted it.
export async function enter(project, newToken) {
  const { now, ...caller } = await identify(project, newToken);
  Object.assign(session, caller, { project });
  setClock(now);
  if (newToken) token.set(newToken);
  sessionStorage.setItem("stoker.project", project);
}

export function leave() {
  token.forget();
  session.project = null;
}

// A task's arguments read (12, 'stack/resource UPDATE'). Flower's page takes no search from its address, but it does
// copy `name` into its search box as it is, so the rest of the search follows that.
export function flowerHref(stackName, resourceName) {
  if (!session.flower_url) return null;
  const label = `'${`${stackName}/${resourceName} `.replaceAll("'", "\\'")}`;
  const search = `stoker args:"${label.replace(/["\\]/g, "\\$&")}"`;
  return `${session.flower_url}/tasks?name=${encodeURIComponent(search)}`;
}
