heat_template_version: 2021-04-16
description: A database in one region, and a site in each of two, which are updated one after the other.

parameters:
  release: {type: string, default: v1}
  database_region: {type: string, default: west}
  site_regions: {type: comma_delimited_list, default: "west,north"}

resources:
  database:
    type: OS::Heat::Stack
    properties:
      context: {region_name: {get_param: database_region}}
      template: {get_file: database.yaml}

  sites:
    type: OS::Heat::ResourceGroup
    update_policy:
      rolling_update: {max_batch_size: 1}
    properties:
      count: 2
      resource_def:
        type: member.yaml
        properties:
          index: "%index%"
          regions: {get_param: site_regions}
          release: {get_param: release}
          database: {get_attr: [database, outputs, address]}

outputs:
  sites: {value: {get_attr: [sites, serving]}}
