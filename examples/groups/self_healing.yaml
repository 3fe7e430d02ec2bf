heat_template_version: 2021-04-16
description: Three web servers. One that dies is started again, and one that you remove gets time to drain.

parameters:
  python: {type: string, default: python3}

resources:
  web:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 2
      max_size: 5
      desired_capacity: 3
      resource:
        type: ../web_group/member.yaml
        properties: {version: v1, python: {get_param: python}}
      self_healing:
        interval: 2          # seconds between probes
        max_replacements: 2  # in a minute
        max_unhealthy: 50%   # with more failing, the cause is probably elsewhere, and nothing is mended
      drain_timeout: 300

outputs:
  urls:
    value: {get_attr: [web, outputs_list, url]}
