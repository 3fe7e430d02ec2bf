// An address is #/PROJECT, #/PROJECT/schedules or #/PROJECT/STACK/ID/TAB, with a query for what is chosen there.

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function route() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [project, name, id, tab] = path.split("/").map(decoded);
  return {
    project: project || sessionStorage.getItem("stoker.project") || "default",
    page: id ? "stack" : name === "schedules" ? name : "stacks",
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

// Notes a choice in the address, without a step in the history.
export function choose(name, value) {
  const { stack, tab } = route();
  history.replaceState(null, "", stackHref(stack, tab, value == null ? null : { [name]: value }));
}
