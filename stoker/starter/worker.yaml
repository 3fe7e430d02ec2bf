heat_template_version: 2021-04-16
description: One worker.

parameters:
  name: {type: string}
  release: {type: string}

resources:
  label:
    type: OS::Heat::Value
    properties:
      value: {list_join: [" runs ", [{get_param: name}, {get_param: release}]]}

outputs:
  label:
    value: {get_attr: [label, value]}
