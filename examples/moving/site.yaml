heat_template_version: 2021-04-16

resources:
  keys:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      resource_def:
        type: OS::Heat::RandomString
        properties: {length: 8}

outputs:
  keys: {value: {get_attr: [keys, value]}}
