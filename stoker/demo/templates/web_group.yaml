heat_template_version: 2021-04-16
description: Web servers on this host. Change `version`, and they restart two at a time.

parameters:
  version: {type: string, default: v1, description: What the servers answer.}
  size: {type: number, default: 6}
  min_in_service: {type: number, default: 4}
  pause: {type: number, default: 1, description: Seconds between two batches.}
  python: {type: string, default: python3}

resources:
  web:
    type: OS::Heat::ResourceGroup
    update_policy:
      rolling_update:
        max_batch_size: 2
        min_in_service: {get_param: min_in_service}
        pause_time: {get_param: pause}
    properties:
      count: {get_param: size}
      resource_def:
        type: member.yaml
        properties:
          version: {get_param: version}
          python: {get_param: python}

outputs:
  urls:
    description: Where the servers listen.
    value: {get_attr: [web, url]}
