heat_template_version: 2021-04-16
description: Two files, of which the first may exist already.

parameters:
  folder: {type: string}

resources:
  motd:
    type: Stoker::Local::File
    properties:
      path: {list_join: [/, [{get_param: folder}, motd]]}
      content: hello
  index:
    type: Stoker::Local::File
    properties:
      path: {list_join: [/, [{get_param: folder}, index]]}
      content: {get_attr: [motd, path]}
