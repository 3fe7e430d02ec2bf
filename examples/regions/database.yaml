heat_template_version: 2021-04-16

resources:
  host:
    type: OS::Heat::RandomString
    properties: {length: 6, character_classes: [{class: lowercase}]}
  setup:
    type: OS::Heat::SoftwareConfig
    properties: {config: create database shop}

outputs:
  address: {value: {list_join: [., [{get_attr: [host, value]}, example.org]]}}
  setup:
    description: A config's id, which means nothing in another region.
    value: {get_resource: setup}
