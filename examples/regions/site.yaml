heat_template_version: 2021-04-16

parameters:
  release: {type: string}
  database: {type: string}

resources:
  server:
    type: OS::Heat::TestResource
    properties:
      value: {list_join: [" on ", [{get_param: release}, {get_param: database}]]}

outputs:
  serving: {value: {get_attr: [server, output]}}
