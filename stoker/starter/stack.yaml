heat_template_version: 2021-04-16
description: A group of workers that needs no cloud. Replace what is in worker.yaml with your own resources.

parameters:
  workers:
    type: number
    description: How many workers there are.
    constraints:
      - range: {min: 0, max: 20}
  release:
    type: string
    description: What the workers run. Changing it updates them one at a time.

resources:
  workers:
    type: OS::Heat::ResourceGroup
    update_policy:
      rolling_update: {max_batch_size: 1}
    properties:
      count: {get_param: workers}
      resource_def:
        type: worker.yaml
        properties:
          name: worker-%index%
          release: {get_param: release}

outputs:
  workers:
    description: Each worker, and what it runs.
    value: {get_attr: [workers, label]}
