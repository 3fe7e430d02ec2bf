heat_template_version: 2021-04-16
description: One uplink. Its network and subnet are companions, so they are not named here.

parameters:
  cidr: {type: string, default: 10.1.0.0/24}

resources:
  link:
    type: Example::Uplink
    properties:
      cidr: {get_param: cidr}

outputs:
  network: {value: {get_attr: [link, companions, network]}}
  cidr: {value: {get_attr: [link, resource.subnet.cidr]}}
