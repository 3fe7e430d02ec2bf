heat_template_version: 2021-04-16
description: A small site on this host. Each page is a nested stack, whose template the environment chooses.

parameters:
  folder: {type: string, description: An absolute path for the pages.}

resources:
  home:
    type: Site::Page
    properties: {folder: {get_param: folder}, name: index, text: Welcome.}

  about:
    type: Site::Page
    properties: {folder: {get_param: folder}, name: about, text: Built from a template.}

  port:
    type: Stoker::Local::Port

  server:
    type: Stoker::Local::Process
    depends_on: [home, about]
    properties:
      command: [python3, -m, http.server, --bind, 127.0.0.1, --directory, {get_param: folder}, {get_resource: port}]
      readiness: {port: {get_attr: [port, port]}, http_path: /about.html}

outputs:
  url:
    value: {list_join: ["", ["http://127.0.0.1:", {get_resource: port}]]}
