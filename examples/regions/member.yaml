heat_template_version: 2021-04-16
description: Runs site.yaml in the region that its index picks.

parameters:
  index: {type: number}
  regions: {type: comma_delimited_list}
  release: {type: string}
  database: {type: string}

resources:
  site:
    type: OS::Heat::Stack
    properties:
      context: {region_name: {get_param: [regions, {get_param: index}]}}
      template: {get_file: site.yaml}
      parameters:
        release: {get_param: release}
        database: {get_param: database}

outputs:
  serving: {value: {get_attr: [site, outputs, serving]}}
