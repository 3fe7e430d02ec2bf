heat_template_version: 2021-04-16
description: Groups within a group, and a group that scales. It needs no cloud, and runs on Heat too.

resources:
  sites:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      resource_def: {type: site.yaml}
  workers:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 5
      resource: {type: OS::Heat::RandomString}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: workers}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1

outputs:
  keys: {value: {get_attr: [sites, keys]}}
  workers: {value: {get_attr: [workers, outputs_list, value]}}
  grow_url: {value: {get_attr: [grow, alarm_url]}}
