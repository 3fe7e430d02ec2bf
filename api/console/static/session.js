// Who is signed in to which project, and where Flower is.

import { projectApi, token } from "./api.js";

export const session = { auth: null, project: null, user: null, read_only: false, flower_url: null };

export async function enter(project) {
  Object.assign(session, await projectApi(project).get("/console"), { project });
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
