// An address is #/PROJECT, #/PROJECT/PAGE or #/PROJECT/STACK/ID/TAB, with a query for what is chosen there.

const PAGES = ["schedules", "create"];

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export const lastProject = () => sessionStorage.getItem("stoker.project");

export function route() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [project, name, id, tab] = path.split("/").map(decoded);
  return {
    project: project || lastProject() || "default",
    page: id ? "stack" : PAGES.includes(name) ? name : "stacks",
    stack: id ? { name, id } : null,
    tab: tab || "graph",
    query: new URLSearchParams(query),
  };
}

const address = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

export const projectHref = (project = route().project, ...page) => address(project, ...page);

export function stackHref(stack, tab = "graph", query = null) {
  return address(route().project, stack.name, stack.id, tab) + (query ? `?${new URLSearchParams(query)}` : "");
}

// `path` may lead into nested stacks, as web/0/server does.
export const resourceHref = (stack, path) => stackHref(stack, "graph", { resource: path });

export function go(href) {
  location.hash = href;
}

// The address without what is chosen there.
export const place = () => location.hash.split("?")[0];

export const chosen = (name) => route().query.get(name) ?? "";

// Notes a choice in the address, so that Back returns to it, without a step in the history.
export function choose(name, value) {
  const { query } = route();
  if (value) query.set(name, value);
  else query.delete(name);
  history.replaceState(null, "", (place() || projectHref()) + (query.size ? `?${query}` : ""));
}
