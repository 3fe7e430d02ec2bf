heat_template_version: 2021-04-16
description: Three web servers in office hours and one outside them. An alarm can add more.

parameters:
  opens: {type: string, default: 0 8 * * MON-FRI}
  closes: {type: string, default: 0 18 * * MON-FRI}
  timezone: {type: string, default: Europe/Berlin}
  python: {type: string, default: python3}

resources:
  web:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 5
      resource:
        type: ../web_group/member.yaml
        properties: {version: v1, python: {get_param: python}}

  morning:
    type: Stoker::ScheduledAction
    properties:
      cron: {get_param: opens}
      timezone: {get_param: timezone}
      group: {get_resource: web}
      min_size: 3

  evening:
    type: Stoker::ScheduledAction
    properties:
      cron: {get_param: closes}
      timezone: {get_param: timezone}
      group: {get_resource: web}
      min_size: 1
      desired_capacity: 1

  busy:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: web}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
      cooldown: 60

outputs:
  urls:
    value: {get_attr: [web, outputs_list, url]}
  alarm_url:
    description: A POST here adds a server.
    value: {get_attr: [busy, alarm_url]}
