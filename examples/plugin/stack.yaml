heat_template_version: 2021-04-16
description: One volume, of the type that volume.py adds.

parameters:
  size: {type: number, default: 10}

resources:
  data:
    type: Example::Volume
    properties:
      size_gb: {get_param: size}

outputs:
  id: {value: {get_resource: data}}
  size: {value: {get_attr: [data, size_gb]}}
