heat_template_version: 2021-04-16
description: A mistake that validation catches. An id from west is used in north.

resources:
  database:
    type: OS::Heat::Stack
    properties:
      context: {region_name: west}
      template: {get_file: database.yaml}
  site:
    type: OS::Heat::Stack
    properties:
      context: {region_name: north}
      template: {get_file: site.yaml}
      parameters:
        release: v1
        database: {get_attr: [database, outputs, setup]}
