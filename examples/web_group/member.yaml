heat_template_version: 2021-04-16
description: One web server. It is complete only when the server itself says that it is listening.

parameters:
  version: {type: string}
  python: {type: string, default: python3}
  warm_up: {type: number, default: 1, description: Seconds that the server takes to start.}

resources:
  port:
    type: Stoker::Local::Port

  # Each update of this stack renews the handle, so the wait condition waits again.
  handle:
    type: OS::Heat::UpdateWaitConditionHandle

  server:
    type: Stoker::Local::Process
    properties:
      command: [{get_param: python}, -c, {get_file: server.py}]
      environment:
        VERSION: {get_param: version}
        WARM_UP: {get_param: warm_up}
        PORT: {get_attr: [port, port]}
        SIGNAL_URL: {get_resource: handle}
      readiness:
        port: {get_attr: [port, port]}
        http_path: /

  ready:
    type: OS::Heat::WaitCondition
    depends_on: server
    properties:
      handle: {get_resource: handle}
      timeout: 120

outputs:
  url:
    value: {list_join: ["", ["http://127.0.0.1:", {get_resource: port}]]}
