heat_template_version: 2021-04-16
description: notes.yaml, with motd under another name.

parameters:
  folder: {type: string}

resources:
  greeting:
    type: Stoker::Local::File
    properties:
      path: {list_join: [/, [{get_param: folder}, motd]]}
      content: hello
  index:
    type: Stoker::Local::File
    properties:
      path: {list_join: [/, [{get_param: folder}, index]]}
      content: {get_attr: [greeting, path]}
